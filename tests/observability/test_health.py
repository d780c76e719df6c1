"""Probes, metrics, and the host names that a service answers to."""

import pytest
from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import text

from shipseal.errors import InputError
from shipseal.gate.reviews import lease
from shipseal.hosting.reviewer_app import guarded
from shipseal.server import health
from shipseal.settings import Settings
from shipseal.store.database import StoreError
from shipseal.store.schema import HEAD
from shipseal.telemetry import logs
from tests.support import deployment
from tests.support.servers import serving


@pytest.fixture(params=["reviewer", "tools"])
def role(request):
    return request.param


def get(served, role, path, who=None, method="GET", **headers):
    url = getattr(served, role)
    with served.http(who, url) as http:
        return http.request(method, url.removesuffix("/mcp") + path, headers=headers)


def samples(served, role="reviewer"):
    reply = get(served, role, "/metrics", "owner")
    assert reply.status_code == 200
    return {
        (sample.name, *(value for _, value in sorted(sample.labels.items()))): sample.value
        for family in text_string_to_metric_families(reply.text)
        for sample in family.samples
    }


def test_probes_and_scrapes_are_not_logged(served, role, logged):
    for method in ("GET", "HEAD"):
        assert get(served, role, "/healthz", method=method).status_code == 200
    assert get(served, role, "/readyz").json()["ready"] is True
    assert samples(served, role)["shipseal_requests_total", "GET", "/readyz", "200"] >= 1
    assert logged() == []


def test_readiness_follows_the_schema_and_logs_each_change_once(served, role, logged):
    def set_revision(revision):
        with served.gate.database.write() as db:
            db.execute(text("UPDATE alembic_version SET version_num = :r"), {"r": revision})

    set_revision("later")
    try:
        assert [get(served, role, "/readyz").status_code for _ in range(3)] == [503] * 3
        assert get(served, role, "/healthz").status_code == 200
    finally:
        set_revision(HEAD)
    assert get(served, role, "/readyz").status_code == 200
    events = [line["event"] for line in logged()]
    assert events == ["not ready: the store has another schema", "ready"]


def test_a_store_that_fails_makes_a_service_unready(served, role, monkeypatch):
    def failing(_):
        raise StoreError("the database is not available")

    with monkeypatch.context() as patch:
        patch.setattr(health, "is_current", failing)
        reply = get(served, role, "/readyz")
    assert (reply.status_code, reply.json()["ready"]) == (503, False)
    assert get(served, role, "/readyz").status_code == 200


def test_metrics_are_for_readers_of_everything_in_the_first_tenant(served, role):
    callers = {
        None: 401,
        served.identity("service", "review"): 403,
        served.identity("service", "read", flags=("--service", "shop")): 403,
        served.identity("service", "read", flags=("--tenant", "other")): 403,
        served.identity("service", "read"): 200,
    }
    for who, status in callers.items():
        reply = get(served, role, "/metrics", who)
        assert reply.status_code == status
        assert ("shipseal_requests" in reply.text) == (status == 200)


def test_metrics_count_outcomes_attempts_and_the_queue(served, monkeypatch):
    service, before = served.service(), samples(served)
    for version, failed in (("1", 0), ("2", 1)):
        served.run("review", f"{service}@{version}", *served.build(failed=failed).flags)
    monkeypatch.setattr(lease, "due", lambda *_: [])
    monkeypatch.setattr(lease, "claim", lambda *_, **__: None)
    message = {"messageId": "m", "role": "ROLE_USER", "parts": [{"text": f"review {service}@1"}]}
    served.a2a("SendMessage", {"message": message, "configuration": {"returnImmediately": True}})

    after = samples(served)
    grown = {key: value - before.get(key, 0) for key, value in after.items()}
    assert [grown["shipseal_reviews", s] for s in ("sealed", "refused", "received")] == [1, 1, 1]
    assert after["shipseal_queue_depth",] == 1
    assert after["shipseal_queue_overdue_seconds",] > 0
    assert grown["shipseal_review_attempt_seconds_count", "finished"] >= 1
    assert grown["shipseal_request_seconds_sum", "/"] > 0


def test_a_caller_cannot_make_new_series(served, role):
    def send(word):
        for path in (f"/{word}", f"/api/reviews/{word}", f"/ui/{word}", f"/mcp?{word}"):
            get(served, role, path, "owner", method=word.upper())
            get(served, role, path, "owner", method="POST")
        return samples(served, role).keys()

    samples(served, role)
    assert send("first") == send("second")


@pytest.mark.parametrize(
    ("host", "refused"),
    [
        ("localhost:8443", False),
        ("127.0.0.1", False),
        ("[::1]:9", False),
        ("rebound.example", True),
        ("localhost.rebound.example:80", True),
        ("rebound.example@localhost", True),
        ("", True),
    ],
)
def test_a_loopback_service_answers_to_loopback_names_at_any_port(served, role, host, refused):
    assert (get(served, role, "/metrics", "owner", host=host).status_code == 421) == refused
    assert get(served, role, "/readyz", host=host).status_code == 200


def test_behind_a_proxy_the_host_header_may_be_either_name(tmp_path):
    public = "https://gate.example"
    with (
        deployment.embedded(tmp_path) as home,
        serving(lambda _: guarded(home.gate, public)) as upstream,
        home.http(audience=public) as http,
    ):
        for headers in ({"host": "gate.example"}, {}):
            assert http.get(f"{upstream}/api/me", headers=headers).status_code == 200


def test_a_log_that_cannot_be_opened_is_explained_and_a_full_one_fails_nothing(
    monkeypatch, tmp_path
):
    monkeypatch.setenv("SHIPSEAL_LOG", str(tmp_path / "missing" / "log"))
    with pytest.raises(InputError, match="SHIPSEAL_LOG: cannot write"):
        logs.start(Settings.read())

    class Full:
        tries = 0

        def write(self, _):
            self.tries += 1
            raise OSError(28, "No space left on device")

        flush = None

    monkeypatch.setenv("SHIPSEAL_LOG", "-")
    with monkeypatch.context() as patch:
        patch.setattr("sys.stderr", full := Full())
        logs.start(Settings.read())
    logs.log("tools", "request")
    monkeypatch.delenv("SHIPSEAL_LOG")
    logs.start(Settings.read())
    assert full.tries == 1

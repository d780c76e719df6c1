"""The webhook's answers, over HTTP. tests/kubernetes has it behind a real API server."""

import contextlib
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import httpx2
import pytest
from msgspec.structs import replace
from starlette.responses import Response

from shipseal.admission.trust import CurrentTrust
from shipseal.files.home import Home
from shipseal.hosting.admission import admission_service
from shipseal.limits import LIMITS
from shipseal.settings import Settings
from shipseal.trust.trustfile import Revocation
from tests.support import deployment
from tests.support.sealing import TIME
from tests.support.servers import free_port, free_socket, running
from tests.support.waiting import eventually

DOWN = Response(None, 503, {"retry-after": "0"})


def spec(*images, use="containers"):
    return {use: [{"name": f"{use}{n}", "image": image} for n, image in enumerate(images)]}


def pod(*images):
    return {"kind": "Pod", "spec": spec(*images)}


def workload(*images):
    return {"kind": "Deployment", "spec": {"replicas": 1, "template": {"spec": spec(*images)}}}


@dataclass
class Hook:
    http: httpx2.Client

    def ask(self, new, old=None, timeout="10s"):
        operation = "CREATE" if old is None else "UPDATE" if new else "DELETE"
        request = {"uid": "u1", "operation": operation, "kind": {"kind": (new or old)["kind"]}}
        review = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview"}
        review["request"] = request | {"object": new, "oldObject": old}
        reply = self.http.post("/validate", params={"timeout": timeout}, json=review).json()
        assert (reply["kind"], reply["response"]["uid"]) == ("AdmissionReview", "u1")
        return reply["response"]

    def admits(self, new, old=None):
        return self.ask(new, old)["allowed"]

    def why(self, new, **options):
        return self.ask(new, **options)["status"]["message"]


@contextlib.contextmanager
def webhook(trust, reviewer="", key="", allow=(), audit=False):
    limits = replace(LIMITS, admission_refresh_seconds=0.05)
    settings = replace(Settings.read().with_flags(key=str(key)), limits=limits)
    bound, url = free_socket()
    current = CurrentTrust(trust, "production", reviewer, Home(trust.parent / "hook", settings))
    service = admission_service(current, settings, allow=allow, audit=audit)
    with running(service, bound), httpx2.Client(base_url=url, trust_env=False, timeout=60) as http:
        yield Hook(http)


@pytest.fixture
def hook(team):
    with webhook(team.trust, allow=["vendor.example.org/*"]) as running:
        yield running


@pytest.fixture
def sealed(team, fake):
    image = fake.image()
    team.attach(image)
    fake.seen.clear()
    return image


def test_each_refusal_says_which_image_and_why(hook, team, fake, sealed):
    unsealed, staged, tagged = fake.image(), fake.image(), f"{fake.host}/shop:1"
    team.attach(staged, environment="staging")
    assert hook.admits(pod(sealed, "vendor.example.org/proxy:1"))
    status = hook.ask(pod(sealed, unsealed, staged, tagged, "https://user:hunter2@x"))["status"]
    assert status["code"] == 403
    assert all(
        each in status["message"] for each in (unsealed, staged, "staging", tagged, "--attach")
    )
    assert not any(each in status["message"] for each in (sealed, "hunter2"))


def test_every_place_of_an_image_is_checked(hook, fake, sealed):
    for image, admitted in ((sealed, True), (fake.image(), False)):
        volumes = {"volumes": [{"name": "v", "image": {"reference": image}}]}
        extras = (
            spec(image, use="initContainers"),
            spec(image, use="ephemeralContainers"),
            volumes,
        )
        objects = [{"kind": "Pod", "spec": spec(sealed) | extra} for extra in extras]
        objects += [workload(image), {"kind": "CronJob", "spec": {"jobTemplate": workload(image)}}]
        objects += [{"kind": "PodTemplate", "template": pod(image)}]
        assert [hook.admits(each) for each in objects] == [admitted] * 6


def test_what_starts_no_new_image_is_never_blocked(hook, fake, sealed):
    old, fake.interfere = f"{fake.host}/shop:old", lambda _: DOWN
    assert hook.admits(None, pod(old))
    assert hook.admits(pod(old) | {"metadata": {"finalizers": []}}, pod(old))
    assert hook.admits(workload(old), workload(old, sealed))
    assert hook.admits({"kind": "Scale", "spec": {"replicas": 3}}, {"kind": "Scale"})
    assert not fake.seen
    fake.interfere = lambda _: None

    def debugged(image):
        return {"kind": "Pod", "spec": spec(old) | spec(image, use="ephemeralContainers")}

    assert [hook.admits(debugged(each), pod(old)) for each in (sealed, old)] == [True, False]
    assert not hook.admits(workload(old, sealed), workload(old))


def test_it_fails_closed_on_what_it_cannot_read(hook):
    for odd in ({}, {"containers": []}, {"containers": [{}]}, {"containers": "x"}, spec(5)):
        assert not hook.admits({"kind": "Pod", "spec": odd})
    for body in (b"", b"{}", b"[" * 100_000, json.dumps({"request": {}}).encode()):
        assert hook.http.post("/validate", content=body).status_code == 400
    too_large = b" " * (LIMITS.open_request_bytes + 1)
    assert hook.http.post("/validate", content=too_large).status_code == 413


def test_many_pods_of_a_new_image_take_one_lookup(hook, fake, sealed):
    fake.delay = 0.1
    with ThreadPoolExecutor(50) as threads:
        assert all(
            threads.map(hook.admits, [pod(sealed.replace("@", f":{n}@")) for n in range(50)])
        )
    assert fake.asked("/referrers/") == 1


def test_a_fault_is_not_kept_and_a_verified_image_outlasts_one(hook, team, fake, sealed):
    later = fake.image()
    assert not hook.admits(pod(later))
    team.attach(later)
    assert hook.admits(pod(later))
    fake.interfere = lambda _: DOWN
    assert hook.ask(pod(sealed))["status"]["code"] == 503
    assert hook.admits(pod(later))
    fake.interfere = lambda _: None
    assert hook.admits(pod(sealed))


def test_a_slow_lookup_is_answered_in_time_and_goes_on(hook, fake, sealed):
    fake.delay = 0.4
    assert hook.ask(pod(sealed), timeout="1s")["status"]["code"] == 503
    assert hook.admits(pod(sealed))
    assert fake.asked("/referrers/") == 1


def test_a_new_trust_file_revokes_with_the_registry_down(hook, team, fake, sealed):
    assert hook.admits(pod(sealed))
    fake.interfere = lambda _: DOWN
    team.export(revocations=(Revocation("default", "shop", "1.4.0", "production", TIME, "leaks"),))
    eventually(lambda: not hook.admits(pod(sealed)))
    assert "leaks" in hook.why(pod(sealed))
    fake.interfere = lambda _: None
    team.attach(sealed, version="1.4.1")
    assert hook.admits(pod(sealed))


def test_audit_only_warns(team, fake, sealed):
    unsealed = fake.image()
    with webhook(team.trust, audit=True) as hook:
        response = hook.ask(pod(sealed, unsealed))
    assert response["allowed"]
    assert [unsealed in each for each in response["warnings"]] == [True]


def test_a_reviewers_revocation_outlasts_its_outage_and_a_restart(tmp_path, fake):
    good, bad, rotated = fake.image(), fake.image(), fake.image()
    with contextlib.ExitStack() as services:
        gate = services.enter_context(deployment.served(tmp_path))
        service, trust = gate.service(), gate.trust_file()
        key = gate.key_file(gate.identity("service", "read"))

        def review(version, image):
            flags = (*gate.build().flags, "--image", image, "--attach")
            gate.ok("review", f"{service}@{version}", *flags)

        review("1", good)
        review("2", bad)
        with webhook(trust, gate.reviewer, key) as hook:
            assert hook.ask(pod(good, bad)) == {"uid": "u1", "allowed": True, "warnings": []}
            gate.ok("key", "rotate")
            review("3", rotated)
            assert hook.admits(pod(rotated))
            gate.ok("revoke", f"{service}@2", "--reason", "broken")
            eventually(lambda: not hook.admits(pod(bad)))
            services.close()
            assert (hook.admits(pod(good)), hook.admits(pod(bad))) == (True, False)
    with webhook(trust, gate.reviewer, key) as hook:
        assert "broken" in hook.why(pod(bad))
        response = hook.ask(pod(good, rotated))
        assert (response["allowed"], len(response["warnings"])) == (True, 1)
        assert hook.http.get("/readyz").status_code == 200
    shutil.rmtree(trust.parent / "hook")
    with webhook(trust, gate.reviewer, key) as hook:
        assert [hook.http.get(each).status_code for each in ("/healthz", "/readyz")] == [200, 503]


def test_a_reviewer_that_will_never_answer_stops_it_from_starting(served, team):
    flags = ("serve", "admission", "--port", free_port(), "--trust")
    assert served.run(*flags, team.trust).code == 5
    assert (
        served.run(
            *flags, served.trust_file(), env={"SHIPSEAL_KEY": None, "SHIPSEAL_TOKEN": "x"}
        ).code
        == 5
    )

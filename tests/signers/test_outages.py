"""A signer that is down or slow loses no review, and holds up no read."""

import contextlib
import time
from concurrent.futures import ThreadPoolExecutor

import anyio
import httpx2
import pytest

from shipseal.canonical import sha256
from shipseal.errors import BusyError
from shipseal.files.home import Home, read_key
from shipseal.gate.admin import setup
from shipseal.gate.reviews import lease, lifecycle, submit
from shipseal.gate.signer_queue import SignerQueue
from shipseal.gate.transaction import REVIEWER
from shipseal.hosting.report_reading import InProcessReader, embedded_parser
from shipseal.limits import LIMITS
from shipseal.messages.skills import ReviewRequest
from shipseal.model.identity import Caller
from shipseal.server.worker.runner import Worker
from shipseal.server.worker.watcher import Watcher
from shipseal.settings import Settings
from shipseal.store import identities, reviews
from shipseal.trust.signers.remote import RemoteSigner
from shipseal.trust.tokens import SignedRequest, issue_token
from tests.support import deployment
from tests.support.builds import APPROVAL_POLICY
from tests.support.waiting import eventually


@pytest.fixture
def store(tmp_path, vault, relay, new_store):
    """The database's URL, for a home in `tmp_path` whose key is in Vault."""
    url, key = new_store(), RemoteSigner.tried(vault.new_key())
    setup.open_gate(Home(tmp_path / "home", Settings.read()), url, first_key=key).database.close()
    return url


def owner_of(gate):
    return Caller((gate.database.query(lambda db: identities.by_name(db, "default", "owner")),))


def recorded(place):
    service = place.service()
    place.ok("record", f"{service}@1", *place.build().flags)
    return ReviewRequest(service=service, version="1")


def stored(gate, review):
    return gate.database.query(lambda db: lifecycle.load(db, review.id))


def test_a_review_outlasts_more_failures_than_it_has_tries(tmp_path, store, relay):
    with deployment.embedded(tmp_path, store) as place, contextlib.ExitStack() as stack:
        gate = place.gate
        review = submit.ask(gate, owner_of(gate), recorded(place))
        for _ in range(LIMITS.review_attempts + 1):
            assert lease.claim(gate, review.id, queued=True)
            lease.wait_for_signer(gate, review.id)

        class FailingTheSigner(InProcessReader):
            async def read(self, held, loaded):
                relay.passes = 0
                return await super().read(held, loaded)

        async def work():
            reader = FailingTheSigner(gate, embedded_parser(stack, gate))
            await Worker(gate, Watcher(gate), reader).attempt(review.id, queued=True)

        anyio.run(work)
        assert (stored(gate, review).state, stored(gate, review).attempts) == ("received", 0)
        assert lease.claim(gate, review.id, queued=True) is None
        assert "signer" in place.ok("show", review.id)["message"]
        relay.passes = float("inf")
        eventually(lambda: place.ok("show", review.id)["state"] == "sealed")


def test_a_reviewer_starts_reads_refuses_and_then_seals_what_waited(tmp_path, store, relay):
    with deployment.embedded(tmp_path, store) as place:
        request = recorded(place)
        review = submit.ask(place.gate, owner_of(place.gate), request)
    relay.passes = 0
    with deployment.served(tmp_path, store) as served, served.http() as http:
        before = served.state(), served.home.keys.stat().st_mtime_ns
        refused = http.post("/api/keys/rotate", json={"use": "card"})
        assert (refused.status_code, refused.json()["code"]) == (503, "signer_unavailable")
        assert refused.headers["retry-after"] == "5"
        assert relay.address not in refused.text
        asked = served.run("review", f"{request.service}@2", *served.build().flags, "--json")
        assert (asked.code, asked.json["code"]) == (5, "signer_unavailable")
        assert served.ok("show", review.id)["state"] == "received"
        assert (served.state(), served.home.keys.stat().st_mtime_ns) == before
        ready = http.get("/readyz")
        assert (ready.status_code, ready.json()["signer"]) == (200, "down")
        assert "shipseal_signer_up 0.0" in http.get("/metrics").text
        told = served.run("doctor", "--json")
        assert told.code != 0
        assert relay.address in told.out

        relay.passes = float("inf")
        eventually(lambda: stored(served.gate, review).state == "sealed")
        assert "shipseal_signer_up 1.0" in http.get("/metrics").text
        served.ok("doctor")


def test_a_replica_follows_anothers_rotation_and_seals_while_its_signer_is_away(
    tmp_path, store, vault, relay, monkeypatch
):
    with deployment.embedded(tmp_path, store) as one, deployment.embedded(tmp_path, store) as two:
        first = one.gate.remote_signer().public
        eventually(two.gate.can_sign)
        new = one.ok("key", "rotate", "--signer", vault.new_key())["id"]
        review = submit.ask(two.gate, owner_of(two.gate), recorded(two))
        assert two.gate.remote_signer().public.id == new != first.id
        relay.passes = 0
        assert two.gate.remote_signer().check()
        assert lease.claim(two.gate, review.id) is None
        monkeypatch.setenv("VAULT_ADDR", vault.address)
        eventually(lambda: one.ok("show", review.id)["state"] == "sealed")


def test_an_upgrade_during_an_outage_opens_the_gate_and_judges_again_later(
    tmp_path, store, relay, monkeypatch
):
    with deployment.embedded(tmp_path, store) as place:
        service = place.service(APPROVAL_POLICY)
        asked = place.run("review", f"{service}@1", *place.build().flags)
        assert asked.code == 4, asked.err
    monkeypatch.setattr(setup, "EVALUATOR", setup.EVALUATOR + 1)
    relay.passes = 0
    with deployment.embedded(tmp_path, store) as place:
        assert place.gate.database.query(reviews.waiting_in_any_tenant)
        relay.passes = float("inf")
        eventually(lambda: setup.wake_outdated(place.gate))
        assert not place.gate.database.query(reviews.waiting_in_any_tenant)


def signed_in(served):
    """A client of the pages."""
    link = httpx2.URL(served.ok("ui")["link"])
    pages = served.http(None)
    fields, origin = {"token": link.params["token"]}, {"origin": served.reviewer}
    assert pages.post(link.path, data=fields, headers=origin, timeout=60).status_code == 303
    return pages


@pytest.mark.parametrize("hangs", ["while idle", "under the log's lock"])
def test_reads_are_served_while_many_writers_wait_on_a_hanging_signer(
    tmp_path, store, relay, monkeypatch, hangs
):
    with deployment.served(tmp_path, store) as served, ThreadPoolExecutor(91) as pool:
        gate, key, begun = served.gate, read_key(served.home.owner_key), []
        begin = gate.begin
        monkeypatch.setattr(gate, "begin", lambda actor: begun.append(actor) or begin(actor))

        def write(number):
            # Every other one is signed for its request, so it must first use its token up.
            target = f"/api/identities/absent{number}"
            signed = SignedRequest("DELETE", target, sha256(b"")) if number % 2 else None
            token = issue_token(key, served.reviewer, int(time.time()), request=signed)
            headers = {"authorization": f"Bearer {token}"}
            return writer.delete(target, headers=headers, timeout=120).status_code

        def hang_holding_the_locks():
            with gate.transaction("default", REVIEWER) as transaction:
                signer = transaction.seal_signer()
                relay.awake.clear()
                signer.sign(b"x")

        with served.http() as writer, served.http() as reader, contextlib.ExitStack() as stack:
            stack.callback(relay.awake.set)
            if hangs == "while idle":
                relay.awake.clear()
            else:
                pages = signed_in(served)
                pool.submit(hang_holding_the_locks)
                eventually(lambda: not relay.awake.is_set())
            waiting = [pool.submit(write, number) for number in range(90)]
            eventually(lambda: len(begun) >= 32)
            # Sign-in writes, so on SQLite it would wait for a transaction that has begun.
            if hangs == "while idle" or gate.database.is_postgres:
                pages = signed_in(served)
            assert pages.get("/ui/reviews", timeout=60).status_code == 200
            for path in ("/api/trust", "/api/reviews", "/.well-known/agent-card.json", "/readyz"):
                assert reader.get(path, timeout=60).status_code == 200
            assert not all(each.done() for each in waiting)
            relay.awake.set()
            # A signer that hung counts as slow, so some are told to come back.
            assert {each.result() for each in waiting} - {429} == {404}


def test_a_slow_signers_queue_is_short_and_the_reviewers_own_work_keeps_its_place(vault, relay):
    signer, queue = RemoteSigner.tried(vault.new_key()), SignerQueue(1)
    relay.delay = 0.3

    def change(patient):
        with queue.turn(signer, patient=patient):
            return "made"

    with ThreadPoolExecutor(8) as pool:
        with queue.turn(signer, patient=False):
            signer.sign(b"x")
            callers = [pool.submit(change, False) for _ in range(LIMITS.slow_signer_queue + 2)]
            eventually(lambda: sum(each.done() for each in callers) == 2)
            refused = [each for each in callers if each.done()]
            own = pool.submit(change, True)
        assert all(isinstance(each.exception(), BusyError) for each in refused)
        assert {each.result() for each in {own, *callers} - {*refused}} == {"made"}

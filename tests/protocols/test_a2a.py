"""Tasks, through the official client, over each binding."""

import hashlib
import json

import pytest
from a2a import types
from a2a.utils import errors

from shipseal.canonical import canonical
from shipseal.messages.skills import MANIFEST_TYPE
from shipseal.model.manifest import Manifest
from shipseal.packages.components import make_component
from tests.protocols.clients import Peer, artifacts, recorded, said, state_of, verdict
from tests.support.builds import APPROVAL_POLICY, junit
from tests.support.waiting import eventually

REPORT = types.Part(raw=junit().encode(), filename="junit.xml")


def recording(service, version="1.0", **fields):
    """The parts of a `record_release` request, without any report."""
    components = (make_component("click", "8.2.0"),)
    manifest = canonical(Manifest(service=service, version=version, components=components))
    request = {"skill": "record_release", "service": service, "version": version, **fields}
    request["manifest_sha256"] = hashlib.sha256(manifest).hexdigest()
    return request, types.Part(raw=manifest, media_type=MANIFEST_TYPE)


def approve(gate, task):
    approver = gate.identity("person", "approve")
    gate.ok("approve", task.id, "--digest", verdict(task)["digest"], who=approver)


def states(events):
    return [state_of(e.status_update) for e in events if e.HasField("status_update")]


@pytest.fixture(scope="module")
def service(gate):
    return recorded(gate)


def test_a_release_is_recorded_and_sealed_by_messages_alone(peer, gate):
    service = gate.service()
    answer = peer.send(*recording(service), REPORT)
    assert json.loads(artifacts(answer)["recorded"].text)["reports"] == 1

    task = peer.send({"service": service, "version": "1.0"})
    assert (state_of(task), list(artifacts(task))) == (
        "completed",
        ["verdict.md", "verdict.json", "seal"],
    )
    assert task.history[-1] == task.status.message
    assert peer.get(task.id) == task
    seal = gate.folder / f"{service}.seal"
    seal.write_bytes(artifacts(task)["seal"].raw)
    gate.ok("verify", seal, "--trust", gate.trust_file(), "--release", service, "--seal-only")


def test_a_refusal_completes_with_no_seal(peer, gate):
    task = peer.send(f"review {recorded(gate, failed=1)}@1.0")
    assert (state_of(task), verdict(task)["outcome"]) == ("completed", "fail")
    assert "seal" not in artifacts(task)


def test_a_task_gives_up_a_seal_that_was_revoked(peer, gate):
    service = recorded(gate)
    task = peer.send(f"review {service}@1.0")
    gate.ok("revoke", f"{service}@1.0", "--reason", "A fault was found.")
    task = peer.get(task.id)
    assert ("seal" in artifacts(task), "revoked" in said(task)) == (False, True)


def test_a_send_that_does_not_wait_is_followed_to_its_end(peer, service):
    task = peer.send(f"review {service}@1.0", wait=False)
    assert state_of(task) == "submitted"
    assert eventually(lambda: "seal" in artifacts(peer.get(task.id)))


def test_a_stream_gives_the_task_then_its_artifacts_then_its_end(peer, service):
    first, *events = peer.stream(f"review {service}@1.0")
    assert state_of(first.task) == "submitted"
    assert [e.artifact_update.artifact.name for e in events[-4:-1]] == [
        "verdict.md",
        "verdict.json",
        "seal",
    ]
    assert states(events)[-1:] == states(events[-1:]) == ["completed"]


def test_a_stream_ends_where_input_is_required(peer, service):
    assert states(peer.stream(f"review {service}@9"))[-1] == "input_required"


def test_a_version_then_evidence_then_an_approval_continue_one_task(peer, gate):
    service = gate.service(APPROVAL_POLICY)
    peer.send(*recording(service))
    task = peer.send(f"review {service}", context_id="release-train")
    assert (state_of(task), said(task)) == ("input_required", f"Which version of {service}?")
    assert peer.send("the newest, please", task_id=task.id) == task

    assert verdict(peer.send("1.0", task_id=task.id))["state"] == "needs_evidence"
    waiting = peer.send(REPORT, task_id=task.id)
    assert (state_of(waiting), verdict(waiting)["state"]) == ("input_required", "needs_approval")
    assert verdict(waiting)["digest"] in said(waiting)
    assert peer.send("approve", task_id=task.id) == waiting

    events = peer.subscribe(task.id)
    assert next(events).task == waiting
    approve(gate, waiting)
    assert states(events)[-1] == "completed"
    done = peer.get(task.id)
    assert (done.context_id, "seal" in artifacts(done)) == ("release-train", True)


def test_a_whole_recording_continues_a_task_that_had_nothing(peer, gate):
    service = gate.service()
    task = peer.send(f"review {service}@1.0")
    assert "Nothing is recorded" in said(task)
    with pytest.raises(errors.InvalidParamsError, match=rf"{service}@1\.0"):
        peer.send(*recording(service, "2.0"), REPORT, task_id=task.id)
    done = peer.send(*recording(service), REPORT, task_id=task.id)
    assert (done.id, "seal" in artifacts(done)) == (task.id, True)


@pytest.mark.parametrize("answer", ["other@1.0", "review {}@1.0 in staging"])
def test_an_answer_cannot_change_the_question(peer, gate, service, answer):
    task = peer.send(f"review {service}")
    before = gate.state()
    with pytest.raises(errors.InvalidParamsError, match=f"version.* {service} .*production"):
        peer.send(answer.format(service), task_id=task.id)
    assert gate.state() == before


def test_whoever_may_only_review_cannot_add_evidence(peer, gate):
    service = gate.service()
    peer.send(*recording(service))
    with peer.acting_as(gate.identity("agent", "review")) as agent:
        task = agent.send(f"review {service}@1.0")
        before = gate.state()
        with pytest.raises(errors.A2AError, match="403"):
            agent.send(REPORT, task_id=task.id)
        assert state_of(agent.send(*recording(service), REPORT)) == "rejected"
    assert gate.state() == before


def test_every_subscriber_sees_a_cancellation(peer, service):
    task = peer.send(f"review {service}")
    streams = [peer.subscribe(task.id) for _ in range(2)]
    assert [next(stream).task for stream in streams] == [task, task]
    assert state_of(peer.cancel(task.id)) == "canceled"
    assert [states(stream) for stream in streams] == [["canceled"], ["canceled"]]


def test_a_subscription_ends_with_its_callers_rights(peer, gate, service):
    task, reader = peer.send(f"review {service}"), gate.identity("person", "read")
    with peer.acting_as(reader) as watching:
        events = watching.subscribe(task.id)
        next(events)
        gate.ok("identity", "remove", reader)
        peer.cancel(task.id)
        with pytest.raises(errors.TaskNotFoundError):
            next(events)


def test_a_review_that_has_ended_takes_nothing_more(peer, service):
    assert_ended(peer, peer.send(f"review {service}@1.0"))


def test_an_answer_can_be_fetched_from_the_replica_that_gave_it(single, portal):
    with Peer(single, portal, who=None) as stranger:
        assert_ended(stranger, stranger.send("hello"))


def assert_ended(peer, task):
    assert peer.get(task.id) == task
    with pytest.raises(errors.TaskNotCancelableError):
        peer.cancel(task.id)
    with pytest.raises(errors.UnsupportedOperationError):
        peer.send("1.0", task_id=task.id)
    with pytest.raises(errors.UnsupportedOperationError):
        next(peer.subscribe(task.id))


def test_a_task_of_another_scope_is_one_that_does_not_exist(peer, gate, service):
    hidden, answer = peer.send(f"review {service}").id, peer.send("hello").id
    with peer.acting_as(gate.identity("agent", "review", flags=("--service", "other"))) as other:
        for task_id in (hidden, answer, "no-such-task"):
            for call in (other.get, other.cancel, lambda it: next(other.subscribe(it))):
                with pytest.raises(errors.TaskNotFoundError):
                    call(task_id)
            with pytest.raises(errors.TaskNotFoundError):
                other.send("1.0", task_id=task_id)


def test_a_task_keeps_its_context(peer, service):
    task = peer.send(f"review {service}")
    with pytest.raises(errors.InvalidParamsError, match="another context"):
        peer.send("1.0", task_id=task.id, context_id="another")


def test_a_repeated_idempotency_key_gives_the_first_result(peer, gate):
    service = gate.service()
    record = (*recording(service, idempotency_key=f"record {service}"), REPORT)
    review = {"service": service, "version": "1.0", "idempotency_key": f"review {service}"}
    first = artifacts(peer.send(*record)), peer.send(review)
    before = gate.state()
    assert (artifacts(peer.send(*record)), peer.send(review)) == first
    for other_content in (record[:-1], [review | {"version": "2.0"}]):
        refused = peer.send(*other_content)
        assert (state_of(refused), "another request" in said(refused)) == ("rejected", True)
    assert gate.state() == before


@pytest.mark.parametrize(
    ("parts", "why"),
    [
        ([{"service": "shop", "version": 1}], "$.version"),
        ([{"service": "shop", "policy": "none"}], "`policy`"),
        ([{"skill": "seal_release"}], "$.skill"),
        (["review shop@../1"], "'../1'"),
        (["review shop@1", REPORT], "takes no files"),
        ([recording("shop")[0]], "needs the manifest"),
    ],
)
def test_a_malformed_request_is_rejected_with_the_reason(peer, parts, why):
    task = peer.send(*parts)
    assert (state_of(task), why in said(task)) == ("rejected", True)


def test_a_file_given_by_its_address_is_rejected(peer, gate):
    task = peer.send(types.Part(url=f"{gate.reviewer}/healthz"))
    assert (state_of(task), "address" in said(task)) == ("rejected", True)


@pytest.mark.parametrize("binding", ["jsonrpc-1.0", "rest-1.0"])
def test_tasks_are_listed_in_pages_newest_first(peer, gate, service, binding):
    context = f"paging {binding}"
    made = [peer.send(f"review {service}", context_id=context) for _ in range(5)]
    canceled = peer.cancel(made[1].id)
    pages = [peer.list(context_id=context, page_size=2)]
    while token := pages[-1].next_page_token:
        pages.append(peer.list(context_id=context, page_size=2, page_token=token))
    order = [[made[n].id for n in page] for page in ((1, 4), (3, 2), (0,))]
    assert [[task.id for task in page.tasks] for page in pages] == order
    assert {page.total_size for page in pages} == {5}

    def listed(**filters):
        return peer.list(context_id=context, **filters).tasks

    assert [task.id for task in listed(status="TASK_STATE_CANCELED")] == [canceled.id]
    assert len(listed(status_timestamp_after=made[4].status.timestamp)) == 2
    assert not listed(status="TASK_STATE_AUTH_REQUIRED")
    assert not listed()[0].artifacts and listed(include_artifacts=True)[0].artifacts
    assert listed()[0].history and not listed(history_length=0)[0].history
    for bad in ({"page_size": 101}, {"page_token": "x"}, {"history_length": -1}):
        with pytest.raises(errors.InvalidParamsError):
            listed(**bad)
    with peer.acting_as(gate.identity("agent", "read", flags=("--service", "other"))) as other:
        assert other.list().total_size == len(other.list().tasks) == 0


def test_the_extended_card_shows_what_its_caller_may_do(peer, gate):
    scope = ("--service", "shop", "--env", "staging")
    with peer.acting_as(name := gate.identity("agent", "review", flags=scope)) as agent:
        card = agent.extended_card()
    assert name in card.description
    assert [skill.id for skill in card.skills] == [
        "verify_manifest",
        "review_release",
        "running",
        "find",
    ]
    assert card.skills[1].description.endswith("You have it for: shop in staging.")
    own = peer.extended_card().skills
    assert own[1].description.endswith("for: every service in every environment.")

"""A release has one standing, and lists and their filters agree on it."""

import json
import re
from typing import get_args

import pytest
from a2a.types import TaskState
from msgspec.structs import replace

from shipseal.agents.a2a.tasks import labels_of, review_task
from shipseal.assistant.replies import review_reply
from shipseal.errors import InputError, NotFoundError, RefusedError
from shipseal.gate import outbox
from shipseal.gate.admin import webhooks
from shipseal.gate.reviews import queries
from shipseal.messages.notices import NewWebhook
from shipseal.messages.wire_review import decode_review, encode_review
from shipseal.model.identity import Right
from shipseal.model.review import Label
from shipseal.render.document import as_document
from shipseal.render.sheet import review_sheet
from tests.support.codes import raises_code


@pytest.mark.parametrize("state", ["revoked", "key_revoked"])
def test_a_dead_seal_is_never_shown_as_sealed_or_handed_out(desk, state):
    desk.policy("[tests]\n")
    first, repeat = desk.review("shop@1"), desk.review("shop@1")
    desk.policy("[tests]\n[approvals]\n")
    after = desk.review("shop@2")
    desk.approve(after)
    desk.revoke("shop@1") if state == "revoked" else desk.revoke_key()
    for review in (first, repeat):
        view = desk.view(review)
        document = as_document(review_sheet(view))
        assert [document[k] for k in ("state", "revoked", "outcome")] == [state, True, "fail"]
        reply = review_reply(view, "")
        assert (reply.state, reply.sealed, reply.next_action) == (state, False, "stop")
        task = desk.read(review_task, desk.stored(review), desk.url)
        assert "seal" not in [each.name for each in task.artifacts]
        assert "revoked" in task.status.message.parts[0].text
        with raises_code("release_revoked" if state == "revoked" else state, RefusedError):
            desk.seal(review)
    assert first in desk.ids(state)
    assert first not in desk.ids("sealed")
    assert desk.view(after).baseline_standing == state
    release = desk.read(queries.releases, desk.caller("owner"))[-1]
    assert (release.standing, release.revoked) == (state, True)


def test_a_release_that_was_sealed_anew_needs_no_further_review(desk):
    desk.policy("[tests]\n")
    old, other = desk.review("shop@1"), desk.review("cart@1")
    desk.revoke_key()
    new = desk.review("shop@1")
    assert (desk.ids("key_revoked"), desk.ids("sealed")) == ([other], [new])
    assert (desk.view(old).state, desk.view(old).replaced_by) == ("key_revoked", new)
    assert desk.seal(new).version == "1"
    with pytest.raises(RefusedError):
        desk.seal(old)


def test_a_refusal_stops_saying_that_a_dead_seal_stands(desk):
    desk.policy("[tests]\n")
    desk.review("shop@1")
    desk.policy("[tests]\n[coverage]\n")
    again = desk.review("shop@1")
    assert "stands" in desk.view(again).message
    desk.revoke_key()
    assert "stands" not in desk.view(again).message


def test_reviewing_a_sealed_release_again_adds_no_row_and_claims_no_approver(desk):
    first = desk.review("shop@1")
    desk.approve(first)
    again = desk.view(desk.review("shop@1"))
    assert (again.state, again.repeats) == ("sealed", first)
    assert (again.approvals, again.decisions) == ((), ())
    assert (desk.ids(), desk.ids("sealed"), desk.ids("repeated")) == ([first], [first], [again.id])


def test_each_filter_finds_the_reviews_that_bear_its_label(desk):
    desk.reject(desk.review("rejected@1"))
    desk.review("waits@1")
    desk.policy("[tests]\n", "staging")
    for name in ("replaced", "dead", "revoked"):
        desk.approve(desk.review(f"{name}@1"))
    desk.revoke("revoked@1")
    desk.revoke_key()
    for name in ("replaced", "replaced", "revoked"):
        desk.review(f"{name}@1")
    desk.add("limited", Right("record", (), ("staging",)), kind="service")
    desk.record("other@1", by="limited")
    desk.ask("other@1")
    desk.work()
    every = desk.listing(state=labels_of(0)).reviews
    assert len({each.label for each in every}) == len(every) == 9
    for label in get_args(Label):
        # What an approver rejected is refused too.
        wanted = {label, "rejected"} if label == "refused" else {label}
        assert desk.ids(label) == [each.id for each in every if each.label in wanted]
    assert desk.ids(*labels_of(TaskState.TASK_STATE_REJECTED)) == desk.ids("not_allowed")


def test_webhooks_hear_of_each_release_whose_key_was_revoked(desk):
    desk.policy("[tests]\n")
    for release in ("shop@1", "shop@2"):
        desk.review(release)
    desk.revoke("shop@1")
    webhooks.add_webhook(desk.gate, desk.caller("owner"), NewWebhook("https://example.org/in"))
    desk.revoke_key()
    (letter,) = outbox.take(desk.gate, 10, operators_only=False)
    assert (letter.notice.event, letter.notice.version) == ("release.key_revoked", "2")


@pytest.mark.parametrize("since", ["yesterday", "2031-13-01", "1700000000", "0001-01-01T00:00+01"])
def test_a_time_that_is_not_understood_is_an_error(desk, since):
    with raises_code("invalid", InputError, f"^since: {re.escape(repr(since))}"):
        desk.listing(since=since)


def test_a_time_is_compared_as_a_time(desk):
    review = desk.review("shop@1")
    second = desk.stored(review).updated[:19]
    found = {
        since: bool(desk.listing(since=since).reviews)
        for since in (second[:10], f"{second}Z", f"{second}+05:00", f"{second}-05:00")
    }
    assert list(found.values()) == [True, True, True, False]


def test_an_unknown_name_in_a_filter_is_named(desk):
    desk.review("shop@1")
    assert "service 'shpo'" in desk.listing(service="shpo").note
    assert "environment 'prod'" in desk.listing(service="shop", environment="prod").note
    assert desk.listing(service="shop", state=("sealed",)).note == ""
    with pytest.raises(NotFoundError, match="shpo"):
        desk.read(queries.releases, desk.caller("owner"), "shpo")


def test_the_wire_carries_a_review_whole_in_the_documented_json(desk):
    desk.policy("[tests]\n")
    sealed = desk.review("shop@1")
    desk.policy("[tests]\n[approvals]\n")
    views = [desk.view(sealed), desk.view(desk.review("shop@2"))]
    for view in (*views, replace(views[0], verdict=None, state="failed")):
        sheet = review_sheet(view)
        text = encode_review(view, sheet.outcome)
        assert (json.loads(text), decode_review(text)) == (as_document(sheet), view)

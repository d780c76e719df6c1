"""A review that waits for approval shows what would count now."""

from contextlib import closing

import pytest

from shipseal.gate.access import identities
from shipseal.gate.reviews import decisions
from tests.gate.desk import rerun
from tests.gate.driver import Driver

TWO = "[tests]\n[approvals]\nrequired = 2\n"


def statuses(decisions):
    return [(each.approver, each.status) for each in decisions]


def waiting_promotion(desk, admin="owner", pipeline="pipeline"):
    desk.policy("[tests]\n", "staging", by=admin)
    desk.policy(TWO + '[promotion]\nfrom = "staging"\n', by=admin)
    desk.review("shop@1", environment="staging", by=pipeline)
    review = desk.review("shop@1", by=pipeline)
    assert desk.view(review).state == "needs_approval"
    return review


def test_a_promotion_stops_waiting_in_every_tenant_when_its_seals_key_is_revoked(desk):
    desk.add("other", "admin", "record", "review", tenant="acme")
    reviews = waiting_promotion(desk), waiting_promotion(desk, "other", "other")
    desk.revoke_key()
    desk.work()
    assert [desk.view(each).message for each in reviews] == ["It fails: promotion."] * 2


def test_a_promotion_stops_waiting_when_a_lost_revocation_of_its_key_is_recovered(
    tmp_path, new_store
):
    with closing(Driver(tmp_path, new_store)) as gate:
        review, backup = waiting_promotion(gate), gate.back_up()
        gate.revoke_key()
        newest = gate.trust()
        gate.restore(backup)
        gate.recover(newest)
        gate.work()
        assert gate.view(review).state == "refused"


@pytest.mark.parametrize("deed", ["record", "ask"])
def test_an_approval_stops_counting_when_its_approver_takes_a_hand_in_the_release(desk, deed):
    desk.policy(TWO)
    desk.add("cat", "approve", "record", "review")
    review = desk.review("shop@1")
    desk.decide(review, "cat")
    getattr(desk, deed)("shop@1", by="cat")
    desk.work()
    view = desk.view(review)
    assert (view.approvals, statuses(view.decisions)) == ((), [("cat", "lapsed")])


def test_the_approval_of_a_removed_identity_does_not_count_for_its_namesake(desk):
    desk.policy(TWO)
    review = desk.review("shop@1")
    desk.decide(review, "ann", comment="Before.")
    identities.remove(desk.gate, desk.caller("owner"), "ann")
    desk.add("ann", "approve")
    desk.work()
    desk.decide(review, "ann")
    assert statuses(desk.view(review).decisions) == [("ann", "lapsed"), ("ann", "counts")]
    desk.decide(review, "ben")
    assert statuses(desk.seal(review).provenance.earlier_decisions) == [("ann", "lapsed")]


def test_it_warns_of_a_rejection_only_while_that_stands(desk):
    desk.reject(desk.review("shop@1"))
    review = desk.review("shop@1", reports=rerun(2))
    assert "rejected earlier" in desk.view(review).message
    desk.withdraw(review)
    assert "rejected earlier" not in desk.view(review).message


def test_an_approval_is_offered_for_withdrawal_to_its_approver_until_it_seals(desk):
    def offered(name):
        return desk.read(decisions.withdrawable, desk.caller(name), desk.stored(review))

    desk.policy(TWO)
    review = desk.review("shop@1")
    desk.decide(review, "ann")
    assert (offered("ann"), offered("ben")) == ([1], [])
    desk.decide(review, "ben")
    assert (offered("ann"), offered("ben")) == ([], [])


def test_a_looser_policy_seals_a_build_that_lacked_evidence_only_when_asked_again(desk):
    desk.policy("[tests]\n[vulnerabilities]\n")
    review = desk.review("shop@1")
    desk.policy("[tests]\n")
    desk.work()
    assert desk.stored(review).state == "needs_evidence"
    assert desk.stored(desk.review("shop@1")).state == "sealed"

"""The reviews that wait for an approver."""

from typing import NamedTuple

from shipseal.gate.reviews import approvers, queries
from shipseal.limits import LIMITS
from shipseal.messages.api import ReviewQuery
from shipseal.model.identity import Caller
from shipseal.model.review import ReviewSummary
from shipseal.store.database import DbConnection
from shipseal.store.reviews import StoredReview


class Inbox(NamedTuple):
    """The reviews that wait for approval, split by whether the caller can give it."""

    mine: list[ReviewSummary]
    #: The latest of those that the caller can see and cannot approve.
    others: list[ReviewSummary]
    next: str


def inbox(db: DbConnection, caller: Caller, cursor: str = "") -> Inbox:
    """List the reviews that wait for approval.

    It reads on past others' reviews, so an empty inbox means that nothing waits for the caller.
    """
    mine: list[ReviewSummary] = []
    others: list[ReviewSummary] = []
    while True:
        query = ReviewQuery(state=("needs_approval",), limit=LIMITS.page_size, cursor=cursor)
        found, cursor = queries.page(db, caller, query)
        for review in found:
            (mine if waits_for(db, caller, review) else others).append(queries.summary(db, review))
        if not cursor or len(mine) >= LIMITS.page_size:
            return Inbox(mine, others, cursor)


def waits_for(db: DbConnection, caller: Caller, review: StoredReview) -> bool:
    """Tell whether a review waits for an approval that this caller can still give."""
    me = caller.identity
    if review.state != "needs_approval" or not review.judgement:
        return False
    return (
        approvers.holds_role(me, review)
        and all(decision.approver != me.name for decision in review.judgement.approvals)
        and any(identity.id == me.id for identity in approvers.eligible(db, review))
    )

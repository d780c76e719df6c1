"""The durable record of a review, and its changes from state to state."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import msgspec

from shipseal.errors import NotFoundError
from shipseal.gate import events, outbox
from shipseal.gate.transaction import REVIEWER, Gate, Transaction
from shipseal.messages.notices import Notice
from shipseal.model.duties import Author, author_among
from shipseal.model.identity import SEE, Caller
from shipseal.model.records import Actor
from shipseal.model.review import RUNNING, State
from shipseal.store import builds, identities, reviews
from shipseal.store.builds import ReleaseKey
from shipseal.store.database import DbConnection
from shipseal.store.reviews import StoredReview


def load(db: DbConnection, review_id: str) -> StoredReview:
    """Return a review, whoever may see it. Raises NotFoundError if there is none."""
    review = reviews.find(db, review_id)
    if review is None:
        raise _not_found(review_id)
    return review


def visible(db: DbConnection, caller: Caller, review_id: str) -> StoredReview:
    """Return a review. Raises NotFoundError if it does not exist or the caller may not see it."""
    caller.require(SEE, None, None)
    review = load(db, review_id)
    request = review.request
    if review.tenant != caller.tenant or not caller.may(SEE, request.service, request.environment):
        raise _not_found(review_id)
    return review


def still_visible(db: DbConnection, caller: Caller, review_id: str) -> StoredReview:
    """Do as `visible`, by the rights that the caller has now and not when it was admitted."""
    chain = identities.chain(db, caller.ids)
    if chain is None:
        raise _not_found(review_id)
    return visible(db, Caller(chain), review_id)


@contextmanager
def locked(
    gate: Gate, review_id: str, caller: Caller | None = None
) -> Iterator[tuple[Transaction, StoredReview]]:
    """Open a transaction under a review's service lock, and give the review as it then is."""
    with gate.begin(caller.actor if caller else REVIEWER) as transaction:
        db = transaction.db
        review = visible(db, caller, review_id) if caller else load(db, review_id)
        transaction.lock(review.tenant, review.request.service)
        # On SQLite, the transaction has excluded every other writer from its start.
        yield transaction, load(db, review_id) if gate.database.is_postgres else review


def _not_found(review_id: str) -> NotFoundError:
    return NotFoundError(
        f"there is no review {review_id[:64]!r}", remedy="`shipseal list` shows the reviews."
    )


def create(transaction: Transaction, review: StoredReview) -> StoredReview:
    """Store and log a new review, and queue it if it can run."""
    review = _stamped(transaction, review)
    reviews.add(transaction.db, review, due=transaction.now.timestamp())
    log_state(transaction, review, None)
    return _announce(transaction, review, 0)


def save(
    transaction: Transaction, review: StoredReview, *, delay: float = 0, **fields: Any
) -> StoredReview:
    """Keep a worker's own bookkeeping, which is not logged. A running review is due in `delay`."""
    review = _stamped(transaction, msgspec.structs.replace(review, **fields))
    reviews.update(transaction.db, review, due=transaction.now.timestamp() + delay)
    return _announce(transaction, review, delay)


def move(
    transaction: Transaction,
    review: StoredReview,
    state: State,
    message: str,
    by: Actor | None = REVIEWER,
    **fields: Any,
) -> StoredReview:
    """Change a review's state and log it: as the reviewer's doing, or with no `by` the caller's."""
    review = save(transaction, review, state=state, message=message, attempts=0, **fields)
    log_state(transaction, review, by)
    outbox.post(transaction, notice_of(review))
    return review


def notice_of(review: StoredReview) -> Notice:
    """Build the notice that tells subscribers of a review's state."""
    return Notice(
        event=f"review.{review.state}",
        time=review.updated,
        service=review.request.service,
        version=review.request.version,
        environment=review.request.environment,
        message=review.message,
        review=review.id,
        context=review.context,
        state=review.state,
    )


def awaiting_approval(transaction: Transaction, **scope: str) -> list[StoredReview]:
    """List the tenant's reviews that wait for approval. An empty value in `scope` matches all."""
    return reviews.in_states(transaction.db, transaction.tenant, ("needs_approval",), **scope)


def wake(
    transaction: Transaction, why: str, *, service: str = "", environment: str = "", but: str = ""
) -> None:
    """Queue the reviews that wait for approval, `but` one, since their inputs have changed."""
    for review in awaiting_approval(transaction, service=service, environment=environment):
        if review.id != but:
            move(transaction, review, "received", why)


def wake_tenants(transaction: Transaction, tenants: Sequence[str], why: str) -> None:
    """Do as `wake` in each of these tenants, which the caller has locked."""
    for tenant in tenants:
        with transaction.in_tenant(tenant):
            wake(transaction, why)


def note_contributor(transaction: Transaction, release: ReleaseKey, actor: Actor) -> None:
    """Note who recorded or submitted a release, and have reviews that they approved count anew."""
    if not builds.note_contributor(transaction.db, release, actor):
        return
    for review in awaiting_approval(transaction, service=release.service, version=release.version):
        counted = review.judgement.approvals if review.judgement else ()
        if any(each.approver in actor.names for each in counted):
            move(transaction, review, "received", f"{actor} may no longer approve this release.")


def note_authors(
    transaction: Transaction,
    release: ReleaseKey,
    authors: Sequence[Author],
    environments: Sequence[str] | None,
) -> None:
    """Note a release's authors, and have reviews that one of them approved count anew.

    `environments` are those in which their sender has a say, or `None` for all.
    """
    new = [
        author
        for author in authors
        for environment in (("",) if environments is None else environments)
        if builds.note_author(transaction.db, release, author, environment)
    ]
    if not new:
        return
    for review in awaiting_approval(transaction, service=release.service, version=release.version):
        counted = review.judgement.approvals if review.judgement else ()
        if environments is not None and review.request.environment not in environments:
            continue
        people = (identities.by_name(transaction.db, release.tenant, a.approver) for a in counted)
        if any(author_among((one.name, *one.other_names), new) for one in people if one):
            move(transaction, review, "received", "One of its approvers is now among its authors.")


def _stamped(transaction: Transaction, review: StoredReview) -> StoredReview:
    now = transaction.gate.clock().strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    return msgspec.structs.replace(review, updated=now)


def _announce(transaction: Transaction, review: StoredReview, delay: float) -> StoredReview:
    if review.state == "received":
        for enqueue in transaction.gate.on_due:
            enqueue(transaction.db, review.id, delay)
    transaction.moved.append(review.id)
    return review


def log_state(transaction: Transaction, review: StoredReview, by: Actor | None) -> None:
    """Log the state that a review is now in, as done by `by` or else by the caller."""
    judged = review.judgement if review.state not in RUNNING else None
    transaction.log(
        events.ReviewMoved(
            review=review.id,
            service=review.request.service,
            version=review.request.version,
            environment=review.request.environment,
            exceptions=" ".join(request.rule for request in review.request.exceptions),
            digest=judged.digest if judged else "",
            verdict_sha256=judged.verdict_sha256 if judged else "",
            state=review.state,
        ),
        by,
    )

"""A person's decision on exactly what they saw, and its withdrawal."""

from shipseal.errors import DeniedError, InputError, NotFoundError, RefusedError
from shipseal.gate import events
from shipseal.gate.reviews import approvers, lifecycle, outcome, queries
from shipseal.gate.reviews.inputs import load_inputs, load_signed
from shipseal.gate.reviews.readiness import Obstacle, inputs_for, release_of
from shipseal.gate.transaction import Gate, Transaction
from shipseal.messages.api import Decision, Withdrawal
from shipseal.model.comments import check_words
from shipseal.model.facts import Facts
from shipseal.model.identity import Caller
from shipseal.model.records import Approval
from shipseal.model.review import RUNNING
from shipseal.policy.evaluate import EVALUATOR
from shipseal.store import blobs, decisions, seals
from shipseal.store.database import DbConnection
from shipseal.store.decisions import StoredDecision
from shipseal.store.reviews import Evaluation, StoredReview


class StaleError(RefusedError):
    """What the approver saw is not what would be sealed."""

    code = "stale_review"

    def __init__(self, why: str) -> None:
        super().__init__(
            f"nothing was decided: {why}", remedy="Look at the review again, then decide."
        )


def decide(gate: Gate, caller: Caller, review_id: str, decision: Decision) -> StoredReview:
    """Approve or reject a review. The last approval seals the release in the same transaction.

    The same decision sent twice is one decision. Raises StaleError if the review has moved on.
    """
    caller.require(("approve",), None, None)
    check_words("comment", decision.comment, not_secret=decision.not_secret)
    with lifecycle.locked(gate, review_id, caller) as (transaction, review):
        _check_approver(transaction, caller, review, decision)
        if _is_repeat(transaction, caller, review, decision):
            return review
        seen = review.judgement
        if seen is None or review.state not in ("needs_approval", *RUNNING):
            now = queries.summary(transaction.db, review)
            raise StaleError(f"the review is {now.label.replace('_', ' ')}. {now.message}")
        try:
            judged = reevaluate(transaction, review, seen)
        except StaleError as error:
            stale = error
            if review.state == "needs_approval":
                # Nothing queued it, as after a key's revocation. It would be stale for good.
                lifecycle.move(
                    transaction, review, "received", "What it was judged on has changed."
                )
        else:
            if (digest := judged.evaluation.digest) != decision.digest:
                stale = _other_digest(judged.evaluation)
                if digest != seen.digest:
                    # Such as a waiver that ran out overnight: no transaction saw it change.
                    outcome.settle(transaction, review, judged)
            elif judged.verdict.outcome != "pass" or not judged.verdict.approvals.required:
                stale = StaleError("this review is not one that an approval would seal")
            else:
                _keep(transaction, caller, review, decision, judged.evaluation)
                given = approvers.on_version(transaction.db, review)
                review = outcome.settle(transaction, review, judged._replace(decisions=given))
                _share(transaction, review, decision)
                return review
    # Raised after the commit, so that the review's new state is kept.
    raise stale


def _other_digest(evaluation: Evaluation) -> StaleError:
    why = f"the review's digest is {evaluation.digest}, not the one that was given"
    if evaluation.rejections:
        why += ". This version was rejected, and a decision needs that in view"
    return StaleError(why)


def withdraw(gate: Gate, caller: Caller, review_id: str, asked: Withdrawal) -> StoredReview:
    """Take back one of the caller's decisions on a review's version, in its environment.

    The version's waiting reviews are settled again, and ended ones stay as they are. Raises
    RefusedError for an approval that a standing seal holds.
    """
    caller.require(("approve",), None, None)
    with lifecycle.locked(gate, review_id, caller) as (transaction, review):
        _check_person(caller, review)
        given = approvers.on_version(transaction.db, review)
        own = [each for each in given if each.identity == caller.identity.id]
        chosen = _chosen(own, review, asked.number)
        if chosen.withdrawn:
            return review
        if _is_sealed(transaction.db, review, chosen):
            raise RefusedError(
                f"that approval sealed {review.release}, so it cannot be withdrawn",
                remedy=f"An admin can run `shipseal revoke {review.release} --env "
                f"{review.request.environment}`.",
                code="approval_sealed",
            )
        for each in own:
            if not each.withdrawn and _subject(each) == _subject(chosen):
                decisions.withdraw(transaction.db, each, transaction.time)
        decision, digest = _subject(chosen)
        transaction.log(events.ApprovalWithdrawn(*_named(review), digest, decision))
        for waiting in _waiting(transaction, review):
            # Settling one may seal the release, and so move the others.
            other = lifecycle.load(transaction.db, waiting.id)
            if other.state != "needs_approval" or other.judgement is None:
                continue
            try:
                judged = reevaluate(transaction, other, other.judgement)
            except StaleError:
                lifecycle.move(
                    transaction, other, "received", f"{transaction.actor} withdrew a decision."
                )
            else:
                outcome.settle(transaction, other, judged)
        return lifecycle.load(transaction.db, review.id)


def withdrawable(db: DbConnection, caller: Caller, review: StoredReview) -> list[int]:
    """Number the decisions on a review's version that the caller may withdraw."""
    if not approvers.holds_role(caller.identity, review):
        return []
    return [
        each.number
        for each in approvers.on_version(db, review)
        if each.identity == caller.identity.id
        and not (each.withdrawn or _is_sealed(db, review, each))
    ]


def _is_sealed(db: DbConnection, review: StoredReview, given: StoredDecision) -> bool:
    """Tell whether the version's standing seal rests on this approval."""
    sealed = seals.find(db, release_of(review), review.request.environment)
    if sealed is None or not sealed.review or seals.is_withdrawn(db, sealed):
        return False
    judged = lifecycle.load(db, sealed.review).judgement
    held = {(a.approver, a.decision, a.digest) for a in judged.approvals} if judged else set()
    return (given.approval.approver, *_subject(given)) in held


def _subject(given: StoredDecision) -> tuple[str, str]:
    return given.approval.decision, given.approval.digest


def _chosen(own: list[StoredDecision], review: StoredReview, number: int) -> StoredDecision:
    found = [each for each in own if (each.number == number if number else not each.withdrawn)]
    where = f"{review.release} in {review.request.environment}"
    if not found:
        raise NotFoundError(
            f"you have no decision {f'{number} ' if number else ''}to withdraw on {where}",
            remedy=f"`shipseal show {review.id}` lists who decided what.",
        )
    if len(set(map(_subject, found))) > 1:
        listed = ", ".join(f"{e.number} ({e.approval.decision}, {e.approval.time})" for e in found)
        raise InputError(
            f"you have several decisions on {where}: {listed}",
            remedy="Name one with --number.",
        )
    return found[0]


def _is_repeat(
    transaction: Transaction, caller: Caller, review: StoredReview, decision: Decision
) -> bool:
    """Tell whether the review already counts this very decision, as after a double click."""
    if review.judgement is None or review.state not in ("needs_approval", "sealed", "refused"):
        return False
    sent = (decision.decision, decision.digest, decision.comment)
    return any(
        (each.identity, each.review, each.withdrawn) == (caller.identity.id, review.id, "")
        and (*_subject(each), each.approval.comment) == sent
        and each.approval in review.judgement.approvals
        for each in approvers.on_version(transaction.db, review)
    )


def _check_person(caller: Caller, review: StoredReview) -> None:
    caller.require(("approve",), review.request.service, review.request.environment)
    if caller.actor.acts_for or not approvers.holds_role(caller.identity, review):
        raise DeniedError("only a person, acting for nobody else, can approve or reject")


def _check_approver(
    transaction: Transaction, caller: Caller, review: StoredReview, decision: Decision
) -> None:
    _check_person(caller, review)
    if decision.decision == "reject" and not decision.comment.strip():
        raise InputError(
            "a rejection needs a reason",
            remedy="Say why in the comment (--comment). Later approvers of this version see it.",
        )
    if decision.decision == "reject":
        return
    bars = {identity.id: bar for identity, bar in approvers.role_holders(transaction.db, review)}
    if bar := bars.get(caller.identity.id, "no longer holds the role"):
        raise DeniedError(
            f"{caller.actor} {bar}, so cannot approve {review.release}",
            remedy="Ask another approver.",
            code="own_release",
        )


def reevaluate(transaction: Transaction, review: StoredReview, seen: Evaluation) -> outcome.Judged:
    """Evaluate the review from its stored facts.

    Raises StaleError if its inputs have changed since the evaluation that the approver saw.
    """
    if seen.evaluator != EVALUATOR:
        raise StaleError("its reports are being read again, since shipseal was upgraded")
    found = inputs_for(transaction.db, review)
    if isinstance(found, Obstacle):
        raise StaleError(found.message)
    # An effective policy is stored only once it is used.
    blobs.put(transaction.db, found.policy.content)
    if changed := approvers.what_changed(
        transaction.db, review.request.service, seen.inputs.content(()), found.digests.content(())
    ):
        raise StaleError(changed)
    # The evidence is the same, so the facts are too, and the tools need not be asked.
    facts = blobs.load(transaction.db, seen.facts_sha256, Facts)
    loaded = load_signed(transaction.db, load_inputs(transaction.db, found), facts)
    return outcome.judge(transaction, review, found, loaded, facts)


def _keep(
    transaction: Transaction,
    caller: Caller,
    review: StoredReview,
    decision: Decision,
    judged: Evaluation,
) -> None:
    name = caller.identity.name
    decisions.keep(
        transaction.db,
        release_of(review),
        review.request.environment,
        Approval(name, decision.decision, decision.digest, transaction.time, decision.comment),
        identity=caller.identity.id,
        review=review.id,
        content=approvers.content_of(judged),
    )
    event = events.ApprovalGiven if decision.decision == "approve" else events.ApprovalRefused
    transaction.log(event(*_named(review), decision.digest))


def _named(review: StoredReview) -> tuple[str, str, str, str]:
    return review.request.service, review.request.version, review.request.environment, review.id


def _waiting(transaction: Transaction, review: StoredReview) -> list[StoredReview]:
    """List the reviews of the same version and environment that wait for approval, oldest first."""
    asked = review.request
    scope = {"service": asked.service, "version": asked.version, "environment": asked.environment}
    found = lifecycle.awaiting_approval(transaction, **scope)
    return sorted(found, key=lambda each: each.updated)


def _share(transaction: Transaction, decided: StoredReview, decision: Decision) -> None:
    """An approval reaches the reviews that wait with its digest, and a rejection all that wait."""
    for other in _waiting(transaction, decided):
        same = other.judgement is not None and other.judgement.digest == decision.digest
        if other.id != decided.id and (same or decision.decision == "reject"):
            lifecycle.move(
                transaction, other, "received", f"{transaction.actor} decided on this version."
            )

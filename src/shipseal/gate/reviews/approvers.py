"""Whose decisions count, and what became of the others."""

from collections.abc import Sequence
from typing import Literal

import msgspec

from shipseal.gate.reviews.readiness import release_of
from shipseal.model.duties import Approver, author_among, describe_seats, empty_seats
from shipseal.model.identity import Caller, Identity
from shipseal.model.items import some
from shipseal.model.records import Approval, PastDecision
from shipseal.model.review import ENDED
from shipseal.model.verdict import ApprovalNeed
from shipseal.policy.diff import changed_settings
from shipseal.store import blobs, builds, decisions, identities
from shipseal.store.database import DbConnection
from shipseal.store.decisions import Content, StoredDecision
from shipseal.store.reviews import Evaluation, StoredReview

_Status = Literal["counts", "lapsed", "stands", "withdrawn", "later"]


def holds_role(identity: Identity, review: StoredReview) -> bool:
    """Tell whether an identity is a person who may approve in the review's scope."""
    scope = (review.request.service, review.request.environment)
    return identity.kind == "person" and Caller((identity,)).may(("approve",), *scope)


def role_holders(db: DbConnection, review: StoredReview) -> list[tuple[Identity, str]]:
    """List the people who hold the role now, each with what bars them from this release, if any."""
    involved = builds.contributor_names(db, release_of(review))
    authors = builds.authors(db, release_of(review), review.request.environment)

    def bar(identity: Identity) -> str:
        if identity.name in involved:
            return "recorded or submitted it"
        author = author_among((identity.name, *identity.other_names), authors)
        return author.deed if author else ""

    everyone = identities.of_tenant(db, review.tenant)
    return [(identity, bar(identity)) for identity in everyone if holds_role(identity, review)]


def eligible(db: DbConnection, review: StoredReview) -> list[Identity]:
    """List the people who hold the role now, and did not write, record or submit the release."""
    return [identity for identity, bar in role_holders(db, review) if not bar]


def profiles(
    db: DbConnection, review: StoredReview, approvals: Sequence[Approval]
) -> tuple[Approver, ...]:
    """Give the groups and other names of those who gave these approvals, where they have any."""
    names = sorted({each.approver for each in approvals if each.decision == "approve"})
    people = filter(None, (identities.by_name(db, review.tenant, name) for name in names))
    return tuple(
        Approver(i.name, i.groups, i.other_names) for i in people if i.groups or i.other_names
    )


def shortfall(people: Sequence[Identity], need: ApprovalNeed) -> str:
    """Say why the approvals of all these people would not be enough, or nothing if they would."""
    if not people:
        return "Nobody can approve it."
    if len(people) < need.required:
        return f"It needs {need.required} approvals, and only {len(people)} can be given."
    if missing := empty_seats(need.groups or {}, (person.groups for person in people)):
        return f"Nobody can give these approvals: {describe_seats(missing)}."
    return ""


def on_version(db: DbConnection, review: StoredReview) -> list[StoredDecision]:
    """List every decision on the review's version in its environment, oldest first."""
    return decisions.of_release(db, release_of(review), review.request.environment)


def content_of(evaluation: Evaluation) -> Content:
    """Give what a decision on this evaluation is about."""
    return evaluation.inputs.content(evaluation.excepted or ())


def counted(
    db: DbConnection, review: StoredReview, evaluation: Evaluation, given: Sequence[StoredDecision]
) -> tuple[Approval, ...]:
    """Pick the rejections of this content, and an approval of this digest by each who is eligible.

    Nothing that was withdrawn counts. A rejection counts whatever has become of its approver.
    """
    unheard = {identity.id for identity in eligible(db, review)} if given else set()
    found = []
    for each in given:
        if each.stands and each.content == content_of(evaluation):
            found.append(each.approval)
        elif each.is_rejection or each.withdrawn:
            continue
        elif each.approval.digest == evaluation.digest and each.identity in unheard:
            unheard.discard(each.identity)
            found.append(each.approval)
    return tuple(found)


def history(
    db: DbConnection,
    review: StoredReview,
    evaluation: Evaluation | None,
    given: Sequence[StoredDecision],
) -> tuple[PastDecision, ...]:
    """Say how each decision on the version bears on a review with this evaluation."""
    # By identity, since someone who was removed and added again has the same name.
    held = evaluation.approvals if evaluation else ()
    heard = {
        (e.identity, e.approval.decision, e.approval.digest) for e in given if e.approval in held
    }

    def bearing(one: StoredDecision) -> tuple[_Status, str]:
        if one.withdrawn:
            return "withdrawn", f"It was withdrawn at {one.withdrawn}."
        if _is_later(review, one):
            return "later", "It was given after this review had ended."
        if one.is_rejection:
            changed = _changes_since(db, review, one, evaluation)
            since = f" Since then, {changed}." if changed else ""
            return "stands", f"It has not been withdrawn.{since}"
        if (one.identity, one.approval.decision, one.approval.digest) in heard:
            return "counts", ""
        return "lapsed", f"It lapsed: {_why_lapsed(db, review, one, evaluation)}."

    return tuple(_described(each, *bearing(each)) for each in given)


def what_changed(db: DbConnection, service: str, old: Content, new: Content, when: str = "") -> str:
    """Say what differs, such as "the policy changed (approvals.required: 2 → 1)", or nothing."""
    names = ("manifest", "evidence", "policy", "baseline", "exceptions")
    fields = zip(names, Content.__struct_fields__, strict=True)
    changed = [name for name, field in fields if getattr(old, field) != getattr(new, field)]
    text = f"the {' and the '.join(changed)} changed {when}".rstrip() if changed else ""
    if "policy" in changed:
        before, after = (blobs.get(db, each.policy_sha256) for each in (old, new))
        settings = changed_settings(before, after, service)
        text += f" ({some(settings, 3) or 'no setting of the policy differs'})"
    return text


def _described(given: StoredDecision, status: _Status, note: str) -> PastDecision:
    fields = msgspec.structs.asdict(given.approval)
    return PastDecision(
        **fields, number=given.number, review=given.review, status=status, note=note
    )


def _is_later(review: StoredReview, given: StoredDecision) -> bool:
    if review.state not in ENDED or given.review == review.id:
        return False
    if review.judgement and review.judgement.decided is not None:
        return given.number > review.judgement.decided
    return given.approval.time[:19] > review.updated[:19]


def _changes_since(
    db: DbConnection, review: StoredReview, given: StoredDecision, evaluation: Evaluation | None
) -> str:
    if evaluation is None or given.content is None or given.approval.digest == evaluation.digest:
        return ""
    return what_changed(db, review.request.service, given.content, content_of(evaluation))


def _why_lapsed(
    db: DbConnection, review: StoredReview, given: StoredDecision, evaluation: Evaluation | None
) -> str:
    if evaluation is None:
        return "it was given in another review"
    if given.approval.digest == evaluation.digest:
        return f"{given.approval.approver} may no longer approve this release"
    if changed := _changes_since(db, review, given, evaluation):
        return changed
    if any(number > given.number for number in evaluation.rejections):
        return "the version was rejected after it"
    return "the rules' results changed" if given.content else "what it approved has changed"

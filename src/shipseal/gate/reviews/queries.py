"""Reading reviews and releases, within what the caller may see."""

from typing import Any

import msgspec

from shipseal.errors import InputError, NotFoundError, RefusedError
from shipseal.gate.access.visibility import sees_build
from shipseal.gate.releases.sealing import as_release, still_stands
from shipseal.gate.reviews import approvers, lifecycle
from shipseal.gate.reviews.readiness import release_of
from shipseal.limits import LIMITS
from shipseal.messages.api import Release, ReviewPage, ReviewQuery
from shipseal.model.duties import Barred
from shipseal.model.identity import AUDIT, SEE, Caller
from shipseal.model.names import check_name, check_version
from shipseal.model.review import Review, ReviewSummary, state_of
from shipseal.model.verdict import Verdict
from shipseal.policy.diff import changed_settings
from shipseal.store import blobs, builds, review_lists, seals
from shipseal.store.builds import ReleaseKey
from shipseal.store.database import DbConnection
from shipseal.store.reviews import Evaluation, StoredReview
from shipseal.store.seals import SealedRelease


def summary(db: DbConnection, review: StoredReview) -> ReviewSummary:
    """Describe a review for a list. A sealed one takes its state from its seal's standing."""
    judged = review.judgement
    return ReviewSummary(
        id=review.id,
        service=review.request.service,
        version=review.request.version,
        environment=review.request.environment,
        submitter=review.submitter,
        created=review.created,
        updated=review.updated,
        digest=judged.digest if judged else "",
        manifest_sha256=judged.inputs.manifest_sha256 if judged else "",
        rejected_by=review.rejected_by,
        excepted=review.excepted,
        **_standing_fields(db, review),
    )


def view(db: DbConnection, review: StoredReview) -> Review:
    """Describe a review in full. The caller's right to see it must already be checked."""
    brief, judged = summary(db, review), review.judgement
    fields = msgspec.structs.asdict(brief)
    given = approvers.on_version(db, review)
    decisions = approvers.history(db, review, judged, given)
    if judged is None:
        return Review(**fields, decisions=decisions)
    approvals = judged.approvals
    if brief.repeats:
        # The seal's approvers approved the review that made it, and not this one.
        first = lifecycle.load(db, brief.repeats).judgement
        theirs = first.approvals if first else ()
        approvals = tuple(each for each in approvals if each not in theirs)
        sealed = {each.number for each in given if each.approval in theirs}
        decisions = tuple(each for each in decisions if each.number not in sealed)
    verdict = blobs.load(db, judged.verdict_sha256, Verdict)
    return Review(
        **fields,
        **_baseline_fields(db, review, judged),
        **_people_fields(db, review, judged, verdict),
        verdict=verdict,
        build=judged.build,
        policy_sha256=judged.inputs.policy_sha256,
        baseline=judged.baseline,
        reports=judged.reports,
        recordings=judged.recordings,
        approvals=approvals,
        approved_by=judged.approvers,
        links=judged.links,
        seal_sha256=review.seal_sha256,
        decisions=decisions,
        overview=judged.overview,
    )


def listing(db: DbConnection, caller: Caller, query: ReviewQuery) -> ReviewPage:
    """List a page of reviews as callers see them. An empty one says if a filter is unknown."""
    found, cursor = page(db, caller, query)
    note = "" if found else why_empty(db, caller, query)
    return ReviewPage(tuple(summary(db, review) for review in found), cursor, note)


def page(db: DbConnection, caller: Caller, query: ReviewQuery) -> tuple[list[StoredReview], str]:
    """List the matching reviews that changed last, and give the cursor of the next page."""
    if not 1 <= query.limit <= LIMITS.page_size:
        raise InputError(f"a page holds 1 to {LIMITS.page_size} reviews, not {query.limit}")
    caller.require(SEE, None, None)
    return review_lists.page(db, caller, query)


def count(db: DbConnection, caller: Caller, query: ReviewQuery) -> int:
    """Count the matching reviews that the caller may see."""
    caller.require(SEE, None, None)
    return review_lists.count(db, caller, query)


def review_of_release(
    db: DbConnection, caller: Caller, service: str, version: str, environment: str
) -> StoredReview:
    """Return the review that sealed a release, or else its review that changed last."""
    release = ReleaseKey(caller.tenant, check_name("service", service), check_version(version))
    caller.require(SEE, service, check_name("environment", environment))
    sealed = seals.find(db, release, environment)
    if sealed and sealed.review:
        return lifecycle.load(db, sealed.review)
    query = ReviewQuery(service=service, version=version, environment=environment, limit=1)
    for review in page(db, caller, query)[0]:
        return review
    raise NotFoundError(f"{service}@{version} has no review in {environment}")


def seal_of(db: DbConnection, caller: Caller, review_id: str) -> bytes:
    """Return a review's seal. Raises RefusedError for one that no longer verifies."""
    review = lifecycle.visible(db, caller, review_id)
    now = summary(db, review)
    if not review.seal_sha256:
        state = now.label.replace("_", " ")
        raise NotFoundError(f"review {review_id} has no seal: its state is {state!r}")
    if now.revoked:
        dead = review.release if now.state == "revoked" else f"the key that sealed {review.release}"
        raise RefusedError(
            f"{dead} was revoked, so its seal is not handed out",
            remedy=now.message,
            code="release_revoked" if now.state == "revoked" else "key_revoked",
        )
    return blobs.get(db, review.seal_sha256)


def report_of(db: DbConnection, caller: Caller, review_id: str, sha256: str) -> bytes:
    """Return one of a review's reports by its digest, to a caller who may audit it."""
    review = lifecycle.visible(db, caller, review_id)
    caller.require(AUDIT, review.request.service, review.request.environment)
    if not review.judgement or all(r.sha256 != sha256 for r in review.judgement.reports):
        raise NotFoundError(f"review {review_id} has no such report")
    return blobs.get(db, sha256)


def releases(db: DbConnection, caller: Caller, service: str = "") -> list[Release]:
    """List the latest sealed releases, then the latest recorded ones that are sealed nowhere."""
    caller.require(SEE, check_name("service", service) if service else None, None)
    latest = seals.newest(db, caller, service, LIMITS.page_size)
    found = [as_release(db, sealed) for sealed in latest]
    listed = {(release.service, release.version) for release in found}
    for build, time in builds.newest(db, caller, service, LIMITS.page_size):
        if (build.service, build.version) not in listed and sees_build(db, caller, build):
            listed.add((build.service, build.version))
            found.append(
                Release(
                    service=build.service,
                    version=build.version,
                    manifest_sha256=build.manifest_sha256,
                    time=time,
                )
            )
    if service and not found:
        raise NotFoundError(
            f"nothing that you may see is recorded for the service {service!r}",
            remedy="Check its spelling, or leave it out to list every service's releases.",
        )
    return found


def why_empty(db: DbConnection, caller: Caller, query: ReviewQuery) -> str:
    """Say which name in a query belongs to no review that the caller may see, if one does not."""
    for name in ("service", "environment", "version", "context"):
        value = getattr(query, name)
        if value and not review_lists.any_with(db, caller, name, value):
            return f"No review that you may see has the {name} {value[:140]!r}."
    return ""


def _seal_of(db: DbConnection, review: StoredReview) -> SealedRelease | None:
    """Find the seal that a sealed review's release has now. It may have replaced the review's."""
    if not review.seal_sha256:
        return None
    return seals.find(db, release_of(review), review.request.environment)


def _standing_fields(db: DbConnection, review: StoredReview) -> dict[str, Any]:
    """Give the members of a summary that follow from what has become of the release's seal."""
    message, stands, _ = review.message.partition(" The seal of ")
    if stands:
        sealed = seals.find(db, release_of(review), review.request.environment)
        if sealed and review.message.endswith(still_stands(sealed)):
            message = message if seals.is_withdrawn(db, sealed) else review.message
    fields: dict[str, Any] = {"state": review.state, "message": message}
    if (sealed := _seal_of(db, review)) is None:
        return fields
    standing = seals.standing(db, sealed)
    if sealed.seal_sha256 != review.seal_sha256:
        fields["replaced_by"] = sealed.review
        standing = "revoked" if sealed.revocation else "key_revoked"
    elif sealed.review != review.id:
        fields["repeats"] = sealed.review
    if sealed.revocation:
        revocation = sealed.revocation
        message = f"Its seal was revoked at {revocation.time}. {revocation.reason}".rstrip()
    elif "replaced_by" in fields:
        message = f"Its key was revoked, and a seal of {sealed.time} replaced this one."
    elif standing == "key_revoked":
        message = (
            "The key that sealed it was revoked, so its seal no longer verifies. For a new one, "
            f"run `shipseal review {review.release} --env {sealed.environment} --recorded`."
        )
    return fields | {
        "state": state_of(standing),
        "message": message,
        "revoked": standing != "standing",
    }


def _people_fields(
    db: DbConnection, review: StoredReview, judged: Evaluation, verdict: Verdict
) -> dict[str, Any]:
    """Give a review's authors and, while it waits for approval, who can give that and who not."""
    if review.state != "needs_approval":
        return {"authors": judged.authors}
    holders = approvers.role_holders(db, review)
    free = [identity for identity, bar in holders if not bar]
    heard = {decision.approver for decision in judged.approvals}
    return {
        "authors": builds.authors(db, release_of(review), review.request.environment),
        "approvers": tuple(identity.name for identity in free if identity.name not in heard),
        "barred": tuple(Barred(identity.name, bar) for identity, bar in holders if bar),
        "shortfall": approvers.shortfall(free, verdict.approvals),
    }


def _baseline_fields(db: DbConnection, review: StoredReview, judged: Evaluation) -> dict[str, Any]:
    release = release_of(review)._replace(version=judged.baseline)
    baseline = seals.find(db, release, review.request.environment) if judged.baseline else None
    if baseline is None:
        return {}
    then = lifecycle.load(db, baseline.review).judgement if baseline.review else None
    changes: tuple[str, ...] = ()
    if then and then.inputs.policy_sha256 != judged.inputs.policy_sha256:
        old, new = (blobs.get(db, each.inputs.policy_sha256) for each in (then, judged))
        changes = changed_settings(old, new, release.service)
    return {"baseline_standing": seals.standing(db, baseline), "policy_changes": changes}

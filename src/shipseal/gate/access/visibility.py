"""Which environments, services and recorded builds exist, as far as one caller may know.

What a caller may not see gets the same answer as what does not exist.
"""

from shipseal.errors import NotFoundError
from shipseal.model.identity import SEE, Caller
from shipseal.model.items import some
from shipseal.model.names import check_name, check_version
from shipseal.model.review import RUNNING
from shipseal.model.snapshot import Snapshot
from shipseal.store import builds, known, reviews
from shipseal.store.builds import ReleaseKey
from shipseal.store.database import DbConnection
from shipseal.store.reviews import StoredReview


def require_environment(db: DbConnection, caller: Caller, environment: str) -> None:
    """Raise NotFoundError unless the environment has a policy or a seal that the caller may see."""
    check_name("environment", environment)
    names: set[str] = set()
    for service, name in known.scopes(db, caller.tenant):
        if name not in names and caller.may(SEE, service or None, name):
            if name == environment:
                return
            names.add(name)
    raise NotFoundError(
        f"there is no environment {environment!r}",
        remedy=f"Name one of these: {some(sorted(names), 20)}."
        if names
        else "An admin sets one up with `shipseal policy set FILE --env NAME`.",
    )


def require_service(db: DbConnection, caller: Caller, service: str) -> None:
    """Raise NotFoundError unless the service has a seal, review or build that the caller sees."""
    check_name("service", service)
    if caller.may(SEE, service, "") and known.has_build(db, caller.tenant, service):
        return
    if not any(
        caller.may(SEE, service, name) for name in known.environments_of(db, caller.tenant, service)
    ):
        raise NotFoundError(
            f"there is no service {service!r}", remedy="`shipseal list` shows what was reviewed."
        )


def latest_build(
    db: DbConnection, caller: Caller, service: str, version: str, environment: str = ""
) -> Snapshot:
    """Return the latest build that the caller may see, and that counts in the environment if given.

    Raises NotFoundError if there is none.
    """
    release = ReleaseKey(caller.tenant, check_name("service", service), check_version(version))
    caller.require(SEE, service, environment or None)
    for _, build in builds.newest_first(db, release):
        if (not environment or build.counts_in(environment)) and sees_build(db, caller, build):
            return build
    raise NotFoundError(f"nothing is recorded for {service}@{version}")


def sees_build(db: DbConnection, caller: Caller, build: Snapshot) -> bool:
    """Tell whether a caller may see a recorded build, which has no environment of its own.

    Somebody who is limited to some environments sees a build that was recorded for those alone,
    or is reviewed in one. Until a release's first review, so does whoever may ask for that.
    """
    if caller.may(SEE, build.service, ""):
        return True
    limits = [set(part.environments) for part in build.parts if part.environments is not None]
    if limits:
        seen = {caller.may(SEE, build.service, name) for name in set.intersection(*limits)}
        if seen != {True, False}:
            return True in seen
    its_reviews = reviews.of_release(db, ReleaseKey(caller.tenant, build.service, build.version))
    if not its_reviews:
        return caller.may(("review",), build.service, None)
    return any(
        caller.may(SEE, build.service, review.request.environment) and is_about(review, build)
        for review in its_reviews
    )


def is_about(review: StoredReview, build: Snapshot) -> bool:
    """Tell whether a review judged this build of its release, or is about to."""
    if review.state in (*RUNNING, "needs_evidence", "needs_approval"):
        return True
    judged = review.judgement
    return judged is not None and (
        judged.inputs.manifest_sha256,
        judged.inputs.evidence_sha256,
    ) == (
        build.manifest_sha256,
        build.evidence_sha256,
    )

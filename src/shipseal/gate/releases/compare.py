"""What differs between two stored manifests."""

from functools import lru_cache, partial
from typing import NamedTuple

from shipseal.gate.access import visibility
from shipseal.gate.reviews.readiness import release_of
from shipseal.messages.compare import NextBaseline, StoredRelease
from shipseal.model import verdict
from shipseal.model.artifacts import Differences, compare_artifacts
from shipseal.model.facts import Facts
from shipseal.model.identity import SEE, Caller
from shipseal.model.manifest import Manifest
from shipseal.model.names import DEFAULT_ENVIRONMENT, check_name, check_version
from shipseal.packages.changes import Changes, diff
from shipseal.store import blobs, reviews, seals
from shipseal.store.builds import ReleaseKey
from shipseal.store.database import Database, DbConnection
from shipseal.store.reviews import StoredReview
from shipseal.store.seals import SealedRelease

#: Above every release, and shaped like a commit id for the services that are versioned by those.
_AFTER_ALL = "9" * 18


class Comparison(NamedTuple):
    """What changed in components and artifacts from one manifest to another."""

    changes: Changes
    artifact_changes: Differences
    #: How many the newer manifest has.
    components: int
    artifacts: int
    #: What the newer manifest left out on purpose.
    exclude: tuple[str, ...]
    omit_dev: bool


def baseline_of(db: DbConnection, review: StoredReview) -> SealedRelease | None:
    """Return the sealed release that a review was judged against, if any."""
    if not review.judgement or not review.judgement.baseline:
        return None
    release = release_of(review)._replace(version=review.judgement.baseline)
    return seals.find(db, release, review.request.environment)


def next_baseline(
    db: DbConnection, caller: Caller, service: str, version: str, environment: str
) -> NextBaseline:
    """Return what a review of this version would be compared with, or one of any later version."""
    caller.require(SEE, check_name("service", service), check_name("environment", environment))
    release = ReleaseKey(caller.tenant, service, check_version(version or _AFTER_ALL))
    sealed = seals.baseline(db, release, environment)
    if sealed is None:
        return NextBaseline(None)
    return NextBaseline(
        verdict.baseline_of(
            blobs.load(db, sealed.manifest_sha256, Manifest),
            blobs.load(db, sealed.facts_sha256, Facts),
            blobs.load(db, sealed.verdict_sha256, verdict.Verdict),
        )
    )


def stored_release(
    db: DbConnection, caller: Caller, service: str, version: str, environment: str
) -> StoredRelease:
    """Find a release as it was sealed, or else as it was last recorded, and say which it is.

    Raises NotFoundError if the environment is unknown, or if the caller may see neither.
    """
    release = ReleaseKey(caller.tenant, check_name("service", service), check_version(version))
    caller.require(SEE, service, check_name("environment", environment))
    name = f"{service}@{version}"
    described = partial(StoredRelease, service=service, version=version, environment=environment)
    if sealed := seals.find(db, release, environment):
        standing = seals.standing(db, sealed)
        warning = {
            "standing": "",
            "revoked": f"{name} was revoked in {environment}.",
            "key_revoked": f"{name} was sealed for {environment} with a key that is now revoked.",
        }[standing]
        return described(manifest_sha256=sealed.manifest_sha256, standing=standing, warning=warning)
    # Builds can be recorded, and compared, before any policy is set.
    if environment != DEFAULT_ENVIRONMENT:
        visibility.require_environment(db, caller, environment)
    build = visibility.latest_build(db, caller, service, version, environment)
    states = (
        review.state.replace("_", " ")
        for review in reviews.of_release(db, release)
        if review.request.environment == environment and visibility.is_about(review, build)
    )
    warning = (
        f"{name} is not sealed in {environment}. This is its last recorded build "
        f"(review there: {next(states, 'none')})."
    )
    return described(manifest_sha256=build.manifest_sha256, standing="unsealed", warning=warning)


def manifest_of_release(
    db: DbConnection, caller: Caller, service: str, version: str, environment: str
) -> bytes:
    """Return the manifest that `stored_release` names."""
    return blobs.get(db, stored_release(db, caller, service, version, environment).manifest_sha256)


@lru_cache(maxsize=16)
def compare(database: Database, old_sha256: str, new_sha256: str) -> Comparison:
    """Compare two manifests that the caller may see. With no older one, it lists no change."""
    new = database.query(blobs.load, new_sha256, Manifest)
    changes, artifacts = Changes(), Differences()
    if old_sha256:
        old = database.query(blobs.load, old_sha256, Manifest)
        changes = diff(old.components, new.components)
        artifacts = compare_artifacts(old.artifacts, new.artifacts)
    counts = len(new.components), len(new.artifacts)
    return Comparison(changes, artifacts, *counts, new.exclude, new.omit_dev)

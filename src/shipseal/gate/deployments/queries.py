"""What runs at a moment, and the timeline of its changes, within the caller's scope."""

import datetime
from collections import defaultdict
from collections.abc import Iterable

from shipseal.errors import NotFoundError, RefusedError
from shipseal.gate.access import visibility
from shipseal.messages.decode import parse_time
from shipseal.messages.deployments import (
    Cluster,
    Running,
    RunningQuery,
    RunningRelease,
    UnsealedImage,
)
from shipseal.model.deployments import Deployment, Run
from shipseal.model.identity import SEE, Caller
from shipseal.model.records import timestamp
from shipseal.store import deployments, log, seals
from shipseal.store.builds import ReleaseKey
from shipseal.store.database import DbConnection
from shipseal.store.seals import SealedRelease
from shipseal.store.search import Scope


def running(
    db: DbConnection, caller: Caller, query: RunningQuery, now: datetime.datetime
) -> Running:
    """List the releases, and the images with no seal, that ran at a moment or that run now.

    Raises NotFoundError if the caller knows no such service or environment.
    """
    caller.require(SEE, None, None)
    at = _moment(query.at) if query.at else ""
    at = at if at < timestamp(now) else ""
    scope = Scope(caller, query.service, query.environment)
    runs = deployments.runs_at(db, scope, at)
    clusters = [
        Cluster(
            environment=report.environment,
            name=report.cluster,
            # Of the pod lists that changed nothing, only the last one's time is kept.
            last_seen=report.time if at and last_seen > at else last_seen,
            ignored_images=report.ignored_images,
            ignored_namespaces=report.ignored_namespaces,
        )
        for report, last_seen in deployments.clusters_at(db, caller.tenant, at)
        if query.environment in ("", report.environment)
        and caller.may(SEE, query.service or None, report.environment)
    ]
    try:
        if query.service:
            visibility.require_service(db, caller, query.service)
        if query.environment and not clusters:
            visibility.require_environment(db, caller, query.environment)
    except NotFoundError:
        # A name that a refused deployment had is in the timeline, and nothing runs under it.
        if not deployments.newest(db, scope, None, 1):
            raise
    return Running(
        at=at or timestamp(now),
        running=as_releases(db, runs),
        unsealed=tuple(
            UnsealedImage(
                image=run.image,
                environment=run.environment,
                cluster=run.cluster,
                since=run.began,
                cause="not_sealed" if "@" in run.image else "no_digest",
            )
            for run in sorted(runs, key=lambda run: run.key)
            if run.image
        ),
        clusters=tuple(clusters),
        all_services=not query.service
        and all(caller.may(SEE, "", each.environment) for each in clusters),
    )


def as_releases(db: DbConnection, runs: Iterable[Run]) -> tuple[RunningRelease, ...]:
    """Describe each release among some runs once, with its standing and its clusters."""
    by_release = defaultdict(list)
    for run in runs:
        if run.service:
            by_release[run.environment, run.service, run.version].append(run)
    found = []
    for _, its_runs in sorted(by_release.items()):
        sealed = seal_of(db, its_runs[0])
        release = RunningRelease(
            service=sealed.service,
            version=sealed.version,
            environment=sealed.environment,
            since=min(run.since for run in its_runs),
            standing=seals.standing(db, sealed),
            seal_sha256=sealed.seal_sha256,
            review=sealed.review,
            clusters=tuple(sorted(run.cluster for run in its_runs)),
            revoked_at=sealed.revocation.time if sealed.revocation else "",
        )
        found.append(release)
    return tuple(found)


def seal_of(db: DbConnection, run: Run) -> SealedRelease:
    """Return the seal of a release that ran. Raises RefusedError if the store has lost it."""
    sealed = seals.find(db, ReleaseKey(run.tenant, run.service, run.version), run.environment)
    if sealed is None:
        raise RefusedError(
            f"{run.service}@{run.version} ran in {run.environment}, and the store has no such seal",
            remedy=log.DAMAGE_REMEDY,
            code="store_damaged",
        )
    return sealed


def timeline(db: DbConnection, scope: Scope, before: int | None, most: int) -> list[Deployment]:
    """List the changes that the caller may see, the newest first, from before a log position."""
    scope.caller.require(SEE, scope.service or None, scope.environment or None)
    return deployments.newest(db, scope, before, most)


def _moment(text: str) -> str:
    """Write a time as the records do. A date stands for its last second, in UTC."""
    return parse_time(text, datetime.time.max).isoformat(timespec="seconds") + "Z"

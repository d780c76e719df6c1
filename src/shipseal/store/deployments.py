"""Deployments, the periods in which things ran, and the clusters' reports."""

from collections.abc import Iterable

import msgspec
from msgspec.structs import asdict
from sqlalchemy import ColumnElement, Connection, and_, func, or_, select, update

from shipseal.canonical import canonical
from shipseal.model.deployments import ClusterReport, Deployment, Run, RunKey
from shipseal.store.database import insert_rows
from shipseal.store.search import Scope
from shipseal.store.tables import cluster_reports, deployments, runs

decode = msgspec.json.Decoder(Deployment).decode
decode_report = msgspec.json.Decoder(ClusterReport).decode
#: The fields of a record that its row repeats, for queries.
_FIELDS = ("position", "tenant", "environment", "cluster", "service", "version", "kind")
_REPORT_FIELDS = ("position", "tenant", "environment", "cluster", "time")
_BY_DEPLOYED = deployments.c.kind.in_(("deployed", "rollback"))


def add(db: Connection, deployment: Deployment, ends: Iterable[RunKey], begins: Run | None) -> None:
    """Store one change, end the runs that it ends, and begin the one that it begins."""
    row = {name: getattr(deployment, name) for name in _FIELDS}
    insert_rows(db, deployments, {**row, "document": canonical(deployment)})
    for key in ends:
        ending = update(runs).filter_by(tenant=deployment.tenant, until="", **key._asdict())
        db.execute(ending.values(until=deployment.time))
    if begins:
        insert_rows(db, runs, asdict(begins))


def add_report(db: Connection, report: ClusterReport) -> None:
    """Store a cluster's report."""
    row = {name: getattr(report, name) for name in _REPORT_FIELDS}
    row |= {"last_seen": report.time, "document": canonical(report)}
    insert_rows(db, cluster_reports, row)


def confirm_report(db: Connection, report: ClusterReport, time: str) -> None:
    """Note that a pod list showed at this time what the report already says."""
    db.execute(update(cluster_reports).filter_by(position=report.position).values(last_seen=time))


def _running_at(time: str) -> ColumnElement[bool]:
    """Give the condition for the runs that cover a time or, if it is empty, the present."""
    if not time:
        return runs.c.until == ""
    return and_(runs.c.began <= time, or_(runs.c.until == "", runs.c.until > time))


def runs_at(db: Connection, scope: Scope, time: str) -> list[Run]:
    """List the runs in a scope that cover a time or, if it is empty, the present."""
    return _runs(db, scope.covers(runs), _running_at(time))


def open_runs(db: Connection, tenant: str, environment: str) -> list[Run]:
    """List what runs in an environment now, whoever may see it."""
    return _runs(db, runs.c.tenant == tenant, runs.c.environment == environment, _running_at(""))


def _runs(db: Connection, *conditions: ColumnElement[bool]) -> list[Run]:
    rows = db.execute(select(runs).where(*conditions).order_by(runs.c.position))
    return [Run(**row) for row in rows.mappings()]


def has_run(db: Connection, tenant: str, **where: str) -> bool:
    """Tell whether any run, ended or not, has these values."""
    return db.scalar(select(runs.c.position).filter_by(tenant=tenant, **where).limit(1)) is not None


def last_deployed(db: Connection, tenant: str, key: RunKey) -> Deployment | None:
    """Find the last deployment or rollback of a service in one cluster, of whatever version."""
    query = select(deployments.c.document).filter_by(
        tenant=tenant, service=key.service, environment=key.environment, cluster=key.cluster
    )
    query = query.where(_BY_DEPLOYED)
    row = db.scalar(query.order_by(deployments.c.position.desc()).limit(1))
    return None if row is None else decode(row)


def deployed_after(db: Connection, report: ClusterReport) -> set[int]:
    """Give the positions of what `deployed` recorded for a cluster after one of its reports."""
    query = select(deployments.c.position).filter_by(
        tenant=report.tenant, environment=report.environment, cluster=report.cluster
    )
    return set(db.scalars(query.where(deployments.c.position > report.position, _BY_DEPLOYED)))


def newest(db: Connection, scope: Scope, before: int | None, most: int) -> list[Deployment]:
    """List the changes in a scope, the newest first, from before a position in the log."""
    query = select(deployments.c.document).where(scope.covers(deployments))
    if before is not None:
        query = query.where(deployments.c.position < before)
    rows = db.scalars(query.order_by(deployments.c.position.desc()).limit(most))
    return [decode(row) for row in rows]


def clusters_at(db: Connection, tenant: str, time: str = "") -> list[tuple[ClusterReport, str]]:
    """List the latest report, by a time or by now, of each cluster that was not retired.

    With each comes the last time that a pod list showed the same.
    """
    table = cluster_reports
    latest = select(func.max(table.c.position)).filter_by(tenant=tenant)
    if time:
        latest = latest.where(table.c.time <= time)
    latest = latest.group_by(table.c.environment, table.c.cluster)
    query = select(table.c.document, table.c.last_seen).where(table.c.position.in_(latest))
    found = [(decode_report(document), last_seen) for document, last_seen in db.execute(query)]
    found.sort(key=lambda pair: (pair[0].environment, pair[0].cluster))
    return [(report, last_seen) for report, last_seen in found if not report.retired]

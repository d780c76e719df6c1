"""Deployments, runs and the clusters' reports, as the log and the store have them."""

from collections.abc import Iterator

from msgspec.structs import asdict

from shipseal.gate import events
from shipseal.gate.deployments import ledger
from shipseal.gate.log_checks.base import EntryCheck
from shipseal.model.records import LogEntry
from shipseal.store import deployments
from shipseal.store.database import DbConnection
from shipseal.store.rows import StoredRow


class Deployments(EntryCheck):
    """Each deployment, refusal and observed change is as its log entry has it."""

    kind = table = "deployments"
    word = "deployment"

    def replay(self, entry: LogEntry, event: events.Event | None) -> None:
        """Note a change of what runs, or a refused one."""
        if isinstance(event, events.DeploymentEvent):
            record = ledger.effect_of(entry, event).deployment
            self.logged[self.named(entry.tenant, entry.index)] = asdict(record)

    def read(self, db: DbConnection, row: StoredRow) -> Iterator[tuple[str, object]]:
        """Give what a deployment's columns and its document each say."""
        yield from row._asdict().items()
        yield from asdict(deployments.decode(row.document)).items()


class Runs(EntryCheck):
    """Each period in which something ran begins and ends where the log says."""

    kind = table = "runs"
    word = "run"

    def __init__(self) -> None:
        super().__init__()
        self._ledger = ledger.Ledger()

    def replay(self, entry: LogEntry, event: events.Event | None) -> None:
        """Note the runs that an entry begins and ends."""
        self._ledger.add(entry, event)

    def differences(self, db: DbConnection, tenant: str) -> Iterator[str]:
        """Say where the rows differ from the runs that the whole log gives."""
        runs = self._ledger.runs.values()
        self.logged = {self.named(run.tenant, run.position): asdict(run) for run in runs}
        return super().differences(db, tenant)

    def read(self, db: DbConnection, row: StoredRow) -> Iterator[tuple[str, object]]:
        """Give a run's columns."""
        yield from row._asdict().items()


class ClusterReports(EntryCheck):
    """Each report of a cluster is as its log entry has it. When it was last seen is not logged."""

    kind = "cluster reports"
    table = "cluster_reports"
    word = "cluster report"

    def replay(self, entry: LogEntry, event: events.Event | None) -> None:
        """Note a pod list that told something new, or a retired cluster."""
        if isinstance(event, events.ClusterObserved):
            record = ledger.report_of(entry, event)
            self.logged[self.named(entry.tenant, entry.index)] = asdict(record)

    def read(self, db: DbConnection, row: StoredRow) -> Iterator[tuple[str, object]]:
        """Give what a report's columns and its document each say."""
        yield from row._asdict().items()
        yield from asdict(deployments.decode_report(row.document)).items()

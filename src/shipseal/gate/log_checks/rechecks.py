"""The records of rechecks, as the log and the store have them."""

from collections.abc import Iterator

from shipseal.canonical import sha256
from shipseal.gate import events
from shipseal.gate.log_checks.base import EntryCheck
from shipseal.model.records import LogEntry
from shipseal.store import blobs
from shipseal.store.database import DbConnection
from shipseal.store.rows import StoredRow


class Rechecks(EntryCheck):
    """Each record beside a seal is the one that its log entry pins."""

    kind = table = "rechecks"
    word = "recheck"

    def replay(self, entry: LogEntry, event: events.Event | None) -> None:
        """Note a recheck that found something new."""
        if isinstance(event, events.ReleaseRechecked):
            self.logged[self.named(entry.tenant, entry.index)] = {
                "release": (event.service, event.version, event.environment),
                "time": entry.time,
                "findings": event.record_sha256,
            }

    def read(self, db: DbConnection, row: StoredRow) -> Iterator[tuple[str, object]]:
        """Give a record's release, its time, and the digest of its stored findings."""
        yield "release", (row.service, row.version, row.environment)
        yield "time", row.time
        yield "findings", sha256(blobs.get(db, row.sha256))

"""Policies, as the log and the store have them."""

from collections.abc import Iterator

import msgspec

from shipseal.canonical import sha256
from shipseal.gate import events
from shipseal.gate.log_checks.base import RecordCheck, RecordId
from shipseal.model.records import Actor, LogEntry
from shipseal.store import blobs
from shipseal.store.database import DbConnection
from shipseal.store.rows import StoredRow


class Policies(RecordCheck):
    """The policies of each environment and service are those that were logged, in order."""

    kind = "policies"
    table = "policies"

    def replay(self, entry: LogEntry, event: events.Event | None) -> None:
        """Note the next version of a policy."""
        if isinstance(event, events.PolicySet):
            scope = (entry.tenant, event.environment, event.service)
            policy = self._next(*scope, one_run=isinstance(event, events.PolicyGiven))
            self.logged[policy] = {"text": event.sha256, "author": entry.actor}

    def identify(self, row: StoredRow) -> RecordId:
        """Name a policy by its scope and its place among that scope's versions."""
        scope = (row.tenant, row.environment, row.service)
        return self._next(*scope, one_run=row.one_run)

    def read(self, db: DbConnection, row: StoredRow) -> Iterator[tuple[str, object]]:
        """Give the digest of a policy's stored text, and its author."""
        yield "text", sha256(blobs.get(db, row.sha256)) if row.sha256 else ""
        yield "author", msgspec.json.decode(row.set_by, type=Actor)

    def _next(self, tenant: str, environment: str, service: str, *, one_run: bool) -> RecordId:
        kind = "one-run policy" if one_run else "policy"
        scope = RecordId(tenant, f"the {kind} for {service or 'every service'} in {environment}")
        return self.numbered("version", scope)

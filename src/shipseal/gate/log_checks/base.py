"""Comparing one kind of record with what the log says of it, in both directions."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator
from typing import ClassVar, NamedTuple

from shipseal.errors import ShipsealError
from shipseal.gate import events
from shipseal.model.names import DEFAULT_TENANT
from shipseal.model.records import LogEntry
from shipseal.store.database import DbConnection
from shipseal.store.rows import StoredRow, every_row

#: The tenant of a record that every tenant's auditor checks.
SHARED = "*"
Fields = dict[str, object]


class RecordId(NamedTuple):
    """Which record it is, and whose."""

    tenant: str
    #: As a message names it, such as "the seal of shop@1.0 in production".
    name: str


class RecordCheck(ABC):
    """Replays the log into the records that it implies, then compares the stored rows."""

    #: The kind's name, in the plural.
    kind: ClassVar[str]
    #: The name of the table that holds the records.
    table: ClassVar[str]

    def __init__(self) -> None:
        #: What the log says of each record. Only the fields that are named here are compared.
        self.logged: dict[RecordId, Fields] = {}
        #: How many rows `differences` has compared.
        self.count = 0
        self._numbers: Counter[RecordId] = Counter()

    @abstractmethod
    def replay(self, entry: LogEntry, event: events.Event | None) -> None:
        """Bring `logged` up to date with the log's next entry, which may be of any event."""

    @abstractmethod
    def identify(self, row: StoredRow) -> RecordId:
        """Name a stored row by its columns. Rows come once each, in their primary key's order."""

    @abstractmethod
    def read(self, db: DbConnection, row: StoredRow) -> Iterator[tuple[str, object]]:
        """Give each field of a row with its value, once for each place that stores it."""

    def numbered(self, word: str, series: RecordId) -> RecordId:
        """Name the next record of an ordered series, such as "version 2 of the policy".

        The log's records and the stored ones are each counted from 1.
        """
        self._numbers[series] += 1
        return RecordId(series.tenant, f"{word} {self._numbers[series]} of {series.name}")

    def differences(self, db: DbConnection, tenant: str) -> Iterator[str]:
        """Say where the rows and the log disagree, for one tenant, or for all if it is empty."""

        def is_wanted(record: RecordId) -> bool:
            return not tenant or record.tenant in (tenant, SHARED)

        def named(record: RecordId) -> str:
            shown = record.tenant not in (tenant, DEFAULT_TENANT, SHARED, "")
            return f"{record.name} (tenant {record.tenant})" if shown else record.name

        self._numbers.clear()
        for row in every_row(db, self.table):
            if is_wanted(record := self.identify(row)):
                self.count += 1
                if fault := self._fault(db, row, self.logged.pop(record, None)):
                    yield f"{named(record)} {fault}"
        for record in filter(is_wanted, self.logged):
            yield f"{named(record)} is in the log, and not in the store"

    def _fault(self, db: DbConnection, row: StoredRow, logged: Fields | None) -> str:
        if logged is None:
            return "is in the store, and not in the log"
        try:
            wrong = [name for name, value in self.read(db, row) if logged.get(name, value) != value]
        except (ShipsealError, ValueError, TypeError, LookupError):
            return "is damaged, or a stored file of it is"
        return f"differs from the log in its {', '.join(dict.fromkeys(wrong))}" if wrong else ""


class EntryCheck(RecordCheck):
    """A check of records that are each kept under the index of one log entry."""

    #: As a message names one.
    word: ClassVar[str]

    def named(self, tenant: str, position: int) -> RecordId:
        """Name the record of the entry at a position."""
        return RecordId(tenant, f"the {self.word} of entry {position}")

    def identify(self, row: StoredRow) -> RecordId:
        """Name a row by its log entry."""
        return self.named(row.tenant, row.position)

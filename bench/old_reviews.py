"""A long history in a minute: copies of a home's last review, each under a version of its own."""

import contextlib
import uuid
from collections import defaultdict
from pathlib import Path

import msgspec
from sqlalchemy import Connection, Table, insert, select

from shipseal.canonical import canonical, sha256
from shipseal.files.home import Home
from shipseal.gate.admin.setup import open_gate
from shipseal.gate.events import Event
from shipseal.gate.transaction import REVIEWER
from shipseal.model.records import LogEntry
from shipseal.packages.versions import release_order
from shipseal.settings import Settings
from shipseal.store import log, tables
from shipseal.tlog import merkle

_BATCH = 5_000


class HistoryCopied(Event, frozen=True):
    """The benchmark filled the store with copies of a review."""

    name = "history.copied"


def multiply(home: Path, total: int) -> None:
    """All are of one service, where its indexes help least. A copy's files are stand-ins."""
    gate = open_gate(Home(home, Settings.read()), None)
    with contextlib.closing(gate.database), gate.transaction("default", REVIEWER) as transaction:
        db = transaction.db
        reviews = db.execute(select(tables.reviews).order_by("updated")).mappings().all()
        copier = _Copier(db, dict(reviews[-1]))
        for start in range(len(reviews), total, _BATCH):
            for number in range(start, min(start + _BATCH, total)):
                copier.copy(number)
            copier.flush()
        db.execute(tables.log_head.update().values(size=copier.size))
        # One true entry, so that the checkpoint is signed over them all.
        transaction.log(HistoryCopied())


class _Copier:
    def __init__(self, db: Connection, review: dict) -> None:
        self._db, self._review = db, review
        self._rows: dict[Table, list[dict]] = defaultdict(list)
        self._originals = {
            table: dict(
                db.execute(select(table).filter_by(version=review["version"])).mappings().one()
            )
            for table in (tables.builds, tables.contributors, tables.seals, tables.reviews)
        }
        entries = [msgspec.json.decode(entry, type=LogEntry) for entry in log.entries(db)]
        self._entries = [e for e in entries if e.details.get("version") == review["version"]]
        self._key = dict(db.execute(select(tables.idempotency)).mappings().first())
        self._nodes = {(n % 64, n // 64): node for n, node in db.execute(select(tables.log_nodes))}
        self.size = len(entries)

    def copy(self, number: int) -> None:
        version, review_id = f"0.{number}", str(uuid.uuid4())

        def renamed(document: bytes) -> bytes:
            document = document.replace(self._review["id"].encode(), review_id.encode())
            return document.replace(canonical(self._review["version"]), canonical(version))

        own = {
            tables.reviews: {
                "id": review_id,
                "context": str(uuid.uuid4()),
                "updated": f"2000-01-01T00:00:00.{number:06}Z",
            },
            tables.seals: {"review": review_id, "version_order": release_order(version).encode()},
        }
        for table, original in self._originals.items():
            row = {name: value for name, value in original.items() if name != "id"}
            if "document" in row:
                row["document"] = renamed(row["document"])
            self._rows[table].append(row | {"version": version} | own.get(table, {}))
        for kind in ("manifest", "verdict", "seal"):
            data = f"{kind} {version}".encode()
            self._rows[tables.blobs].append({"sha256": sha256(data), "data": data})
        for _request in ("record", "review"):
            self._rows[tables.idempotency].append(self._key | {"key": uuid.uuid4().hex})
        for entry in self._entries:
            self._log(
                entry.tenant, renamed(canonical(msgspec.structs.replace(entry, index=self.size)))
            )

    def _log(self, tenant: str, entry: bytes) -> None:
        added = merkle.appended(self.size, merkle.leaf_hash(entry), lambda wanted: self._nodes)
        self._nodes |= added
        nodes = ({"id": index * 64 + level, "hash": h} for (level, index), h in added.items())
        self._rows[tables.log_nodes] += nodes
        row = {"position": self.size, "tenant": tenant, "entry": entry}
        self._rows[tables.log_entries].append(row)
        self.size += 1

    def flush(self) -> None:
        for table, rows in self._rows.items():
            self._db.execute(insert(table), rows)
        self._rows.clear()

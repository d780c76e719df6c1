"""Seals and revocations, as the log and the store have them."""

from collections.abc import Iterator

import msgspec
from msgspec import Raw, Struct

from shipseal.canonical import sha256
from shipseal.gate import events
from shipseal.gate.log_checks.base import Fields, RecordCheck, RecordId
from shipseal.limits import LIMITS
from shipseal.model.records import LogEntry
from shipseal.packages.versions import release_order
from shipseal.seal import container
from shipseal.seal.dsse import read_bundle
from shipseal.seal.statement import read_statement
from shipseal.store import blobs, seals
from shipseal.store.database import DbConnection
from shipseal.store.rows import StoredRow

_RELEASE = ("service", "version", "environment")


class _Shipped(Struct):
    """The parts of a manifest that a seal's record repeats."""

    artifacts: Raw = Raw(b"[]")
    exclude: tuple[str, ...] = ()


class Seals(RecordCheck):
    """Each seal is the one that was logged, and is revoked just if the log says so."""

    kind = "seals"
    table = "seals"

    def replay(self, entry: LogEntry, event: events.Event | None) -> None:
        """Note a seal that was made, taken in or revoked, and the review that made it."""
        if not isinstance(event, events.ReleaseEvent):
            return
        release = (entry.tenant, event.service, event.version, event.environment)
        record = _named("seal", *release)
        fresh: Fields = {"release": release, "revocation": None, "contents": True, "order": True}
        match event:
            case events.ReleaseSealed():
                self.logged[record] = fresh | {"statement": event.statement_sha256}
            case events.ReleaseAdopted():
                self.logged[record] = fresh | {"file": event.seal_sha256, "review": ""}
            case events.ReviewMoved(state="sealed"):
                self.logged.get(record, {}).setdefault("review", event.review)
            case events.ReleaseRevoked() if event.seal != "lost":
                self.logged.setdefault(record, {})["revocation"] = release

    def identify(self, row: StoredRow) -> RecordId:
        """Name a seal by its release and environment."""
        return _named("seal", *_release(row))

    def read(self, db: DbConnection, row: StoredRow) -> Iterator[tuple[str, object]]:
        """Give what a seal's columns, its record and its file each say."""
        sealed = seals.decode(row.document)
        yield "release", _release(sealed)
        yield "review", sealed.review
        yield "file", sealed.seal_sha256
        for column in ("review", "key_id", "seal_sha256"):
            yield "contents", getattr(row, column) == getattr(sealed, column)
        yield "revocation", _release(sealed.revocation) if sealed.revocation else None
        yield "revocation", _release(row) if row.revoked else None
        yield "order", row.version_order == release_order(row.version).encode()

        seal = container.Container(blobs.get(db, sealed.seal_sha256))
        bundle = read_bundle(seal.read(container.ATTESTATION, limit=LIMITS.attestation_bytes))
        yield "statement", sha256(bundle.dsse_envelope.payload)
        summary = read_statement(bundle.dsse_envelope.payload)
        pins = summary.claim.members
        shipped = msgspec.json.decode(blobs.get(db, sealed.manifest_sha256), type=_Shipped)
        yield "contents", (sealed.key_id, sealed.time) == (bundle.key_id, summary.time_verified)
        yield "contents", sealed.manifest_sha256 == pins[container.MANIFEST].sha256
        yield "contents", sealed.artifacts_sha256 == sha256(bytes(shipped.artifacts))
        yield "contents", sealed.exclude == shipped.exclude
        # Those of a seal that was taken in were encoded anew, maybe by another version.
        if sealed.review:
            yield "contents", sealed.facts_sha256 == pins[container.FACTS].sha256
            yield "contents", sealed.verdict_sha256 == pins[container.VERDICT].sha256


class LostRevocations(RecordCheck):
    """Each revocation that outlived its seal was logged by a recovery, and is still kept."""

    kind = "revocations of lost seals"
    table = "lost_revocations"

    def replay(self, entry: LogEntry, event: events.Event | None) -> None:
        """Note a revocation that was recovered without its seal."""
        if isinstance(event, events.ReleaseRevoked) and event.seal == "lost":
            release = (entry.tenant, event.service, event.version, event.environment)
            self.logged[_named("revocation", *release)] = {}

    def identify(self, row: StoredRow) -> RecordId:
        """Name a revocation by its release and environment."""
        return _named("revocation", *_release(row))

    def read(self, db: DbConnection, row: StoredRow) -> Iterator[tuple[str, object]]:
        """Give nothing, since the log says only that the revocation exists."""
        return iter(())


def _release(record: object) -> tuple[str, ...]:
    return tuple(getattr(record, name) for name in ("tenant", *_RELEASE))


def _named(what: str, *release: str) -> RecordId:
    tenant, service, version, environment = release
    return RecordId(tenant, f"the {what} of {service}@{version} in {environment}")

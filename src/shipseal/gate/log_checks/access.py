"""Identities and the reviewer's keys, as the log and the store have them."""

from collections.abc import Iterator

import msgspec
from msgspec.structs import asdict

from shipseal.gate import events
from shipseal.gate.access import identities
from shipseal.gate.log_checks.base import SHARED, Fields, RecordCheck, RecordId
from shipseal.gate.transaction import REVIEWER
from shipseal.model.identity import Identity
from shipseal.model.names import DEFAULT_TENANT
from shipseal.model.records import LogEntry
from shipseal.store.database import DbConnection
from shipseal.store.rows import StoredRow, every_row
from shipseal.trust.keys import PublicKey

_NAMES = {
    "identity": "name",
    "providers_sha256": "issuers",
    "aliases_sha256": "aliases",
    "revoked_grants": "revoked grants",
}


class Identities(RecordCheck):
    """Each identity has the rights and credentials that were last logged for it."""

    kind = "identities"
    table = "identities"

    def __init__(self) -> None:
        super().__init__()
        self._handles: dict[str, set[str]] = {}

    def replay(self, entry: LogEntry, event: events.Event | None) -> None:
        """Note an identity that was saved or removed."""
        if isinstance(event, events.IdentityRemoved):
            self.logged.pop(_identity(entry.tenant, event.identity), None)
        elif isinstance(event, events.IdentitySaved):
            is_reviewer = (entry.tenant, event.identity) == (DEFAULT_TENANT, REVIEWER.name)
            self.logged[_identity(entry.tenant, event.identity)] = {
                **_fields(event),
                "tenant": entry.tenant,
                "right to call for others": is_reviewer,
                "credentials": True,
            }

    def differences(self, db: DbConnection, tenant: str) -> Iterator[str]:
        """Read the credentials' table first, then compare each identity."""
        for row in every_row(db, "credentials"):
            self._handles.setdefault(row.identity, set()).add(row.handle)
        return super().differences(db, tenant)

    def identify(self, row: StoredRow) -> RecordId:
        """Name an identity by its tenant and name."""
        return _identity(row.tenant, row.name)

    def read(self, db: DbConnection, row: StoredRow) -> Iterator[tuple[str, object]]:
        """Give an identity's names, rights and credentials."""
        identity = msgspec.json.decode(row.document, type=Identity)
        saved = identities.as_saved(identity)
        handles = {*saved.keys.split(), *(provider.issuer for provider in identity.providers)}
        yield from _fields(saved).items()
        yield "id", row.id
        yield "tenant", identity.tenant
        yield "right to call for others", identity.reviewer
        yield "credentials", self._handles.get(row.id) == handles


class Keys(RecordCheck):
    """Each key has the use and the period that were logged, and is revoked just if it was."""

    kind = "keys"
    table = "keys"

    def __init__(self) -> None:
        super().__init__()
        self._active: dict[str, Fields] = {}
        self._last_seal = ""

    def replay(self, entry: LogEntry, event: events.Event | None) -> None:
        """Note a key that was made, rotated, changed or revoked."""
        match event:
            case events.GateCreated():
                self._set(event.seal_key, "seal", "")
                self._set(event.card_key, "card", "")
            case events.ReleaseSealed():
                self._last_seal = max(self._last_seal, entry.time)
            case events.KeyRotated():
                end = max(entry.time, self._last_seal if event.use == "seal" else "")
                self._active.get(event.use, {})["end"] = event.retired_at or end
                self._set(event.key, event.use, event.not_before or entry.time)
            case events.KeyChanged():
                key = self._set(event.key, event.use, event.not_before, event.not_after)
                key["revocation"] = bool(event.revoked)
            case events.KeyRevoked():
                self.logged.get(_key(event.key), {})["revocation"] = True

    def identify(self, row: StoredRow) -> RecordId:
        """Name a key by its id."""
        return _key(row.id)

    def read(self, db: DbConnection, row: StoredRow) -> Iterator[tuple[str, object]]:
        """Give a key's use, period, public half and revocation."""
        key_id = PublicKey.from_pem(row.pem.encode(), "a stored key").id
        yield from (("use", row.use), ("start", row.not_before), ("end", row.not_after))
        yield from (("public key", key_id), ("revocation", row.revoked))

    def _set(self, key_id: str, use: str, start: str, end: str = "") -> Fields:
        key: Fields = {"public key": key_id, "use": use, "start": start, "end": end}
        self.logged[_key(key_id)] = key
        key["revocation"] = False
        if not end:
            self._active[use] = key
            if use == "seal":
                self._last_seal = ""
        return key


def _fields(saved: events.IdentitySaved) -> Fields:
    """Give what the log keeps of an identity, each under the name that a message gives it."""
    return {_NAMES.get(field, field): value for field, value in asdict(saved).items()}


def _identity(tenant: str, name: str) -> RecordId:
    return RecordId(tenant, f"the identity {name}")


def _key(key_id: str) -> RecordId:
    return RecordId(SHARED, f"the key {key_id}")

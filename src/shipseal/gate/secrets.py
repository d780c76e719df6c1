"""The random secrets of webhooks and of browser sessions.

They are kept in the store, so that every replica and every backup has them, and nothing need be
written to a keys folder. The tools can read the store, so each is encrypted to the reviewer's
identity key (JWE), and signed with it so that nobody can put in a secret that they know.
"""

import hmac
import os

from shipseal.errors import ServiceError
from shipseal.gate.transaction import Gate
from shipseal.store import identities, subscriptions
from shipseal.store import secrets as stored
from shipseal.store.database import DbConnection
from shipseal.trust.encryption import decrypt, encrypt

SESSIONS = "sessions"
_SECRET_BYTES = 32


def of_webhook(webhook_id: str) -> str:
    """Name a webhook's secret."""
    return f"webhook {webhook_id}"


def get(gate: Gate, db: DbConnection, name: str) -> bytes:
    """Return a secret. Raises ServiceError if it is missing, or is not this reviewer's."""
    secret = decrypt(gate.keyring.reviewer_key(), name, stored.find(db, name) or "")
    if secret is None:
        raise _wrong_key(f"the stored secret {name!r} is missing, or does not open with")
    return secret


def renew(gate: Gate, db: DbConnection, name: str) -> bytes:
    """Store and return a new secret, in place of any of that name."""
    if not _has_own_key(gate, db):
        raise _wrong_key("no secret can be stored, since the store's reviewer does not have")
    secret = os.urandom(_SECRET_BYTES)
    stored.remove(db, name)
    stored.add(db, name, encrypt(gate.keyring.reviewer_key(), name, secret))
    return secret


def add_missing(gate: Gate) -> None:
    """Store the secrets that a new store lacks, or one that 0.1.0 left.

    A webhook of 0.1.0 keeps the secret that its receiver knows. That version computed it from
    the reviewer's key on each use, which is done here one last time.
    """
    with gate.database.read() as db:
        wanted = {SESSIONS, *map(of_webhook, subscriptions.webhook_tenants(db))}
        missing = sorted(wanted - stored.names(db))
        # A home that was pointed at this store by mistake would store the wrong ones for good.
        if not missing or not _has_own_key(gate, db):
            return
    key = gate.keyring.reviewer_key()
    private = key.raw.private_numbers().private_value.to_bytes(32)
    with gate.database.write() as db:
        for name in missing:
            is_new = name == SESSIONS
            secret = (
                os.urandom(_SECRET_BYTES)
                if is_new
                else hmac.digest(private, name.encode(), "sha256")
            )
            stored.add(db, name, encrypt(key, name, secret))


def _has_own_key(gate: Gate, db: DbConnection) -> bool:
    if not gate.keyring.home.reviewer_key.exists():
        return False
    holders = identities.with_credential(db, gate.keyring.reviewer_key().public.id)
    return any(identity.reviewer for identity in holders)


def _wrong_key(problem: str) -> ServiceError:
    return ServiceError(
        f"{problem} this home's keys/reviewer.pem",
        remedy="Every replica needs the same keys folder. Restore it from its backup.",
        code="key_missing",
    )

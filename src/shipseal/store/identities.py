"""Identities, and the credentials that lead to them."""

from collections.abc import Sequence

import msgspec
from sqlalchemy import Connection, bindparam, delete, select

from shipseal.canonical import canonical
from shipseal.model.identity import Identity
from shipseal.store.database import insert_rows
from shipseal.store.tables import credentials, identities

_decode = msgspec.json.Decoder(Identity).decode
_DOCUMENTS = select(identities.c.document)
_BY_HANDLE = _DOCUMENTS.join(credentials, credentials.c.identity == identities.c.id).where(
    credentials.c.handle == bindparam("handle")
)
_BY_IDS = _DOCUMENTS.where(identities.c.id.in_(bindparam("ids", expanding=True)))


def with_credential(db: Connection, handle: str) -> list[Identity]:
    """List the identities that hold the key of this id, or accept this issuer's tokens."""
    return [_decode(row) for row in db.scalars(_BY_HANDLE, {"handle": handle})]


def chain(db: Connection, ids: Sequence[str]) -> tuple[Identity, ...] | None:
    """Return the identities in this order, or None if one of them has been removed."""
    rows = db.scalars(_BY_IDS, {"ids": list(ids)})
    found = {identity.id: identity for identity in map(_decode, rows)}
    return tuple(found[each] for each in ids) if found.keys() == set(ids) else None


def by_name(db: Connection, tenant: str, name: str) -> Identity | None:
    """Return a tenant's identity of this name."""
    row = db.scalar(_DOCUMENTS.where(identities.c.tenant == tenant, identities.c.name == name))
    return None if row is None else _decode(row)


def of_tenant(db: Connection, tenant: str) -> list[Identity]:
    """List a tenant's identities by name."""
    query = _DOCUMENTS.where(identities.c.tenant == tenant).order_by(identities.c.name)
    return [_decode(row) for row in db.scalars(query)]


def tenants(db: Connection) -> list[str]:
    """List the tenants that have an identity, by name."""
    return sorted(db.scalars(select(identities.c.tenant).distinct()))


def issuers(db: Connection) -> list[str]:
    """List the OpenID Connect issuers that some identity names."""
    # The other handles are the ids of keys.
    query = select(credentials.c.handle).where(credentials.c.handle.contains("://"))
    return sorted(db.scalars(query.distinct()))


def save(db: Connection, identity: Identity, key_ids: Sequence[str]) -> None:
    """Store an identity with its credentials, in place of any earlier version of it."""
    remove(db, identity)
    row = {"id": identity.id, "tenant": identity.tenant, "name": identity.name}
    insert_rows(db, identities, {**row, "document": canonical(identity)})
    handles = {*key_ids, *(provider.issuer for provider in identity.providers)}
    insert_rows(db, credentials, *({"handle": each, "identity": identity.id} for each in handles))


def remove(db: Connection, identity: Identity) -> None:
    """Delete an identity and its credentials."""
    db.execute(delete(credentials).where(credentials.c.identity == identity.id))
    db.execute(delete(identities).where(identities.c.id == identity.id))

"""Finding and keeping sealed releases."""

from collections.abc import Collection, Mapping
from typing import Any

import msgspec
from msgspec import Struct
from sqlalchemy import (
    ColumnElement,
    Connection,
    bindparam,
    delete,
    false,
    func,
    select,
    true,
    update,
)

from shipseal.canonical import canonical, digest
from shipseal.model.identity import Caller
from shipseal.model.review import Standing
from shipseal.packages.versions import may_be_commit, release_order
from shipseal.store import keys, search_index, tables
from shipseal.store.builds import ReleaseKey
from shipseal.store.database import has_table, insert_rows
from shipseal.store.scope import in_scope
from shipseal.store.tables import lost_revocations, seals
from shipseal.trust.trustfile import Revocation


class SealedRelease(Struct, frozen=True, kw_only=True):
    """One version's seal in one environment, with the digests of what it was judged on."""

    tenant: str
    service: str
    version: str
    environment: str
    time: str
    #: Empty for a seal that another home made.
    review: str
    key_id: str
    seal_sha256: str
    manifest_sha256: str
    artifacts_sha256: str
    facts_sha256: str
    verdict_sha256: str
    exclude: tuple[str, ...] = ()
    revocation: Revocation | None = None

    @property
    def baseline_sha256(self) -> str:
        """Give one digest over all that a later verdict takes from this release."""
        return digest((self.manifest_sha256, self.facts_sha256, self.verdict_sha256))


decode = msgspec.json.Decoder(SealedRelease).decode
_SCOPE = [
    seals.c[name] == bindparam(f"its_{name}") for name in ("tenant", "service", "environment")
]
_RELEASE = [*_SCOPE, seals.c.version == bindparam("its_version")]
_FIND = select(seals.c.document).where(*_RELEASE)
_OTHERS = (
    select(seals.c.document)
    .where(*_SCOPE, seals.c.revoked == false())
    .where(seals.c.version.not_in(bindparam("passed_over", expanding=True)))
    .limit(1)
)
#: `standing` as a condition: a seal whose key was revoked.
HAS_REVOKED_KEY = seals.c.key_id.in_(select(tables.keys.c.id).where(tables.keys.c.revoked))
_STANDING = select(seals.c.document).where(*_SCOPE, seals.c.revoked == false(), ~HAS_REVOKED_KEY)
_BELOW = _OTHERS.where(
    seals.c.version_order > b"", seals.c.version_order <= bindparam("order")
).order_by(seals.c.version_order.desc(), seals.c.id.desc())
_UNORDERED = _OTHERS.where(seals.c.version_order == b"")
_NEWEST = _OTHERS.order_by(seals.c.id.desc())
_REVOKED = (
    select(seals.c.document)
    .filter_by(tenant=bindparam("tenant"), revoked=true())
    .order_by(seals.c.id)
)
_LOST = (
    select(lost_revocations)
    .filter_by(tenant=bindparam("tenant"))
    .order_by(*lost_revocations.primary_key)
)
_ONE_LOST = select(lost_revocations).where(
    *(key == bindparam(key.name) for key in lost_revocations.primary_key)
)


def _named(release: ReleaseKey | SealedRelease, environment: str) -> dict[str, object]:
    return {
        "its_tenant": release.tenant,
        "its_service": release.service,
        "its_version": release.version,
        "its_environment": environment,
    }


def find(db: Connection, release: ReleaseKey, environment: str) -> SealedRelease | None:
    """Return a version's seal in an environment, even if it was revoked."""
    row = db.scalar(_FIND, _named(release, environment))
    return None if row is None else decode(row)


def number_of(db: Connection, release: ReleaseKey, environment: str) -> int:
    """Give a number that is higher for a release that was sealed later, or 0 with no seal."""
    return db.scalar(select(seals.c.id).where(*_RELEASE), _named(release, environment)) or 0


def baseline(db: Connection, release: ReleaseKey, environment: str) -> SealedRelease | None:
    """Return the highest other release that is not above this one, or else the last sealed.

    In a service that has sealed a version with no order, such as a commit id, a version such as
    `204817` is taken for a commit id too, and so follows the last sealed.
    """
    passed_over, order = [release.version], release_order(release.version).encode()
    values = {**_named(release, environment), "order": order, "passed_over": passed_over}
    if may_be_commit(release.version) and db.scalar(_UNORDERED, values):
        values["order"] = b""
    while row := db.scalar(_BELOW, values) or db.scalar(_NEWEST, values):
        if can_be_baseline(db, sealed := decode(row)):
            return sealed
        passed_over.append(sealed.version)
    return None


def can_be_baseline(db: Connection, sealed: SealedRelease) -> bool:
    """Tell whether later releases may be compared with this one.

    A release that this gate judged stays a baseline when its key is revoked, or any downgrade would
    pass. A seal that was taken in was believed for its signature alone, so it does not.
    """
    return not (sealed.revocation if sealed.review else is_withdrawn(db, sealed))


def keep(
    db: Connection,
    sealed: SealedRelease,
    *,
    replacing: bool = False,
    at_hand: Mapping[str, bytes] | None = None,
) -> None:
    """Store a sealed release and index it. `at_hand` has blobs that need not be read back."""
    replaced = None
    if replacing:
        named = _named(sealed, sealed.environment)
        replaced = db.scalar(_FIND, named)
        db.execute(delete(seals).where(*_RELEASE), named)
    columns = ("tenant", "service", "environment", "version", "review", "key_id", "seal_sha256")
    row = {name: getattr(sealed, name) for name in columns}
    order, document = release_order(sealed.version).encode(), canonical(sealed)
    insert_rows(db, seals, {**row, "version_order": order, "revoked": False, "document": document})
    search_index.add_seal(db, document, replaced, at_hand or {})


def revoke(db: Connection, sealed: SealedRelease, revocation: Revocation) -> None:
    """Store the revocation of a sealed release."""
    document = canonical(msgspec.structs.replace(sealed, revocation=revocation))
    values = {**_named(sealed, sealed.environment), "revoked": True, "document": document}
    db.execute(update(seals).where(*_RELEASE), values)


def standing(db: Connection, sealed: SealedRelease) -> Standing:
    """Tell whether a seal still verifies, and if not, whether it or its key was revoked."""
    if sealed.revocation:
        return "revoked"
    return "key_revoked" if keys.is_revoked(db, sealed.key_id) else "standing"


def is_withdrawn(db: Connection, sealed: SealedRelease) -> bool:
    """Tell whether a seal verifies nowhere, because it or its key was revoked."""
    return standing(db, sealed) != "standing"


def current(db: Connection, tenant: str, service: str, environment: str) -> SealedRelease | None:
    """Return the highest version whose seal stands, or the last sealed if that has no order."""
    scope = {"its_tenant": tenant, "its_service": service, "its_environment": environment}

    def first_standing(*order: ColumnElement[Any]) -> SealedRelease | None:
        row = db.scalar(_STANDING.order_by(*order).limit(1), scope)
        return None if row is None else decode(row)

    last = first_standing(seals.c.id.desc())
    if last is None or not release_order(last.version):
        return last
    return first_standing(seals.c.version_order.desc(), seals.c.id.desc())


def last_of_each(db: Connection, caller: Caller, service: str) -> list[tuple[SealedRelease, int]]:
    """For each service and environment, give the last sealed release and how many there are."""
    groups = select(func.max(seals.c.id).label("last"), func.count().label("releases"))
    grouped = (
        groups.where(in_scope(caller, seals, service))
        .group_by(seals.c.service, seals.c.environment)
        .subquery()
    )
    query = select(seals.c.document, grouped.c.releases)
    query = query.join_from(seals, grouped, grouped.c.last == seals.c.id)
    rows = db.execute(query.order_by(seals.c.service, seals.c.environment))
    return [(decode(last), count) for last, count in rows]


def newest(db: Connection, caller: Caller, service: str, most: int) -> list[SealedRelease]:
    """List the last sealed releases that the caller may see, of one service or all."""
    query = select(seals.c.document).where(in_scope(caller, seals, service))
    return [decode(row) for row in db.scalars(query.order_by(seals.c.id.desc()).limit(most))]


def made_with(db: Connection, key_id: str, tenants: Collection[str]) -> list[SealedRelease]:
    """List these tenants' releases that a key sealed, except those that were revoked."""
    query = select(seals.c.document).where(seals.c.key_id == key_id, ~seals.c.revoked)
    return [decode(row) for row in db.scalars(query.where(seals.c.tenant.in_(tenants)))]


def by_version(db: Connection, like: SealedRelease, start: int, most: int) -> list[SealedRelease]:
    """List the releases of one's service and environment, the highest version first."""
    query = select(seals.c.document).where(*_SCOPE)
    query = query.order_by(seals.c.version_order.desc(), seals.c.id.desc())
    rows = db.scalars(query.offset(start).limit(most), _named(like, like.environment))
    return [decode(row) for row in rows]


def last_made_with(db: Connection, key_id: str) -> str:
    """Return the time of a key's latest seal, in any tenant. It reads every seal."""
    every = map(decode, db.scalars(select(seals.c.document)))
    return max((sealed.time for sealed in every if sealed.key_id == key_id), default="")


def revocations(db: Connection, tenant: str) -> tuple[Revocation, ...]:
    """List a tenant's revocations, including those whose seals a restore lost."""
    found = (decode(row).revocation for row in db.scalars(_REVOKED, {"tenant": tenant}))
    # A store that an earlier version left is read as it is, for its trust file.
    lost = (
        db.execute(_LOST, {"tenant": tenant}).mappings() if has_table(db, lost_revocations) else ()
    )
    return (*filter(None, found), *(Revocation(**row) for row in lost))


def revocation_of(
    db: Connection, release: ReleaseKey, environment: str, sealed: SealedRelease | None
) -> Revocation | None:
    """Find a release's revocation, even if a restore lost its seal. `sealed` is from `find`."""
    if sealed:
        return sealed.revocation
    row = db.execute(_ONE_LOST, {**release._asdict(), "environment": environment}).first()
    return Revocation(**row._asdict()) if row else None


def add_lost_revocation(db: Connection, revocation: Revocation) -> None:
    """Store the revocation of a release whose seal was lost in a restore."""
    insert_rows(db, lost_revocations, msgspec.structs.asdict(revocation))

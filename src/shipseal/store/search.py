"""Reads the search index. A query's cost follows what it finds, not how much is stored."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import (
    CTE,
    BindParameter,
    Column,
    ColumnElement,
    Connection,
    Select,
    Table,
    and_,
    bindparam,
    func,
    select,
    true,
)

from shipseal.model.artifacts import Artifact
from shipseal.model.identity import Caller
from shipseal.model.origin import read_index
from shipseal.search.keys import DIGEST_PREFIX
from shipseal.store import blobs, seals, search_entries, search_index, tables
from shipseal.store.scope import in_scope
from shipseal.store.seals import SealedRelease
from shipseal.store.search_entries import Entry, Platform
from shipseal.store.search_index import key_number, source_name
from shipseal.store.tables import search_counts as counts
from shipseal.store.tables import search_entries as entries
from shipseal.store.tables import search_sources as sources


class Scope(NamedTuple):
    """The releases that a search covers."""

    caller: Caller
    service: str = ""
    environment: str = ""
    #: Only the releases that run now. It narrows the seals that a search covers, and nothing else.
    running: bool = False

    def covers(self, table: Table) -> ColumnElement[bool]:
        """Give the condition for a table's rows that are both visible and asked for."""
        asked = {"service": self.service, "environment": self.environment}
        return and_(
            in_scope(self.caller, table), *(table.c[c] == name for c, name in asked.items() if name)
        )


class Totals(NamedTuple):
    """How many sealed releases a scope has, how many had no scan, and how many are damaged."""

    releases: int
    unscanned: int
    unreadable: int


class Handle(NamedTuple):
    """Names one distinct entry of the index."""

    key: int
    fingerprint: str


class Hit(NamedTuple):
    """An entry that a sealed release has."""

    fingerprint: str
    #: Whether the seal itself holds it. Otherwise only `review` saw it, at `time`.
    in_seal: bool
    review: str
    time: str


def _distinct_entries() -> Select[Any]:
    """It leaps from one fingerprint to the next, however many services and releases share each."""
    keyed = entries.c.tenant == bindparam("tenant"), entries.c.key == bindparam("key")
    first = select(entries.c.fingerprint).where(*keyed).order_by(entries.c.fingerprint).limit(1)
    leaps = select(first.scalar_subquery().label("fingerprint")).cte("leaps", recursive=True)
    following = first.where(entries.c.fingerprint > leaps.c.fingerprint).scalar_subquery()
    leaps = leaps.union_all(select(following).where(leaps.c.fingerprint.is_not(None)))
    # Asked for as the first from here on, which only the index can answer. For an equal
    # fingerprint PostgreSQL would rather scan the table.
    one = first.where(entries.c.fingerprint >= leaps.c.fingerprint)
    columns = (
        one.with_only_columns(column).scalar_subquery().label(column.name)
        for column in entries.c["series", "document"]
    )
    return select(leaps.c.fingerprint, *columns).where(leaps.c.fingerprint.is_not(None))


_DISTINCT = _distinct_entries()
#: Joins a source with the seal that it belongs to.
_ITS_SEAL = and_(
    *(tables.seals.c[name] == sources.c[name] for name in ("tenant", "service", "version")),
    tables.seals.c.environment == sources.c.sealed_in,
)


def totals(db: Connection, scope: Scope) -> Totals:
    """Count the sealed releases that a search covers."""
    if scope.running:
        query = select(tables.seals.c.document).where(scope.covers(tables.seals), _runs_now())
        return Totals(*search_index.totals_of(db, db.scalars(query).all()))
    sums = (func.coalesce(func.sum(counts.c[name]), 0) for name in Totals._fields)
    return Totals(*map(int, db.execute(select(*sums).where(scope.covers(counts))).one()))


def candidates(
    db: Connection, tenant: str, keys: Collection[str]
) -> Iterator[tuple[Handle, Entry]]:
    """Yield each distinct entry under these keys, and maybe others, whoever may see them."""
    for key in sorted(set(map(key_number, keys))):
        for row in db.execute(_DISTINCT, {"tenant": tenant, "key": key}).all():
            yield Handle(key, row.fingerprint), search_entries.decode(row.series, row.document)


def count(db: Connection, scope: Scope, handles: Collection[Handle]) -> int:
    """Count the sealed releases that have any of these entries."""
    if not handles:
        return 0
    hits = _hits(scope, handles).subquery()
    return db.execute(select(func.count(hits.c.seal.distinct()))).scalar_one()


def page(
    db: Connection, scope: Scope, handles: Collection[Handle], start: int | None, most: int
) -> tuple[list[tuple[SealedRelease, list[Hit]]], int | None]:
    """List the releases with any of these entries, the last sealed first, and the next start."""
    if not handles:
        return [], None
    hits = _hits(scope, handles).subquery()
    wanted = hits.c.seal.is_not(None) if start is None else hits.c.seal <= start
    query = select(hits.c.seal).distinct().where(wanted).order_by(hits.c.seal.desc())
    ids = db.scalars(query.limit(most + 1)).all()
    table, shown = tables.seals, ids[:most]
    if not shown:
        return [], None
    rows = db.execute(select(table.c.id, table.c.document).where(table.c.id.in_(shown)))
    found: dict[int, tuple[SealedRelease, list[Hit]]] = {
        row.id: (seals.decode(row.document), []) for row in rows
    }
    for hit in db.execute(select(hits).where(hits.c.seal.between(shown[-1], shown[0]))):
        sealed, its_hits = found[hit.seal]
        in_seal = hit.series != "scans" or hit.source == source_name(
            sealed.tenant, sealed.service, "scans", sealed.facts_sha256, sealed.verdict_sha256
        )
        its_hits.append(Hit(hit.fingerprint, in_seal, hit.review, hit.time))
    return [found[seal] for seal in shown], ids[most] if len(ids) > most else None


def sealed_with(
    db: Connection, tenant: str, environment: str, digests: Collection[str]
) -> Iterator[tuple[int, SealedRelease, set[str]]]:
    """Yield each seal of an environment that has any of these images, whoever may see it.

    With it come a number that is higher for a later seal, and which of the images it has.
    """
    table = tables.seals
    keys = {key_number(each[:DIGEST_PREFIX]) for each in digests}
    spans = _spans(tenant, keys, entries.c.document)
    query = select(table.c.id, table.c.document, spans.c.document)
    query = query.join_from(spans, sources, _within(spans)).join(table, _ITS_SEAL)
    query = query.where(spans.c.series == "artifacts", sources.c.sealed_in == environment)
    found: dict[int, tuple[bytes, set[str]]] = {}
    for number, document, entry in db.execute(query) if keys else ():
        artifact = search_entries.decode("artifacts", entry)
        if (
            isinstance(artifact, Artifact)
            and artifact.kind == "image"
            and artifact.sha256 in digests
        ):
            found.setdefault(number, (document, set()))[1].add(artifact.sha256)
    for number, (document, images) in found.items():
        yield number, seals.decode(document), images


def indexes_listing(db: Connection, tenant: str, digests: Collection[str]) -> dict[str, set[str]]:
    """Map each of these digests that is a platform of sealed indexes to those indexes' digests."""
    keys = {key_number(each[:DIGEST_PREFIX]) for each in digests}
    query = select(entries.c.document).filter_by(tenant=tenant, series="platforms").distinct()
    found = defaultdict(set)
    for document in db.scalars(query.where(entries.c.key.in_(_inline(keys)))).all() if keys else ():
        entry = msgspec.json.decode(document, type=Platform)
        # The entry only finds an index. The index's own bytes, which its digest pins, decide.
        if entry.sha256 in read_index(blobs.get(db, entry.index)).platforms:
            found[entry.sha256].add(entry.index)
    return found


def _runs_now() -> ColumnElement[bool]:
    """Give the condition for the seals whose release runs in their environment."""
    names = ("tenant", "service", "environment", "version")
    its = (tables.runs.c[name] == tables.seals.c[name] for name in names)
    return select(1).where(*its, tables.runs.c.until == "").exists()


def _spans(tenant: str, keys: set[int], column: Column[Any], *where: ColumnElement[bool]) -> CTE:
    """Select a column of the entries under these keys, with the numbers that have each entry."""
    query = select(*entries.c["tenant", "service", "series", "since", "until"], column)
    query = query.where(entries.c.tenant == tenant, entries.c.key.in_(_inline(keys)), *where)
    return query.cte("spans").prefix_with("MATERIALIZED")


def _within(spans: CTE) -> ColumnElement[bool]:
    """Give the condition for the sources that have an entry."""
    return and_(
        *(sources.c[name] == spans.c[name] for name in ("tenant", "service", "series")),
        sources.c.number >= spans.c.since,
        sources.c.number < spans.c.until,
    )


def _hits(scope: Scope, handles: Collection[Handle]) -> Select[Any]:
    """A row for each entry and source. Its `seal` is null if the release is out of scope."""
    table = tables.seals
    seal = select(table.c.id).where(
        _ITS_SEAL, scope.covers(table), _runs_now() if scope.running else true()
    )
    wanted = entries.c.fingerprint.in_(_inline({handle.fingerprint for handle in handles}))
    keys = {handle.key for handle in handles}
    spans = _spans(scope.caller.tenant, keys, entries.c.fingerprint, wanted)
    columns = sources.c["series", "source", "review", "time"]
    query = select(seal.scalar_subquery().label("seal"), spans.c.fingerprint, *columns)
    # What a review in another environment saw is shown only to those who may see that review.
    return query.join_from(spans, sources, _within(spans)).where(in_scope(scope.caller, sources))


def _inline(values: Collection[int] | Collection[str]) -> BindParameter[Any]:
    """There may be more of these numbers and digests than a statement takes parameters."""
    return bindparam(None, sorted(values), expanding=True, literal_execute=True)

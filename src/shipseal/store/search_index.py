"""Writes the search index, which holds nothing that cannot be made again from the seals.

One release of a service is much like the last, so only the difference is written. Each distinct
manifest or scan of a service gets the next number in its series. A row of `search_entries` says
from which number and until which one an entry was there, and a row of `search_sources` ties a
number to a sealed release. The caller holds the service's lock.
"""

import hashlib
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import NamedTuple

import msgspec
from msgspec import Struct
from sqlalchemy import Connection, bindparam, delete, func, select, text, update

from shipseal.advisories.hits import Known
from shipseal.canonical import digest
from shipseal.errors import RefusedError
from shipseal.model.facts import Facts
from shipseal.model.origin import read_index
from shipseal.model.verdict import Verdict
from shipseal.store import blobs, builds, reviews, search_entries, tables
from shipseal.store.builds import ReleaseKey
from shipseal.store.database import has_table, insert_new, insert_rows
from shipseal.store.search_entries import Series
from shipseal.store.tables import search_counts as counts
from shipseal.store.tables import search_entries as entries
from shipseal.store.tables import search_sources as sources

#: The `until` of an entry that the latest manifest or scan of its service still has.
_STILL_THERE = 2**62
_SERIES = ("tenant", "service", "series")
_NUMBER_OF = select(sources.c.number).where(sources.c.source == bindparam("source")).limit(1)
_LAST_NUMBER = select(func.max(sources.c.number)).where(
    *(sources.c[name] == bindparam(name) for name in _SERIES)
)
_NUMBERS = select(_NUMBER_OF.scalar_subquery(), _LAST_NUMBER.scalar_subquery())
_LINE = [counts.c[name] == bindparam(f"its_{name}") for name in ("tenant", "service")]
_COUNTED = ("releases", "unscanned", "unreadable")
_ADD_TO_COUNTS = (
    update(counts)
    .where(*_LINE, counts.c.environment == bindparam("its_environment"))
    .values({name: counts.c[name] + bindparam(f"its_{name}") for name in _COUNTED})
)
_SEALS_OF = select(tables.seals.c.document).where(
    *(tables.seals.c[name] == bindparam(f"its_{name}") for name in ReleaseKey._fields),
    # Naming the environments lets the unique index of `seals` serve.
    tables.seals.c.environment.in_(select(counts.c.environment).where(*_LINE)),
)
_OPEN = select(entries.c.document, entries.c.id).where(
    *(entries.c[name] == bindparam(name) for name in _SERIES), entries.c.until == _STILL_THERE
)
_CLOSE = update(entries).where(entries.c.id.in_(bindparam("ids", expanding=True)))
#: In place of a review's id, it marks what a recheck found.
RECHECK = "recheck"
_FORGET_RECHECKS = delete(sources).where(
    *(sources.c[name] == bindparam(name) for name in ("tenant", "service", "version", "sealed_in")),
    sources.c.series == "scans",
    sources.c.review == RECHECK,
    sources.c.source != bindparam("source"),
)
_COLUMNS = "tenant, service, series, since, until, key, fingerprint, document"
_BATCH = 10_000
_ReadBlob = Callable[[str], bytes]


class Sealed(Struct, frozen=True):
    """What the index reads of a `SealedRelease`."""

    tenant: str
    service: str
    version: str
    environment: str
    time: str
    review: str
    manifest_sha256: str
    facts_sha256: str
    verdict_sha256: str


class ReviewDigests(NamedTuple):
    """What one review of a release saw, and when."""

    review: str
    environment: str
    time: str
    manifest_sha256: str
    facts_sha256: str
    verdict_sha256: str


class _Scans(Struct):
    vulnerabilities: msgspec.Raw = msgspec.Raw(b"null")


_decode_seal = msgspec.json.Decoder(Sealed).decode


def key_number(key: str) -> int:
    """Return the number that stands for a key. Keys may share one, so readers check each entry."""
    return zlib.crc32(key.encode(errors="replace"))


def source_name(tenant: str, service: str, series: Series, *digests: str) -> str:
    """Name a manifest, or a scan with its verdict, within one series of a service."""
    return digest((tenant, service, series, *digests))


def add_seal(
    db: Connection, document: bytes, replaced: bytes | None, at_hand: Mapping[str, bytes]
) -> None:
    """Index a row of `seals`, and count it in place of the row that it `replaced`."""
    sealed = _decode_seal(document)

    def blob(name: str) -> bytes:
        return at_hand.get(name) or blobs.get(db, name)

    change = Counter(releases=1, unscanned=int(_is_unscanned(blob, sealed)))
    if replaced:
        change.subtract(
            {"releases": 1, "unscanned": int(_is_unscanned(blob, _decode_seal(replaced)))}
        )
    _add_sealed(db, blob, sealed)
    _count(db, sealed, change)


def add_review(db: Connection, release: ReleaseKey, judged: ReviewDigests) -> None:
    """Index what a review saw for each seal, in any environment, that its manifest already has."""
    for row in db.scalars(_SEALS_OF, _its(release._asdict())).all():
        if (sealed := _decode_seal(row)).manifest_sha256 == judged.manifest_sha256:
            _add_scan(db, partial(blobs.get, db), sealed, judged)


def add_recheck(db: Connection, sealed: Sealed, position: int, time: str, known: Known) -> None:
    """Index the hits of a release's latest recheck, in place of those of the one before."""
    seen = ReviewDigests(RECHECK, sealed.environment, time, "", "", "")
    digests = RECHECK, str(position)
    _add(db, sealed, seen, "scans", digests, lambda: search_entries.of_recheck(known))
    # The new source has the highest number, so no number is ever given twice.
    names = {name: getattr(sealed, name) for name in ("tenant", "service", "version")}
    source = source_name(sealed.tenant, sealed.service, "scans", *digests)
    db.execute(_FORGET_RECHECKS, {**names, "sealed_in": sealed.environment, "source": source})


def rebuild(db: Connection) -> tuple[int, int]:
    """Make the index anew. Returns how many sealed releases there are, and how many are damaged.

    A damaged release is counted as such, so that every search says so. Of a review that was
    judged more than once, the store has only the last judgement to index.
    """
    if db.dialect.name == "postgresql":
        db.execute(
            text("LOCK TABLE search_counts, search_sources, search_entries IN EXCLUSIVE MODE")
        )
    for table in (counts, sources, entries):
        db.execute(delete(table))
    total: Counter[str] = Counter()
    for sealed in _every_seal(db):
        change, blob = Counter(releases=1, unreadable=1), partial(blobs.get, db)
        with suppress(RefusedError, msgspec.DecodeError):
            _add_sealed(db, blob, sealed)
            for judged in _other_reviews(db, sealed):
                _add_scan(db, blob, sealed, judged)
            _add_last_recheck(db, sealed)
            change = Counter(releases=1, unscanned=int(_is_unscanned(blob, sealed)))
        _count(db, sealed, change)
        total.update(change)
    return total["releases"], total["unreadable"]


def totals_of(db: Connection, documents: Sequence[bytes]) -> tuple[int, int, int]:
    """Count some rows of `seals`: all of them, those with no scan, and those that are damaged."""
    unscanned = unreadable = 0
    for sealed in map(_decode_seal, documents):
        source = source_name(sealed.tenant, sealed.service, "artifacts", sealed.manifest_sha256)
        try:
            unscanned += _is_unscanned(partial(blobs.get, db), sealed)
            unreadable += db.scalar(_NUMBER_OF, {"source": source}) is None
        except (RefusedError, msgspec.DecodeError):
            unreadable += 1
    return len(documents), unscanned, unreadable


def _every_seal(db: Connection) -> Iterator[Sealed]:
    table, last = tables.seals, -1
    query = select(table.c.id, table.c.document).order_by(table.c.id).limit(_BATCH)
    while rows := db.execute(query.where(table.c.id > last)).all():
        last = rows[-1].id
        yield from (_decode_seal(row.document) for row in rows)


def _other_reviews(db: Connection, sealed: Sealed) -> Iterator[ReviewDigests]:
    """The reviews of the sealed manifest since it was sealed, and those of its replaced seals."""
    rows = reviews.of_release(db, ReleaseKey(sealed.tenant, sealed.service, sealed.version))
    since = next((each.updated for each in rows if each.id == sealed.review), sealed.time[:19])
    for review in reversed(rows):
        seen, environment = review.judgement, review.request.environment
        sealed_here = review.seal_sha256 and environment == sealed.environment
        if not seen or review.id == sealed.review or not (review.updated >= since or sealed_here):
            continue
        if seen.inputs.manifest_sha256 == sealed.manifest_sha256:
            digests = sealed.manifest_sha256, seen.facts_sha256, seen.verdict_sha256
            yield ReviewDigests(review.id, environment, f"{review.updated[:19]}Z", *digests)


def _add_last_recheck(db: Connection, sealed: Sealed) -> None:
    # An earlier migration rebuilds the index before this table is there.
    if not has_table(db, table := tables.rechecks):
        return
    names = {name: getattr(sealed, name) for name in (*ReleaseKey._fields, "environment")}
    query = select(table).filter_by(**names).order_by(table.c.position.desc()).limit(1)
    if row := db.execute(query).first():
        known = blobs.load(db, row.sha256, Known)
        if known.manifest_sha256 == sealed.manifest_sha256:
            add_recheck(db, sealed, row.position, row.time, known)


def _is_unscanned(blob: _ReadBlob, sealed: Sealed) -> bool:
    return (
        bytes(msgspec.json.decode(blob(sealed.facts_sha256), type=_Scans).vulnerabilities)
        == b"null"
    )


def _count(db: Connection, sealed: Sealed, change: Counter[str]) -> None:
    line = {"tenant": sealed.tenant, "service": sealed.service, "environment": sealed.environment}
    row = line | {name: change[name] for name in _COUNTED}
    if not db.execute(_ADD_TO_COUNTS, _its(row)).rowcount:
        insert_rows(db, counts, row)


def _its(values: Mapping[str, object]) -> dict[str, object]:
    """Name parameters so that an UPDATE does not take them for the columns to set."""
    return {f"its_{name}": value for name, value in values.items()}


def _add_sealed(db: Connection, blob: _ReadBlob, sealed: Sealed) -> None:
    digests = sealed.manifest_sha256, sealed.facts_sha256, sealed.verdict_sha256
    own = ReviewDigests(sealed.review, sealed.environment, sealed.time, *digests)
    manifest = blob(sealed.manifest_sha256)
    read = cache(lambda: search_entries.of_manifest(manifest))
    _add(db, sealed, own, "components", digests[:1], lambda: read()["components"])
    _add(db, sealed, own, "artifacts", digests[:1], lambda: read()["artifacts"])
    _add_scan(db, blob, sealed, own)
    if b'"kind":"image"' in manifest:
        _add_platforms(db, sealed, own, manifest)


def _add_platforms(db: Connection, sealed: Sealed, own: ReviewDigests, manifest: bytes) -> None:
    """Index the platforms of each sealed image whose index a build of the release recorded."""
    recorded = builds.newest_first(db, ReleaseKey(sealed.tenant, sealed.service, sealed.version))
    indexes = {index for build in recorded for index in build.snapshot.origin.indexes}
    images = search_entries.images_of(manifest) if indexes else frozenset()
    proven = {found: index for index in indexes if (found := read_index(index)).sha256 in images}
    if proven:
        blobs.put_all(db, list(proven.values()))
        listed = set[bytes]().union(*map(search_entries.of_index, proven))
        digests = tuple(sorted(index.sha256 for index in proven))
        _add(db, sealed, own, "platforms", digests, lambda: listed)


def _add_scan(db: Connection, blob: _ReadBlob, sealed: Sealed, judged: ReviewDigests) -> None:
    def read() -> set[bytes]:
        facts = msgspec.json.decode(blob(judged.facts_sha256), type=Facts)
        return search_entries.of_review(
            facts, msgspec.json.decode(blob(judged.verdict_sha256), type=Verdict)
        )

    _add(db, sealed, judged, "scans", (judged.facts_sha256, judged.verdict_sha256), read)


def _add(
    db: Connection,
    sealed: Sealed,
    judged: ReviewDigests,
    series: Series,
    digests: tuple[str, ...],
    read: Callable[[], set[bytes]],
) -> None:
    """Tie a source to a sealed release. Only one that the service never had is `read`."""
    scope = {"tenant": sealed.tenant, "service": sealed.service, "series": series}
    source = source_name(sealed.tenant, sealed.service, series, *digests)
    number, last = db.execute(_NUMBERS, {**scope, "source": source}).one()
    if number is None:
        number = (last or 0) + 1
        _write_difference(db, scope, number, read())
    release = {"version": sealed.version, "sealed_in": sealed.environment}
    review = {"review": judged.review, "environment": judged.environment, "time": judged.time}
    insert_new(db, sources, **scope, **release, **review, number=number, source=source)


def _write_difference(db: Connection, scope: dict[str, str], number: int, now: set[bytes]) -> None:
    before = db.execute(_OPEN, scope).all() if number > 1 else []
    gone = [row_id for document, row_id in before if document not in now]
    # In one order, so that the same store always gives the same rows.
    added = sorted(now.difference(document for document, _ in before))
    for start in range(0, len(gone), _BATCH):
        db.execute(_CLOSE, {"ids": gone[start : start + _BATCH], "until": number})
    for start in range(0, len(added), _BATCH):
        rows = [
            (key, hashlib.sha256(document).hexdigest()[:32], document)
            for document in added[start : start + _BATCH]
            for key in _key_numbers(scope["series"], document)
        ]
        if rows:
            _insert(db, (*scope.values(), number, _STILL_THERE), rows)


def _key_numbers(series: str, document: bytes) -> list[int]:
    return sorted(map(key_number, search_entries.keys_of(search_entries.decode(series, document))))


def _insert(db: Connection, shared: tuple[object, ...], rows: list[tuple[int, str, bytes]]) -> None:
    """Each driver's quickest way, since a service's first release may bring a million rows."""
    into = f"INSERT INTO {entries.name} ({_COLUMNS})"
    if db.dialect.name == "postgresql":
        arrays = "unnest(%b::bigint[], %b::text[], %b::bytea[])"
        columns = map(list, zip(*rows, strict=True))
        db.exec_driver_sql(
            f"{into} SELECT %s, %s, %s, %s, %s, * FROM {arrays}", (*shared, *columns)
        )
    else:
        db.exec_driver_sql(f"{into} VALUES (?, ?, ?, ?, ?, ?, ?, ?)", [shared + r for r in rows])

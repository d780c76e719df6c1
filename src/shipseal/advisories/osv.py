"""Reads one JSON file: an OSV record, a list of them, or CISA's catalog of exploited flaws."""

import re
from datetime import UTC, datetime
from functools import lru_cache

import msgspec
from msgspec import UNSET, Struct, UnsetType

from shipseal.advisories.records import PURL_TYPES, Affected, Catalog, EventKind, Range, Record
from shipseal.encoding import decode_text
from shipseal.errors import InputError
from shipseal.model.advisory_names import is_cve
from shipseal.model.facts import Severity
from shipseal.model.records import timestamp
from shipseal.model.severity import OsvScore, OsvSpecific, rate_osv
from shipseal.packages.purl import caseless, make_purl

_TYPES = {name.lower(): kind for name, kind in PURL_TYPES.items()}
_ADDRESS = re.compile(r"^[a-z+]+://|\.git$")
_EXPECTED = (
    "Give OSV records (https://ossf.github.io/osv-schema). A scanner's report goes to --evidence."
)


class _Range(Struct, gc=False):
    type: str
    events: list[dict[EventKind, str]]


class _Package(Struct, gc=False):
    ecosystem: str
    name: str


class _Affected(Struct, gc=False):
    package: _Package | None = None
    ranges: list[_Range] | None = None
    versions: tuple[str, ...] | None = None
    severity: list[OsvScore] | None = None
    ecosystem_specific: OsvSpecific | None = None
    database_specific: OsvSpecific | None = None


class _Exploited(Struct, gc=False):
    cve: str = msgspec.field(name="cveID", default="")


class _Record(Struct, gc=False):
    id: str = ""
    modified: str = ""
    withdrawn: str | None = None
    aliases: list[str] | None = None
    upstream: list[str] | None = None
    severity: list[OsvScore] | None = None
    affected: list[_Affected] | UnsetType | None = UNSET
    database_specific: OsvSpecific | None = None


class _File(_Record, gc=False):
    #: The answer of OSV's API, which may be one page of several.
    vulns: list[_Record] | None = None
    next_page_token: str = ""
    #: CISA's catalog.
    vulnerabilities: list[_Exploited] | None = None
    released: str = msgspec.field(name="dateReleased", default="")


_decode = msgspec.json.Decoder(_File | list[_Record]).decode


def read_json(name: str, data: bytes) -> list[Record] | Catalog:
    """Read a file's records, or its catalog. Raises InputError, naming the file and the cause."""
    try:
        file = _decode(decode_text(data))
        if isinstance(file, list):
            return list(map(_record, file))
        if file.vulnerabilities is not None and not file.id:
            return _catalog(file)
        if file.next_page_token:
            raise ValueError("it is one page of an answer that has more")
        return list(map(_record, [file] if file.vulns is None else file.vulns))
    except (ValueError, OverflowError, RecursionError) as error:
        raise InputError(
            str(error)[:300], source=name, remedy=_EXPECTED, code="invalid_advisory"
        ) from None


def _catalog(file: _File) -> Catalog:
    ids = {one.cve.strip().upper() for one in file.vulnerabilities or ()}
    if not ids or not all(map(is_cve, ids)):
        raise ValueError("it is no OSV record, and no catalog whose entries each have a cveID")
    return Catalog(tuple(sorted(ids)), _time("dateReleased", file.released)[:10])


def _record(record: _Record) -> Record:
    if not (name := record.id.strip()):
        raise ValueError("it is not an OSV record: it has no id")
    if record.affected is UNSET and not (record.modified or record.withdrawn):
        raise ValueError("it is not an OSV record: it has neither `affected` nor `modified`")
    severity = rate_osv(record.severity, record.database_specific)
    # The flaws of what a package bundles count as they do in a report of osv-scanner.
    inherited = filter(is_cve, record.upstream or ())
    affected = (_affected(one, severity) for one in record.affected or ())
    return Record(
        id=name,
        modified=_time("modified", record.modified),
        aliases=tuple(filter(None, map(str.strip, [*(record.aliases or ()), *inherited]))),
        withdrawn=bool(_time("withdrawn", record.withdrawn or "")),
        affected=tuple(filter(None, affected)),
    )


def _affected(entry: _Affected, severity: Severity) -> Affected | None:
    """None for a repository's commits, and for an ecosystem that is not matched here."""
    if entry.package is None or not (kind := _purl_type(entry.package.ecosystem)):
        return None
    if not (name := entry.package.name.strip()):
        raise ValueError("an affected package has no name")
    if severity == "unknown":
        severity = rate_osv(entry.severity, entry.database_specific, entry.ecosystem_specific)
    ranges = entry.ranges or ()
    return Affected(
        package=_package(kind, name),
        ranges=tuple([_range(one, name) for one in ranges if one.type != "GIT"]),
        versions=entry.versions or (),
        severity=severity,
        unfixed=bool(ranges) and not any("fixed" in e for one in ranges for e in one.events),
    )


def _range(span: _Range, package: str) -> Range:
    if span.type not in ("SEMVER", "ECOSYSTEM"):
        raise ValueError(
            f"a range of {package} has the type {span.type!r}; expected SEMVER, ECOSYSTEM or GIT"
        )
    events = [(kind, text.strip()) for event in span.events for kind, text in event.items()]
    if len(events) != len(span.events) or not all(text for _, text in events):
        raise ValueError(f"each event in a range of {package} must give exactly one version")
    if not any(kind == "introduced" for kind, _ in events):
        raise ValueError(f"a range of {package} has no `introduced` event")
    return Range(tuple(events), semver=span.type == "SEMVER")


def _time(field: str, text: str) -> str:
    try:
        moment = datetime.fromisoformat(text.upper()) if text else None
    except ValueError:
        raise ValueError(f"`{field}` is {text[:40]!r}; expected a time") from None
    if moment is None or moment.year == 1:  # Go's programs write that for no time at all.
        return ""
    return timestamp(moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC))


@lru_cache(maxsize=256)
def _purl_type(ecosystem: str) -> str:
    """A registry's address may follow the name, as in `Maven:https://repo.example.org`."""
    return _TYPES.get(ecosystem.partition(":")[0].strip().lower(), "")


@lru_cache(maxsize=4096)
def _package(kind: str, name: str) -> str:
    return caseless(make_purl(kind, _ADDRESS.sub("", name) if kind == "swift" else name)).lower()

"""OSV-Scanner's JSON report, versions 1 and 2."""

import re
from collections.abc import Iterator

from msgspec import Struct

from shipseal.errors import InputError
from shipseal.model.advisory_names import is_bulletin
from shipseal.model.facts import Vulnerability
from shipseal.model.severity import OsvScore, OsvSpecific, rate_osv
from shipseal.policy.scan_coverage import LANGUAGE_TYPES
from shipseal.readers.document import Document
from shipseal.readers.evidence.reading import Reading
from shipseal.readers.evidence.scans.advisories import record, scan
from shipseal.readers.evidence.scans.ecosystems import package_purl, system_types

_CVE = re.compile(r"CVE-[0-9-]+")


class _Package(Struct, frozen=True):
    name: str = ""
    version: str = ""
    ecosystem: str = ""
    commit: str = ""
    #: The installed package of a distribution, where `name` is its source package.
    os_package_name: str = ""
    deprecated: bool = False

    def purl(self) -> str:
        return package_purl(self.ecosystem, self.os_package_name or self.name, self.version)


class _Event(Struct):
    fixed: str | None = None


class _Range(Struct):
    type: str = ""
    events: list[_Event] | None = None


class _Affected(Struct):
    package: _Package = _Package()
    severity: list[OsvScore] | None = None
    ranges: list[_Range] | None = None


class _Advisory(Struct):
    id: str
    aliases: list[str] | None = None
    upstream: list[str] | None = None
    related: list[str] | None = None
    severity: list[OsvScore] | None = None
    affected: list[_Affected] | None = None
    database_specific: OsvSpecific | None = None


class _Group(Struct):
    ids: list[str] | None = None


class _Entry(Struct):
    package: _Package
    vulnerabilities: list[_Advisory] | None = None
    groups: list[_Group] | None = None
    license_violations: list[str] | None = None

    def has_complaint(self) -> bool:
        """Tell whether the entry would be in the report without --all-packages."""
        return bool(self.vulnerabilities or self.license_violations or self.package.deprecated)


class _Source(Struct):
    path: str = ""


class _Result(Struct):
    source: _Source
    packages: list[_Entry] | None = None


class _Image(Struct):
    os: str | None = None


class _Report(Struct):
    results: list[_Result] | None
    image_metadata: _Image | None = None
    experimental_generic_findings: list[object] | None = None


def read(document: Document) -> Reading:
    """Read the findings. Only with --all-packages does the report show what was scanned."""
    report = document.json(_Report)
    if report.experimental_generic_findings:
        raise document.error(
            "it has findings that are about no package, which are not read",
            place="$.experimental_generic_findings",
            remedy="Fix those, or run OSV-Scanner without its experimental detectors.",
            code="unread_format",
        )
    entries = [(one, result) for result in report.results or () for one in result.packages or ()]
    records = [found for one, result in entries for found in _records(one, result.source.path)]
    purls = [one.package.purl() for one, _ in entries]
    if not all(one.has_complaint() for one, _ in entries):
        return scan(records, listed=purls, ecosystems=["generic"] * (not all(purls)))
    systems = system_types(report.image_metadata.os if report.image_metadata else None)
    return scan(records, named=purls, ecosystems=(*LANGUAGE_TYPES - {"cocoapods"}, *systems))


def _names(advisory: _Advisory) -> list[str]:
    """A distribution's record gives its CVEs as `upstream`, or in older ones as `related`."""
    flaws = advisory.upstream or (advisory.related if is_bulletin(advisory.id) else None) or ()
    return [advisory.id, *(advisory.aliases or ()), *_CVE.findall(" ".join(flaws))]


def _records(entry: _Entry, path: str) -> Iterator[Vulnerability]:
    package = entry.package
    if not entry.vulnerabilities and any(group.ids for group in entry.groups or ()):
        raise InputError("it names advisories without their records", place=package.name)
    for advisory in entry.vulnerabilities or ():
        affected = [one for one in advisory.affected or () if one.package.name == package.name]
        scores = advisory.severity or [score for one in affected for score in one.severity or ()]
        spans = [span for one in affected for span in one.ranges or ()]
        fixes = [(span.type, event.fixed) for span in spans for event in span.events or ()]
        yield record(
            _names(advisory),
            rate_osv(scores, advisory.database_specific),
            package.name or path,
            package.version or package.commit,
            ecosystem=package.ecosystem if package.name else None,
            fixed_in=(fixed for kind, fixed in fixes if kind != "GIT"),
            unfixed=bool(spans) and not any(fixed for _, fixed in fixes),
            paths=[path],
        )

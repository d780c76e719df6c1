"""Trivy's JSON report, and the bare array that it wrote before version 0.20."""

from collections.abc import Iterator
from typing import Any, TypeVar

from msgspec import Struct, field
from msgspec.structs import replace

from shipseal.model.advisory_names import is_bulletin
from shipseal.model.facts import Finding, Subject, Vulnerability
from shipseal.model.severity import level_of, rate
from shipseal.readers.document import Document
from shipseal.readers.evidence.reading import Reading
from shipseal.readers.evidence.scans.advisories import record, scan
from shipseal.readers.evidence.scans.ecosystems import package_purl, purl_type
from shipseal.readers.evidence.scans.trivy_systems import UNSUPPORTED, System, sign_of_no_scan
from shipseal.readers.subjects import made_at, subject

T = TypeVar("T")

_FINDING_SCANS = {"config", "secret"}
_OTHER_SCANS = {*_FINDING_SCANS, "custom", "license", "license-file"}
#: Trivy lists the packages of these types, and looks none of them up.
_NEVER_SCANNED = {*UNSUPPORTED, "conda-environment", "conda-pkg", "coreos"}


class _Identifier(Struct, frozen=True, gc=False):
    purl: str | None = field(default=None, name="PURL")


class _Cvss(Struct, rename="pascal"):
    v2_score: float | None = None
    v2_vector: str | None = None
    v3_score: float | None = None
    v3_vector: str | None = None
    v40_score: float | None = None
    v40_vector: str | None = None

    def newest(self) -> tuple[float | None, str | None]:
        ratings = (self.v40_score, self.v40_vector), (self.v3_score, self.v3_vector)
        return next(filter(any, ratings), (self.v2_score, self.v2_vector))


class _Vulnerability(Struct, rename="pascal"):
    id: str = field(name="VulnerabilityID")
    pkg_name: str = ""
    installed_version: str | None = None
    fixed_version: str | None = None
    pkg_path: str | None = None
    pkg_identifier: _Identifier | None = None
    status: str | None = None
    severity: str | None = None
    vendor_ids: list[str] | None = field(default=None, name="VendorIDs")
    cvss: dict[str, _Cvss] | None = field(default=None, name="CVSS")


class _Package(Struct, rename="pascal", gc=False):
    name: str = ""
    version: str = ""
    release: str = ""
    src_name: str = ""
    src_version: str = ""
    identifier: _Identifier | None = None

    def purl(self, ecosystem: str | None) -> str:
        version = f"{self.version}-{self.release}" if self.release else self.version
        given = self.identifier.purl if self.identifier else None
        return package_purl(ecosystem, self.name, version, given)


class _Cause(Struct, rename="pascal"):
    start_line: int = 0


class _Check(Struct, rename="pascal"):
    """A secret or a misconfiguration. The members that quote the file are never read."""

    id: str = field(default="", name="ID")
    rule_id: str = field(default="", name="RuleID")
    title: str = ""
    severity: str | None = None
    status: str | None = None
    start_line: int = 0
    cause_metadata: _Cause | None = None


class _Suppressed(Struct, rename="pascal"):
    type: str
    finding: dict[str, Any]


class _Result(Struct, rename="pascal"):
    target: str = ""
    scanned: str = field(default="", name="Class")
    type: str | None = None
    packages: list[_Package] | None = None
    vulnerabilities: list[_Vulnerability] | None = None
    secrets: list[_Check] | None = None
    misconfigurations: list[_Check] | None = None
    experimental_modified_findings: list[_Suppressed] | None = None


class _Metadata(Struct, rename="pascal"):
    system: System | None = field(default=None, name="OS")
    image_id: str | None = field(default=None, name="ImageID")
    repo_digests: list[str] | None = None
    commit: str | None = None


class _Database(Struct, rename="pascal"):
    updated_at: str | None = None


class _Server(Struct):
    database: _Database | None = field(default=None, name="VulnerabilityDB")


class _Tool(Struct, rename="pascal"):
    version: str = ""
    server: _Server | None = None


class _Report(Struct, rename="pascal"):
    created_at: str | None = None
    artifact_name: str | None = None
    artifact_type: str | None = None
    metadata: _Metadata | None = None
    trivy: _Tool | None = None
    results: list[_Result] | None = None


def read(document: Document) -> Reading:
    """Read the vulnerabilities, secrets and misconfigurations, suppressed ones included."""
    if document.members:
        report = document.json(_Report)
    else:
        report = _Report(results=document.json(list[_Result]))
    results = report.results or []
    about, made = _subject(report), made_at(report.created_at)
    found = tuple(sorted({one for result in results for one in _findings(document, result)}))
    findings = found if found or any(one.scanned in _FINDING_SCANS for one in results) else None
    scanned = [one for one in results if one.scanned not in _OTHER_SCANS or one.vulnerabilities]
    sign = _sign_of_no_scan(report)
    if sign or (results and not scanned):
        if findings is None:
            raise document.error(
                f"Trivy listed the packages without scanning them: {sign}"
                if sign
                else "it shows no scan of packages for vulnerabilities",
                remedy="Run Trivy with --scanners vuln.",
                code="nothing_measured",
            )
        return Reading(kind="findings", subject=about, made=made, findings=findings)

    scanned = [one for one in scanned if one.type not in _NEVER_SCANNED or _has_flaws(one)]
    records, named = [], []
    for result in scanned:
        suppressed = _suppressed(document, result, _Vulnerability, "vulnerability")
        for entry in (*(result.vulnerabilities or ()), *suppressed):
            records.append(one := _record(entry, result))
            named.append(one.purl or package_purl(result.type, one.package, one.version))
    # Where packages are listed at all, a result that lists none saw none.
    covered = [one for one in scanned if one.packages] or scanned
    server = report.trivy.server if report.trivy else None
    reading = scan(
        records,
        ecosystems=(purl_type(one.type) or "generic" for one in covered),
        listed=(one.purl(result.type) for result in scanned for one in result.packages or ()),
        named=named,
        subject=about,
        made=made,
        database_built=made_at(server.database.updated_at) if server and server.database else "",
        end_of_life=_end_of_life(report),
    )
    return replace(reading, findings=findings)


def _has_flaws(result: _Result) -> bool:
    modified = result.experimental_modified_findings or ()
    return bool(result.vulnerabilities) or any(one.type == "vulnerability" for one in modified)


def _sign_of_no_scan(report: _Report) -> str:
    results = report.results or []
    system = report.metadata.system if report.metadata else None
    of_system = [one for one in results if one.scanned == "os-pkgs"]
    is_recent = report.trivy and report.trivy.version
    if not (is_recent and system and of_system) or any(map(_has_flaws, results)):
        return ""
    packages = [package for result in of_system for package in result.packages or ()]
    binaries = [f"{one.name}@{one.version}-{one.release}" for one in packages]
    sources = [f"{one.src_name}@{one.src_version}" for one in packages]
    return sign_of_no_scan(system, [*binaries, *sources])


def _suppressed(document: Document, result: _Result, shape: type[T], *kinds: str) -> list[T]:
    modified = result.experimental_modified_findings or ()
    return [document.convert(one.finding, shape) for one in modified if one.type in kinds]


def _subject(report: _Report) -> Subject:
    metadata = report.metadata or _Metadata()
    is_image = report.artifact_type == "container_image"
    return subject(
        None if is_image else report.artifact_name,
        image=report.artifact_name if is_image else None,
        registry_digests=metadata.repo_digests or (),
        local_digests=[metadata.image_id],
        commits=[metadata.commit],
    )


def _end_of_life(report: _Report) -> str:
    system = report.metadata.system if report.metadata else None
    return str(system) if system and system.ended else ""


def _record(found: _Vulnerability, result: _Result) -> Vulnerability:
    vendors = (name for name in found.vendor_ids or () if name[:5] == "GHSA-" or is_bulletin(name))
    return record(
        [found.id, *vendors],
        rate(found.severity, map(_Cvss.newest, (found.cvss or {}).values())),
        found.pkg_name,
        found.installed_version,
        purl=found.pkg_identifier.purl if found.pkg_identifier else None,
        ecosystem=result.type,
        fixed_in=(found.fixed_version or "").split(","),
        paths=[found.pkg_path or result.target],
        unfixed=found.status != "fixed",
    )


def _findings(document: Document, result: _Result) -> Iterator[Finding]:
    suppressed = _suppressed(document, result, _Check, "secret", "misconfiguration")
    for check in (*(result.secrets or ()), *(result.misconfigurations or ()), *suppressed):
        if check.status != "PASS":
            severity = rate(check.severity)
            yield Finding(
                rule=check.rule_id or check.id,
                level=level_of(severity),
                path=result.target,
                line=(check.cause_metadata or check).start_line,
                message=check.title,
                tool="Trivy",
                security=severity,
            )

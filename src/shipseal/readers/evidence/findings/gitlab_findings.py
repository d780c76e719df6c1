"""GitLab's SAST and secret detection reports."""

from msgspec import Struct

from shipseal.model.facts import Finding
from shipseal.model.severity import level_of, rate
from shipseal.readers.document import Document
from shipseal.readers.evidence.coverage.lines import Count, source_path
from shipseal.readers.evidence.gitlab_job import Job
from shipseal.readers.evidence.reading import Reading
from shipseal.redaction import REDACTED


class _Named(Struct):
    name: str = ""
    value: str | int = ""


class _Location(Struct):
    file: str = ""
    start_line: Count | None = None


class _Entry(Struct):
    name: str | None = None
    message: str | None = None
    severity: str | None = None
    location: _Location | None = None
    identifiers: list[_Named] | None = None
    scanner: _Named | None = None
    #: In secret detection, the secret itself.
    raw_source_code_extract: str | None = None


class _Report(Struct):
    vulnerabilities: list[_Entry] | None
    scan: Job | None = None


def read(document: Document) -> Reading:
    """Read each entry as a finding. Descriptions and extracts may quote a secret, and are left."""
    report = document.json(_Report)
    scan = report.scan or Job()
    scan.check_success()
    findings = sorted(_finding(entry, scan) for entry in report.vulnerabilities or ())
    return Reading(kind="findings", made=scan.made(), findings=tuple(findings))


def _finding(entry: _Entry, scan: Job) -> Finding:
    title = entry.name or entry.message or ""
    if secret := (entry.raw_source_code_extract or "").strip():
        title = title.replace(secret, REDACTED)
    primary = entry.identifiers[0] if entry.identifiers else _Named()
    location = entry.location or _Location()
    severity = rate(entry.severity)
    return Finding(
        rule=str(primary.value) or primary.name or title,
        level=level_of(severity),
        path=source_path(location.file) if location.file else "",
        line=location.start_line or 0,
        message=title,
        tool=(entry.scanner or scan.scanner or _Named()).name,
        security=severity,
    )

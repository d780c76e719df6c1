"""Many reports to one set of facts, whatever their order."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import TypeVar

from msgspec.structs import replace

from shipseal.canonical import sha256
from shipseal.errors import UnusableReportError
from shipseal.model.facts import Facts, Report
from shipseal.model.vulnerabilities import merge_vulnerabilities
from shipseal.readers.evidence.coverage.union import merge_coverage
from shipseal.readers.evidence.formats import read_report
from shipseal.readers.evidence.reading import Reading
from shipseal.readers.evidence.tests.cases import merge_tests
from shipseal.redaction import redact_all

T = TypeVar("T")


def read_facts(
    files: Iterable[tuple[str, bytes]],
    read: Callable[[str, bytes], Reading] = read_report,
    *,
    cite_statements: bool = False,
) -> Facts:
    """Read reports, and merge what they say.

    Every file is listed as a report, with its problem if it has one. Equal bytes count once.
    With `cite_statements`, reports and VEX statements name the payloads that they were read from.
    """
    readings: dict[str, Reading] = {}
    problems: dict[str, str] = {}
    named = set()
    for name, data in files:
        digest = sha256(data)
        named.add((name, digest))
        if digest in readings or digest in problems:
            continue
        try:
            found = read(name, data)
            readings[digest] = found if cite_statements else _uncited(found)
        except UnusableReportError as error:
            problems[digest] = _problem(error)
    reports = tuple(
        Report(name, digest, one.kind, one.format, "", one.subject, one.made, one.statements)
        if (one := readings.get(digest))
        else Report(name, digest, problem=problems[digest])
        for name, digest in sorted(named)
    )
    scans = (replace(one.scan, report=digest) for digest, one in readings.items() if one.scan)
    facts = _merged(reports, list(readings.values()))
    return redact_all(replace(facts, scans=tuple(sorted(scans))))


def _uncited(reading: Reading) -> Reading:
    if not reading.statements:
        return reading
    vex = reading.vex and tuple(replace(one, statement="") for one in reading.vex)
    return replace(reading, statements=(), vex=vex)


def _merged(reports: tuple[Report, ...], readings: Sequence[Reading]) -> Facts:
    tests = [(reading.format, reading.cases) for reading in readings if reading.tests]
    coverage = _given(reading.coverage for reading in readings)
    findings = _given(reading.findings for reading in readings)
    # A scanner that saw no package found nothing, which is not to say that there is nothing.
    scans = _given(
        reading.vulnerabilities
        for reading in readings
        if reading.vulnerabilities or (reading.scan and reading.scan.ecosystems)
    )
    return Facts(
        reports=reports,
        tests=merge_tests(tests) if tests else None,
        coverage=merge_coverage(coverage) if coverage else None,
        findings=tuple(sorted(chain(*findings))) if findings else None,
        vulnerabilities=merge_vulnerabilities(chain(*scans)) if scans else None,
        vex=tuple(sorted({said for reading in readings for said in reading.vex or ()})),
        metrics=tuple(sorted({one for reading in readings for one in reading.metrics or ()})),
    )


def _given(parts: Iterable[T | None]) -> list[T]:
    return [part for part in parts if part is not None]


def _problem(error: UnusableReportError) -> str:
    cause = ": ".join(filter(None, (error.place, error.cause)))
    return f"{cause.rstrip('.')}. {error.remedy}" if error.remedy else cause

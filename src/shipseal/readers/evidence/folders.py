"""Tells the reports in a folder from the other files that tools leave there.

Whatever may hold a failure is given to the gate, which reads it or calls it unusable.
"""

import re
from collections.abc import Callable
from typing import Literal, NamedTuple

from msgspec import Raw

from shipseal.errors import InputError
from shipseal.readers.document import Document, Format
from shipseal.readers.evidence import unread
from shipseal.readers.evidence.attested import holds_report
from shipseal.readers.evidence.formats import REPORT_EXTENSIONS, recognise
from shipseal.readers.evidence.metrics.prometheus import is_sample
from shipseal.readers.evidence.reading import Reading
from shipseal.readers.evidence.slsa import VULNERABILITIES, holds_provenance, may_hold_scan
from shipseal.readers.inventory import formats as inventories
from shipseal.readers.inventory.sboms.attestation import predicates

#: How much of a file's start `tell` needs.
HEAD_BYTES = 64 * 1024

_REPORT_NAME = re.compile(r"junit|\Atest-|trivy|grype|snyk|osv|audit|(?<![a-z])scan|sast")
_REPORT_START = re.compile(
    r"<(?:testsuites?|TestRun|test-run|test-results|coverage|report|assemblies|testng-results)\b"
    r'|"(?:runs|SchemaVersion|Target|matches|results|auditReportVersion|advisories|vulns|metrics'
    r"|vulnerabilities|statements|root_group|evalId|eval_case_results|evalCaseResults|testResults"
    r'|executed_lines|statementMap)"\s*:|"total"\s*:\s*\{\s*"lines"'
    r'|"(?:\$schema|@context)"\s*:\s*"[^"]*(?:sarif|openvex)'
)
#: What a tool that is not known here would write of a failed test, a finding or a vulnerability.
_FAILURE = re.compile(
    r'"(?:severity|vulnerabilit\w++|rule_?id|check_?id|detectorname)"\s*+:\s*+(?!\[\s*+\]|null)'
    r'|"(?:findings|violations|issues|offenses|errors|fail(?:s|ed|ures?)?(?:_?(?:count|tests))?)"'
    r'\s*+:\s*+(?:[1-9]|true|[\[{]\s*+[^\s\]}])|"(?:success|passed|ok)"\s*+:\s*+false'
    r'|\b(?:status|state|outcome|result)"?\s*+[:=]\s*+"(?:fail|error|broken)'
    r"|<(?:failure|error|violation|issue|finding|vulnerability|testcase|test-case)[\s>/]"
    r'|\b(?:severity="|fail(?:ed|ures)="[1-9]|success="false")|\b(?:cve-\d{4}-\d|ghsa-\w{4}-)',
    re.IGNORECASE,
)
_REPORT_LINES = re.compile(
    r'"(?:SchemaVersion|auditReportVersion|vulnerabilities|matches|runs|DetectorName|noqa_row'
    r'|template-id|check_name|ruleId|pytest_version)"\s*:'
)
#: Logs start with brackets too, as in `[INFO]`, `[2031-06-30 12:00]` and `<13>`.
_JSON_OR_XML = re.compile(r'\{|\[\s*(?:[\[\]{"]|\Z)|<[?!A-Za-z]')
_INVENTORY_START = re.compile(r'"(?:bomFormat|spdxVersion|SPDXID|lockfileVersion)"\s*:|<bom\b')
_PAGE = re.compile(r"(?is)(?:<\?xml.*?>\s*|<!--.*?-->\s*)*+<(?:!doctype\s+)?(html|svg)\b")
_JSON_LINES = re.compile(r"\{.*\}[ \t]*\n\s*\{")
_COMMENTED_JSON = re.compile(r"(?m)^\s*(?://|/\*)")
_IMAGES = (b"\x89PNG", b"\xff\xd8\xff", b"GIF8")
#: macOS keeps the attributes of `junit.xml` in a `._junit.xml` that starts so.
_APPLE_DOUBLE = b"\x00\x05\x16\x07"


class Told(NamedTuple):
    """What a file in a folder is, and what to do with it."""

    #: A suspect is in no known format, and may be a report. A companion is passed over only
    #: beside the reports that say what it says.
    role: Literal["report", "suspect", "companion", "archive", "other"]
    #: The name of its format, or else a few words such as `a page`.
    what: str


def tell(name: str, head: bytes, whole: Callable[[], bytes | None]) -> Told:
    """Tell what a file is. `whole` is called only for JSON and XML, and may give None."""
    start = Document(name, head)
    if not start.head:
        return _by_name(start, "empty")
    if page := _PAGE.match(start.head):
        # A download that failed leaves the server's error page under the report's name.
        return _by_name(start, "an image" if page[1].lower() == "svg" else "a page")
    if inventories.is_attestation(start):
        return _tell_attestations(Document(name, whole() or head))
    if _JSON_LINES.match(start.head) or not _JSON_OR_XML.match(start.head):
        return _tell_text(start)
    if (data := whole()) is None:
        return _tell_broken(start)
    document = Document(name, data)
    try:
        return _tell_structured(document)
    except InputError:
        return _tell_broken(document)


def _tell_attestations(document: Document) -> Told:
    """A file may hold several, one after another. One that cannot be opened may hide anything."""
    try:
        if holds_report(document):
            return Told("report", "attested")
        if holds_provenance(document):
            return Told("report", "slsa")
        if next(predicates(document), None):
            return _tell_unread_attestation(document)
        return _tell_structured(document)
    except InputError:
        if re.search(r'"(?:payloadType|predicateType)"\s*:', document.head):
            return Told("suspect", "a broken attestation")
        return _tell_text(document) if _JSON_LINES.match(document.head) else _tell_broken(document)


def _tell_text(start: Document) -> Told:
    try:
        known = recognise(start)
    except InputError:
        # Logs in JSON lines speak of errors too, so only the words of reports count here.
        is_report = _REPORT_LINES.search(start.head) or _named_as_report(start)
        if is_report or _JSON_LINES.match(start.head):
            return Told("suspect" if is_report else "other", "a log")
        return _by_name(start, "a log")
    if known and (known.name != "prometheus" or _is_metrics(start)):
        return _of_format(known)
    if start.data.startswith(_APPLE_DOUBLE):
        return Told("other", "a file's attributes")
    if start.data.startswith(_IMAGES):
        return Told("other", "an image")
    if "\0" in start.head:
        return _by_name(start, "a binary file")
    if inventories.recognise(start):
        return _by_name(start, "an inventory")
    return _by_name(start, "a log or other text")


def _is_metrics(start: Document) -> bool:
    """A log may well start with a word and a number. Only metrics go on that way."""
    if re.search(r"(?m)^# (?:HELP|TYPE) |^[\w:]+\{\w+=\"", start.head) or _named_as_report(start):
        return True
    rows = [row for row in start.head.split("\n")[:-1] if row.strip() and row[0] != "#"]
    return (
        bool(rows)
        and not start.base_name.endswith(".log")
        and all(is_sample(row) and not row.split()[0].endswith(":") for row in rows)
    )


def _tell_structured(document: Document) -> Told:
    if known := recognise(document):
        return _of_format(known)
    listed = inventories.recognise(document)
    # Many tools keep their results under `items`.
    if listed and listed.name != "items":
        return Told("other", "an inventory")
    if document.is_json:
        document.json(Raw)
    if document.members.keys() & {"payloadType", "dsseEnvelope", "predicateType"}:
        return _tell_unread_attestation(document)
    what = "an inventory" if listed else f"{'JSON' if document.is_json else 'XML'} of another kind"
    told = _by_content(document, document.text, what)
    if document.xml_root and told.role == "other":
        # Only reading to the end shows that it was not cut short before its first failure.
        for _ in document.xml_walk():
            pass
    return told


def _tell_unread_attestation(document: Document) -> Told:
    return Told("suspect" if may_hold_scan(document) else "other", "an attestation")


def _tell_broken(document: Document) -> Told:
    """JSON or XML that does not parse, or is too large to, is told by its start and its name."""
    try:
        if known := recognise(Document(document.name, document.data[:HEAD_BYTES])):
            return Told("report", known.name)
    except InputError:
        pass
    head = document.head
    if _INVENTORY_START.search(head):
        if VULNERABILITIES.search(head):
            return Told("suspect", "a broken scan")
        return Told("suspect" if _named_as_report(document) else "other", "an inventory")
    if _REPORT_START.search(head) or (document.is_json and _FAILURE.search(head)):
        return Told("suspect", "a broken report")
    if _COMMENTED_JSON.search(head) or len(document.data) == HEAD_BYTES:
        return _by_content(document, "", "JSON or XML of another kind")
    return _by_name(document, "a log or other text")


def _of_format(known: Format[Reading]) -> Told:
    if known is unread.ARCHIVE:
        return Told("archive", known.name)
    if known is unread.OWN_VERDICT:
        return Told("other", known.name)
    if known in unread.COMPANIONS:
        return Told("companion", known.name)
    return Told("suspect" if known.name == "tool-error" else "report", known.name)


def _by_content(document: Document, text: str, what: str) -> Told:
    return Told("suspect" if _FAILURE.search(text) or _named_as_report(document) else "other", what)


def _by_name(document: Document, what: str) -> Told:
    """For a file that is not what its extension promises, such as an empty `results.xml`."""
    return Told("suspect" if has_report_extension(document.base_name) else "other", what)


def has_report_extension(name: str) -> bool:
    """Tell whether a name ends as those of reports do. Logs and notes share some of the endings."""
    stem, dot, ending = name.lower().rpartition("/")[2].rpartition(".")
    if ending in ("out", "info"):
        return stem == "c" or "cov" in stem
    return dot + ending in REPORT_EXTENSIONS


def _named_as_report(document: Document) -> bool:
    """Only a report is named so. Plenty of other files end in `.json` or `.xml`."""
    name = document.base_name
    if name.endswith((".json", ".jsonl", ".xml")):
        return bool(_REPORT_NAME.search(name))
    return has_report_extension(name)

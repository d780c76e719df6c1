"""What shipseal reads from one file, be it an inventory or a report."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from msgspec import Raw

from shipseal.errors import InputError, UnusableReportError
from shipseal.packages.components import Component, sort_components
from shipseal.readers.document import Document
from shipseal.readers.inventory import nothing_listed, read_listed
from shipseal.readers.inventory.formats import is_attestation
from shipseal.readers.inventory.unread import unread

# A file that does not parse has no members to go by, so the first telling word decides.
_TELLING = (
    r'"(?:components|items|lockfileVersion|spdxVersion|SPDXID|@graph)"\s*:|<bom\b'
    r'|(?P<report>"(?:runs|SchemaVersion|Target|matches|results|auditReportVersion|advisories'
    r"|vulns|vulnerabilities|statements|metrics|root_group|evalId|eval_case_results|evalCaseResults"
    r'|eval_set_result_id|executed_lines|statementMap|total|actions|error)"\s*:'
    r"|sarif|openvex|<(?:testsuites?|TestRun|test-run|coverage|report)\b)"
)


class Inspection(NamedTuple):
    """A file's kind and format, and a summary of what was read from it."""

    kind: str
    format: str
    summary: Mapping[str, int | float]
    #: An inventory's components. A report has None.
    items: tuple[Component, ...] | None


def inspect_file(name: str, data: bytes) -> Inspection:
    """Read a file as an inventory or a report, whichever it is.

    Raises UnusableReportError for a report that proves nothing, and otherwise InputError.
    """
    document = Document(name, data)
    try:
        return _inspect(document)
    except InputError as error:
        if _starts_as_report(document):
            raise UnusableReportError(
                error.cause, source=name, place=error.place, remedy=error.remedy, code=error.code
            ) from None
        raise


def _inspect(document: Document) -> Inspection:
    try:
        inventory = read_listed(document)
    except InputError:
        from shipseal.readers.evidence import recognise_stream

        # A report in JSON lines looks like broken JSON to the readers of inventories.
        if not (document.is_json and recognise_stream(document)):
            raise
        inventory = None
    if inventory and (components := sort_components(inventory.components)):
        return Inspection(
            "inventory", inventory.format, {"components": len(components)}, components
        )

    from shipseal.readers import evidence

    try:
        report = evidence.recognise(document)
    except InputError as error:
        # Attestations in JSON lines look like broken JSON to the readers of reports.
        raise (is_attestation(document) and unread(document)) or error from None
    if report is None:
        raise nothing_listed(document, inventory, wanted="inventory or report")
    reading = evidence.read_report(document.name, document.data)
    return Inspection(reading.kind, reading.format, reading.summary(), None)


def _starts_as_report(document: Document) -> bool:
    """Of JSON or XML that is broken. Any other file has been told by its content."""
    try:
        _ = document.json(Raw) if document.is_json else document.xml_root
    except InputError:
        word = re.search(_TELLING, document.head)
        return bool(word and word["report"])
    return False

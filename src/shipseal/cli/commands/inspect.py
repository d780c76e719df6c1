"""`shipseal inspect`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click
from msgspec import to_builtins

from shipseal.cli import options, output
from shipseal.errors import Exit, UnusableReportError
from shipseal.limits import LIMITS
from shipseal.packages.components import Component
from shipseal.render.text import plain

if TYPE_CHECKING:
    from shipseal.readers.inspection import Inspection

_CAP = 20


@click.command(
    epilog=options.example(
        "shipseal inspect reports/junit.xml", "shipseal inspect package-lock.json --json"
    )
)
@click.argument("file", type=options.PATH)
@options.json_option
def inspect(file: Path) -> Exit:
    """Show what shipseal reads from an inventory or a report.

    The exit code is 3 for a report that proves nothing, such as one in which no test ran.
    """
    from shipseal.files.inputs import read_file
    from shipseal.files.listing import printable
    from shipseal.readers.inspection import inspect_file

    name = printable(str(file))
    try:
        found = inspect_file(name, read_file(file, limit=LIMITS.inventory_bytes))
    except UnusableReportError as error:
        output.result({"incomplete": error.message, "remedy": error.remedy, "code": error.code})
        raise
    output.result(_document(found))
    _describe(name, found)
    return Exit.OK


def _document(found: "Inspection") -> dict[str, object]:
    document: dict[str, object] = {
        "kind": found.kind,
        "format": found.format,
        "summary": found.summary,
    }
    if found.items is not None:
        # An item always has a version, though a component's encoding leaves an empty one out.
        document["items"] = [
            each if each.version else to_builtins(each) | {"version": ""} for each in found.items
        ]
    return document


def _describe(name: str, found: "Inspection") -> None:
    output.say(f"{plain(name)}: {found.kind} ({found.format})")
    labels = [plain(key) for key in found.summary]
    width = max(map(len, labels), default=0)
    for label, value in zip(labels, found.summary.values(), strict=True):
        output.say(f"  {label:<{width}}  {value:,}")
    if found.items:
        output.say()
        output.table(("NAME", "VERSION", "LICENCE", "PURL"), map(_row, found.items[:_CAP]))
        if len(found.items) > _CAP:
            output.say(f"… and {len(found.items) - _CAP:,} more, which --json lists")


def _row(component: Component) -> tuple[str, ...]:
    name = component.name + (" (dev)" if component.dev else "")
    cells = (name, component.version, ", ".join(component.licenses))
    return (*(plain(cell or "-", 50) for cell in cells), component.purl or "-")

"""Showing a verdict, and keeping the `--report` files true to the latest run."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import click

from shipseal.cli import output
from shipseal.errors import InputError
from shipseal.files.output_kinds import REPORT
from shipseal.files.outputs import clear_output, write_output
from shipseal.render.document import as_document
from shipseal.render.sheet import Sheet, Summary
from shipseal.render.terminal import terminal


def clear_reports(
    reports: Sequence[Path],
    inputs: Iterable[Path | None] = (),
    ships_as: Callable[[Path], str] | None = None,
) -> None:
    """Remove an earlier run's reports. Call it first, so that none outlives a failed run."""
    sources = [Path(os.path.realpath(path)) for path in inputs if path]
    refusals = []
    for report in reports:
        try:
            _check_destination(report, sources)
            if ships_as and (name := ships_as(report)):
                raise InputError(
                    "a report may not be written among the artifacts",
                    source=str(report),
                    remedy=f"Give --report another place, or add --exclude /{name}",
                )
            clear_output(report, REPORT)
        except (InputError, OSError) as refusal:
            refusals.append(refusal)
    if refusals:
        raise refusals[0]


def show_sheet(sheet: Sheet | Summary, *, reports: Sequence[Path] = (), **more: object) -> None:
    """Write every report or none, then print the verdict. `more` is added to its JSON."""
    if reports:
        _write_reports(sheet, reports)
    if output.wants_json():
        output.print_json(as_document(sheet) | more)
    else:
        color = output.wants_color()
        click.echo(terminal(sheet, color), nl=False, color=color)


def _check_destination(report: Path, sources: list[Path]) -> None:
    from shipseal.render.render import check_extension
    from shipseal.workflows.evidence import may_be_report

    check_extension(report.suffix, source=str(report))
    real = Path(os.path.realpath(report))
    # In an evidence folder it could replace a failing report.
    if real in sources or (any(map(real.is_relative_to, sources)) and may_be_report(real)):
        raise InputError(
            "a report may not be written among this run's inputs",
            source=str(report),
            remedy="Give --report another name, outside the evidence folder.",
        )


def _write_reports(sheet: Sheet | Summary, reports: Sequence[Path]) -> None:
    from shipseal.render.render import render

    try:
        for report in reports:
            write_output(report, REPORT, render(sheet, report.suffix))
    except BaseException:
        for report in reports:
            with suppress(InputError, OSError):
                clear_output(report, REPORT)
        raise

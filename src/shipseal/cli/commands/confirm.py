"""`shipseal confirm`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from shipseal.cli import options, output
from shipseal.cli.connect import target_options
from shipseal.cli.destinations import Saving
from shipseal.files.output_kinds import CONFIRMATION
from shipseal.files.outputs import clear_output, write_output

if TYPE_CHECKING:
    from shipseal.workflows.session import Target


def _clear(out: Path, file: Path | None, trust: Path | None, **_: object) -> None:
    clear_output(out, CONFIRMATION, (file, trust))


@click.command(
    cls=Saving,
    clear=_clear,
    epilog=options.example("shipseal confirm items.json --out runs/result.json"),
)
@click.argument("file", type=options.PATH)
@click.option(
    "--out",
    type=options.PATH,
    default="runs/result.json",
    show_default=True,
    metavar="FILE",
    help="Where the result goes.",
)
@target_options
@options.json_option
def confirm(file: Path, out: Path, target: "Target") -> None:
    """Have the tools build a manifest of a list of items, and the reviewer check it.

    FILE is {"items": [{"name": ..., "version": ...}]}. No policy is applied, and nothing is sealed.
    """
    from shipseal.canonical import canonical
    from shipseal.workflows import confirm as confirm_workflow

    _clear(out, file, target.trust)
    result = confirm_workflow.confirm(target, file)
    write_output(out, CONFIRMATION, canonical(result) + b"\n")
    count = result.manifest.count
    output.result({"accepted": result.accepted, "count": count, "result_file": str(out)})
    output.say(f"Confirmed {count:,} item{'s' * (count != 1)}", fg="green")
    output.say(f"  sha256  {result.sha256}\n  result  {out}")

"""`shipseal log`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from shipseal.cli import options, output
from shipseal.cli.connect import call, target_options

if TYPE_CHECKING:
    from shipseal.workflows.session import Target


@click.group(epilog=options.example("shipseal log verify"))
def log() -> None:
    """Check or export the log of everything that changed state."""


@log.command(
    epilog=options.example(
        "shipseal log verify --since shop-1.4.0-production.seal",
        "shipseal log verify log.jsonl --trust trust.json",
    )
)
@click.argument("file", type=options.PATH, required=False)
@click.option(
    "--since",
    "--checkpoint",
    "--seal",
    "earlier",
    type=options.PATH,
    multiple=True,
    metavar="FILE",
    help="An earlier seal, trust file, export or checkpoint, whose history the log must extend. "
    "Repeatable.",
)
@target_options
@options.json_option
def verify(file: Path | None, earlier: tuple[Path, ...], target: "Target") -> None:
    """Check that no entry was edited, dropped or moved, and that the records agree with the log.

    FILE is an export. It needs no store, and has no records.
    """
    from shipseal.workflows import log as log_workflow

    if file:
        checkpoint, checked = log_workflow.verify_file(target, file, earlier), None
    else:
        checkpoint, checked = call(
            target, lambda session: log_workflow.verify_stored(session, earlier)
        )
    head = {"origin": checkpoint.origin, "size": checkpoint.size, "root": checkpoint.root.hex()}
    scope = {"records": checked and checked.records, "tenant": checked and checked.tenant}
    output.result({"verified": True, **head, **scope})
    output.say(f"The log is intact: {checkpoint.size:,} entries.", fg="green")
    output.say(
        f"These records agree with it: {checked.summary}."
        if checked
        else "An export has no records, so none was checked."
    )
    if not earlier and not target.trust:
        output.say("To rule out a rewrite by the key's holder too, give --since a seal.")


@log.command(epilog=options.example("shipseal log export > log.jsonl"))
@options.save_option
@target_options
def export(out: Path | None, target: "Target") -> None:
    """Print the signed checkpoint and then each entry, as JSON lines."""
    from shipseal.files.output_kinds import LOG_EXPORT
    from shipseal.files.outputs import write_output
    from shipseal.tlog.history import export_lines
    from shipseal.workflows.log import whole_log

    data = b"".join(export_lines(*call(target, whole_log)))
    if out:
        write_output(out, LOG_EXPORT, data)
    else:
        output.print_file(data.decode())

"""`shipseal doctor`."""

from typing import TYPE_CHECKING

import click
from msgspec.structs import replace

from shipseal.cli import options, output
from shipseal.cli.connect import target_options
from shipseal.errors import Exit
from shipseal.render.text import plain

if TYPE_CHECKING:
    from shipseal.workflows.session import Target

_COLORS = {"ok": "green", "warning": "yellow", "problem": "red"}


@click.command(
    epilog=options.example(
        "shipseal doctor", "shipseal doctor --reviewer https://gate.example.org --trust trust.json"
    )
)
@target_options
@options.json_option
def doctor(target: "Target") -> Exit:
    """Check the home, keys, clock, services and trust, and say what to fix.

    It changes nothing. The exit code is 1 if it finds a problem.
    """
    from shipseal.doctor.examination import examine

    findings = [replace(one, message=output.discreet(one.message)) for one in examine(target)]
    healthy = all(finding.status != "problem" for finding in findings)
    output.result({"healthy": healthy, "findings": findings})
    for finding in findings:
        line = f"{finding.status:<8} {finding.topic:<9} {plain(finding.message)}"
        output.say(line, fg=_COLORS[finding.status])
        if finding.remedy:
            output.say(f"{'':<18} {plain(finding.remedy)}")
    return Exit.OK if healthy else Exit.REFUSED

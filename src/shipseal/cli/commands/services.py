"""`shipseal up`, `down` and `status`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from shipseal.cli import options, output
from shipseal.cli.connect import own_home
from shipseal.errors import Exit
from shipseal.messages.addresses import REVIEWER_PORT, TOOLS_PORT

if TYPE_CHECKING:
    from shipseal.hosting.background import Status


@click.command(epilog=options.example("shipseal up"))
@click.option("--tools-port", type=options.PORT, default=TOOLS_PORT, show_default=True)
@click.option("--reviewer-port", type=options.PORT, default=REVIEWER_PORT, show_default=True)
@options.unconfined_option
@options.json_option
def up(tools_port: int, reviewer_port: int, allow_unconfined: bool) -> None:
    """Start the tools and the reviewer in the background, on 127.0.0.1."""
    from shipseal.hosting import background

    home = own_home(allow_unconfined=allow_unconfined)
    found = background.up(home, tools_port, reviewer_port)
    _show(found)
    settings = " ".join(f"SHIPSEAL_{each.role.upper()}={each.url}" for each in found)
    output.say(f"\nTo use them: export {settings}")


@click.command(epilog=options.example("shipseal down"))
@options.json_option
def down() -> None:
    """Stop what `up` started for this home, and nothing else."""
    from shipseal.hosting import background

    stopped = [service.role for service in background.down(own_home())]
    output.result({"stopped": stopped})
    output.say(f"Stopped the {' and the '.join(stopped)}." if stopped else "Nothing was running.")


@click.command(epilog=options.example("shipseal status"))
@options.json_option
def status() -> Exit:
    """Say whether the services that `up` started answer, and whether a remote signer does.

    The exit code is 5 unless all do.
    """
    from shipseal.hosting import background

    found = background.status(own_home())
    _show(found)
    is_well = all(each.ready and each.signer != "down" for each in found)
    return Exit.OK if found and is_well else Exit.SERVICE


def _show(found: Sequence["Status"]) -> None:
    output.result({"services": found})
    if not found:
        output.say("Nothing is running. `shipseal up` starts the services.")
        return
    output.table(
        ("SERVICE", "STATE", "ADDRESS", "PID", "LOG"),
        ((s.role, _state(s), s.url, s.pid, s.log) for s in found),
    )
    for each in found:
        if each.role == "tools" and each.ready:
            output.say(f"Sandbox: {', '.join(each.sandbox) or 'none starts, so no report is read'}")
        if each.signer == "down":
            output.say(
                "Signer: down, so changes are refused. `shipseal doctor` says why.", fg="red"
            )
        elif each.signer:
            output.say("Signer: up")


def _state(service: "Status") -> str:
    return "ready" if service.ready else "not answering" if service.running else "stopped"

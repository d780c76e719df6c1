"""`shipseal waiver`."""

from typing import TYPE_CHECKING

import click

from shipseal.cli import options, output
from shipseal.cli.connect import call, target_options

if TYPE_CHECKING:
    from shipseal.workflows.session import Target


@click.group(epilog=options.example("shipseal waiver list --expiring 30"))
def waiver() -> None:
    """See the waivers of the policies that are in force."""


@waiver.command("list", epilog=options.example("shipseal waiver list --expiring 30"))
@click.option(
    "--expiring",
    type=click.IntRange(0, 36_500),
    metavar="DAYS",
    help="Only those that end within this many days, or have ended.",
)
@target_options
@options.json_option
def list_waivers(expiring: int | None, target: "Target") -> None:
    """List waivers with their owner, their last day and the releases that rest on each."""
    from shipseal.messages.policies import ListedWaiver
    from shipseal.model.items import some

    days = "" if expiring is None else str(expiring)
    found = call(target, lambda s: s.api.get("waivers", tuple[ListedWaiver, ...], expiring=days))
    output.result({"waivers": found})
    if not found:
        when = f" that ends within {days} days" if days else ""
        output.say(f"No stored policy that you may see has a waiver{when}.")
    else:
        rows = (
            (
                " in ".join(filter(None, (one.id, one.component, one.path))),
                f"{one.expires}{' (expired)' if one.days_left < 0 else ''}",
                one.owner,
                one.environment,
                one.service or "(all)",
                some(one.releases) if one.releases else "none",
            )
            for one in found
        )
        output.table(("WAIVER", "LAST DAY", "OWNER", "ENVIRONMENT", "SERVICE", "RELEASES"), rows)

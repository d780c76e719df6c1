"""`shipseal ui`."""

from typing import TYPE_CHECKING

import click

from shipseal.cli import options, output
from shipseal.cli.connect import call, target_options

if TYPE_CHECKING:
    from shipseal.workflows.session import Target


@click.command(
    epilog=options.example(
        "SHIPSEAL_KEY=approver.key shipseal ui shop@1.4.0",
        "shipseal ui --reviewer https://gate.example",
    )
)
@click.argument("review", metavar="[ID|RELEASE]", default="")
@options.env_option
@click.option("--port", type=options.PORT, help="Serve on this port. Without it, on a free one.")
@target_options
@options.json_option
def ui(review: str, target: "Target", environment: str, port: int | None) -> None:
    """Print a one-use link that signs you in to the pages.

    Without --reviewer, it serves this home's pages on loopback until Ctrl-C.
    """
    from shipseal.limits import LIMITS
    from shipseal.workflows.ui import serve_pages, visitor

    if port and target.reviewer:
        raise click.UsageError("--port is for this home's pages; a reviewer serves its own")
    me = call(target, lambda session: visitor(session, review, environment))
    name = me.identity.name

    def announce(url: str) -> None:
        if output.wants_json():
            output.print_json({"link": me.link(url), "identity": name})
            return
        minutes = LIMITS.token_seconds // 60
        output.say(f"This link signs in {name}, once, within {minutes} minutes:", err=True)
        output.say(me.link(url))
        if all(right.role != "approve" for right in me.identity.rights):
            hint = "To approve, set SHIPSEAL_KEY to an approver's key."
            output.say(f"{name} lacks the role approve. {hint}", err=True)
        if not target.reviewer:
            output.say("Serving the pages. Ctrl-C stops.", err=True)

    if target.reviewer:
        announce(target.reviewer)
    else:
        serve_pages(target, port or 0, announce)

"""`shipseal tls`."""

import datetime
from pathlib import Path

import click

from shipseal.cli import options, output


@click.command(
    epilog=options.example(
        "shipseal tls reviewer tools coordinator",
        "shipseal tls localhost,127.0.0.1 --out certs",
    )
)
@click.argument("hosts", metavar="HOST...", nargs=-1, required=True)
@click.option(
    "--out", type=options.PATH, default="tls", show_default=True, help="The folder to write to."
)
@click.option(
    "--days", type=click.IntRange(1, 365), default=30, show_default=True, help="How long they last."
)
@options.json_option
def tls(hosts: tuple[str, ...], out: Path, days: int) -> None:
    """Make a private authority for a trial, and a certificate for each HOST.

    A HOST is a name or an IP address, or several with commas between. Its certificate serves it as
    a server and as a client. The authority's key is thrown away, so name every host at once.
    """
    from shipseal.hosting.trial_ca import write_trial

    written = write_trial(out, hosts, datetime.datetime.now(datetime.UTC), days)
    output.result({"files": [str(path) for path in written]})
    output.say(f"Wrote {', '.join(path.name for path in written)} in {out}.", fg="green")
    output.say("Give each host ca.crt, and its own .crt and .key.")

"""`shipseal attach`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from shipseal.cli import options, output
from shipseal.files.inputs import read_seal_file

if TYPE_CHECKING:
    from shipseal.workflows.registry import Attached


@click.command(
    epilog=options.example(
        "shipseal attach shop-1.4.0-production.seal",
        "shipseal attach shop-1.4.0-production.seal --image mirror.example.org/shop@sha256:…",
    )
)
@click.argument("seal", type=options.PATH)
@click.option(
    "--image",
    "copies",
    multiple=True,
    metavar="REF",
    help="A copy of a sealed image, by digest, to attach it to instead. Repeatable.",
)
@click.option(
    "--whole",
    is_flag=True,
    help="Also store the whole seal. Whoever can pull the image can then read its inventory, "
    "policy and approvers.",
)
@options.json_option
def attach(seal: Path, copies: tuple[str, ...], whole: bool) -> None:
    """Put a seal's signed statement beside each of its images, in their registries.

    It logs in as Docker does. Attaching the same seal again changes nothing.
    """
    from shipseal.workflows import registry

    attached = registry.attach(
        *read_seal_file(seal), copies, whole=whole, settings=options.settings()
    )
    output.result({"attached": attached, "whole": whole})
    say_attached(attached)


def say_attached(attached: Sequence["Attached"]) -> None:
    """Name each image that a seal was attached to."""
    for each in attached:
        platforms = f", and to its {each.platforms:,} platforms" if each.platforms > 1 else ""
        output.say(f"Attached to {each.image}{platforms}", fg="green")

"""`shipseal diff`."""

import os
from pathlib import Path

import click

from shipseal.cli import options, output
from shipseal.cli.connect import call, reviewer_option
from shipseal.errors import InputError
from shipseal.model.names import parse_release
from shipseal.packages.components import Component


@click.command(
    epilog=options.example(
        "shipseal diff old/package-lock.json package-lock.json",
        "shipseal diff shop-1.3.0-production.seal bom.json",
        "shipseal diff shop@1.3.0 shop@1.4.0",
    )
)
@click.argument("old", type=options.PATH)
@click.argument("new", type=options.PATH)
@options.env_option
@options.omit_dev_option
@reviewer_option
@options.json_option
def diff(old: Path, new: Path, environment: str, omit_dev: bool, reviewer: str | None) -> None:
    """List the components that differ between two releases.

    OLD and NEW are each an inventory, a seal (read, not verified), or SERVICE@VERSION as it is
    sealed for the environment. A warning names a release that is revoked, or only recorded.
    Differences do not change the exit code.
    """
    import msgspec

    from shipseal.packages import changes
    from shipseal.render.outline import change_listings
    from shipseal.render.terminal import listing_lines

    sides = [_read(side, environment, omit_dev, reviewer) for side in (old, new)]
    found = changes.diff(*(components for components, _ in sides))
    warnings = list(dict.fromkeys(warning for _, warning in sides if warning))
    if output.wants_json():
        output.print_json(msgspec.to_builtins(found) | ({"warnings": warnings} if warnings else {}))
    else:
        # With the differences, so that a saved comparison does not lose them.
        blocks = ["\n".join(listing_lines(each)) for each in change_listings(found, cap=None)]
        for warning in warnings:
            output.say(f"warning: {warning}", fg="yellow")
        output.say("\n\n".join(blocks) or "No component differs.")


def _read(
    side: Path, environment: str, omit_dev: bool, reviewer: str | None
) -> tuple[tuple[Component, ...], str]:
    """One side's components, and the warning about it if there is one."""
    if _names_a_release(side):
        from shipseal.workflows import stored
        from shipseal.workflows.project import command_target

        target = command_target("diff", options.settings().with_flags(reviewer=reviewer))
        manifest, warning = call(target, lambda s: stored.manifest_of(s, str(side), environment))
    else:
        from shipseal.workflows.check import read_baseline

        manifest, warning = read_baseline(side, omit_dev=omit_dev).manifest, ""
    return tuple(each for each in manifest.components if not (omit_dev and each.dev)), warning


def _names_a_release(side: Path) -> bool:
    try:
        parse_release(str(side))
    except InputError:
        return False
    return not os.path.lexists(side)

"""`shipseal check`."""

from pathlib import Path
from typing import Any

import click

from shipseal.cli import github, options
from shipseal.cli.destinations import Saving
from shipseal.errors import Exit


def _clear(reports: tuple[Path, ...], **given: Any) -> None:
    from shipseal.cli.verdicts import clear_reports
    from shipseal.files.places import artifact_name

    inputs = [*given["inventories"], *given["evidence"], given["policy"], given["previous"]]
    if reports and not given["inventories"]:
        from shipseal.workflows.project import listed_inputs

        inputs += listed_inputs(options.settings())
    clear_reports(
        reports, inputs, lambda path: artifact_name(path, given["artifacts"], given["exclude"])
    )


@click.command(
    cls=Saving,
    clear=_clear,
    epilog=options.example(
        "shipseal check",
        "shipseal check shop web --env staging --report pr.md",
        "shipseal check --inventory bom.json --evidence reports/ --policy policy.toml",
        "shipseal check --inventory uv.lock --previous old/uv.lock --policy policy.toml "
        "--report pr.md",
    ),
)
@click.argument("services", nargs=-1, metavar="[SERVICE]...")
@options.env_option
@options.inventory_option
@options.evidence_option
@click.option("--policy", type=options.PATH, metavar="FILE", help="A policy, or a folder of them.")
@click.option(
    "--previous",
    type=options.PATH,
    metavar="FILE",
    help="The inventory or seal of the release to compare with. A seal is read, not verified.",
)
@options.first_release_option
@click.option(
    "--release",
    metavar="SERVICE[@VERSION]",
    help="What is being checked, for waivers and VEX statements that name a service.",
)
@options.artifact_option
@options.image_option
@options.exclude_option
@options.source_option
@options.omit_dev_option
@click.option(
    "--reviewer",
    metavar="URL",
    help="Use this reviewer's policy and baseline.  [default: SHIPSEAL_REVIEWER]",
)
@click.option("--offline", is_flag=True, help="Ask no reviewer, and use the project's own policy.")
@options.report_option
@options.json_option
def check(
    services: tuple[str, ...],
    release: str | None,
    reports: tuple[Path, ...],
    **given: Any,
) -> Exit:
    """Judge services by their policy, without sealing them.

    With no file flags, it judges the services of shipseal.toml: those named, or all. If a reviewer
    is set, its policy and baseline are used. With --inventory and --policy it needs no project
    file, state, key or network.

    The exit code is 0 for a pass, 1 if a rule fails, and 3 if evidence is missing or unusable.
    """
    from shipseal.cli.verdicts import show_sheet
    from shipseal.workflows.check import CheckOptions
    from shipseal.workflows.check_project import check_services

    _clear(reports, **given)
    if services and release is not None:
        raise click.UsageError("Name the service as an argument or with --release, not both.")
    named = services if release is None else [release]
    judged = check_services(named, CheckOptions(**given), options.settings())
    show_sheet(judged, reports=reports)
    github.publish(judged)
    return judged.exit_code

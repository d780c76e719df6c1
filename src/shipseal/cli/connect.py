"""The options that choose a gate, and doing one job there."""

import functools
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from shipseal.cli import options, output
from shipseal.cli.destinations import Saving
from shipseal.errors import InputError

if TYPE_CHECKING:
    from shipseal.files.home import Home
    from shipseal.workflows.session import Session, Target

T = TypeVar("T")

reviewer_option = click.option(
    "--reviewer",
    metavar="URL",
    envvar="SHIPSEAL_REVIEWER",
    show_envvar=True,
    help="A running reviewer. Without one, the gate in this home is used.",
)
_tools = click.option(
    "--tools",
    metavar="URL",
    envvar="SHIPSEAL_TOOLS",
    show_envvar=True,
    help="Running tools. Without them, they run in this process.",
)
_trust = options.trust_option(
    "The reviewer's trust file. Without one, this home's own keys are trusted.", required=False
)


def target_options(command: Callable[..., T]) -> Callable[..., T]:
    """Add --reviewer, --tools and --trust to a command, and pass it the `target` they name."""

    @functools.wraps(command)
    def with_target(reviewer: str | None, tools: str | None, trust: Path | None, **rest: Any) -> T:
        from shipseal.telemetry import logs
        from shipseal.workflows.project import command_target

        if warning := logs.claim_process():
            output.warn(warning)
        context = click.get_current_context()
        settings = options.settings().with_flags(reviewer=reviewer, tools=tools, trust=trust)
        try:
            target = command_target(context.find_root().invoked_subcommand or "", settings)
        except InputError:
            if isinstance(context.command, Saving):
                context.command.clear_parsed(context)
            raise
        return command(target=target, **rest)

    return reviewer_option(_tools(_trust(with_target)))


def own_home(*, allow_unconfined: bool = False) -> "Home":
    """Give the home that this run's settings name, for a command that uses no other gate."""
    from shipseal.files.home import Home

    return Home(None, options.settings().with_flags(allow_unconfined=allow_unconfined))


def call(target: "Target", job: Callable[["Session"], Awaitable[T]]) -> T:
    """Do one job at the target's gate, and return its result."""
    from shipseal.workflows.session import run

    return run(target, job)

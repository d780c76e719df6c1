"""The `shipseal` command."""

import gc
import io
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from itertools import takewhile
from typing import NoReturn

import click

from shipseal import __version__
from shipseal.cli import failures, output
from shipseal.cli.options import example
from shipseal.cli.repeats import refuse_repeats
from shipseal.errors import Exit
from shipseal.settings import Settings

#: A command's module is imported only to run it or to list it. `--help` lists them all, so each
#: imports what is heavy inside its functions. A command that can fail without an error
#: returns its `Exit`.
COMMANDS = {
    "approve": "shipseal.cli.commands.decide:approve",
    "attach": "shipseal.cli.commands.attach:attach",
    "audit": "shipseal.cli.commands.audit:audit",
    "cancel": "shipseal.cli.commands.decide:cancel",
    "check": "shipseal.cli.commands.check:check",
    "completion": "shipseal.cli.commands.completion:completion",
    "confirm": "shipseal.cli.commands.confirm:confirm",
    "deployed": "shipseal.cli.commands.deployments:deployed",
    "diff": "shipseal.cli.commands.diff:diff",
    "doctor": "shipseal.cli.commands.doctor:doctor",
    "down": "shipseal.cli.commands.services:down",
    "eval": "shipseal.cli.commands.eval:evaluate",
    "find": "shipseal.cli.commands.find:find",
    "grant": "shipseal.cli.commands.tokens:grant",
    "identity": "shipseal.cli.commands.identity:identity",
    "init": "shipseal.cli.commands.init:init",
    "inspect": "shipseal.cli.commands.inspect:inspect",
    "key": "shipseal.cli.commands.keys:key",
    "list": "shipseal.cli.commands.show:list_reviews",
    "log": "shipseal.cli.commands.log:log",
    "mcp": "shipseal.cli.commands.mcp:mcp",
    "observe": "shipseal.cli.commands.deployments:observe",
    "policy": "shipseal.cli.commands.policy:policy",
    "recheck": "shipseal.cli.commands.recheck:recheck",
    "record": "shipseal.cli.commands.review:record",
    "reject": "shipseal.cli.commands.decide:reject",
    "review": "shipseal.cli.commands.review:review",
    "revoke": "shipseal.cli.commands.decide:revoke",
    "running": "shipseal.cli.commands.deployments:running",
    "serve": "shipseal.cli.commands.serve:serve",
    "show": "shipseal.cli.commands.show:show",
    "status": "shipseal.cli.commands.services:status",
    "store": "shipseal.cli.commands.store:store",
    "tls": "shipseal.cli.commands.tls:tls",
    "token": "shipseal.cli.commands.tokens:token",
    "trust": "shipseal.cli.commands.keys:trust",
    "ui": "shipseal.cli.commands.ui:ui",
    "up": "shipseal.cli.commands.services:up",
    "verify": "shipseal.cli.commands.verify:verify",
    "waiver": "shipseal.cli.commands.waiver:waiver",
    "webhook": "shipseal.cli.commands.webhook:webhook",
    "withdraw": "shipseal.cli.commands.decide:withdraw",
}
#: These keep the cyclic garbage collector. The rest end before it would have helped.
LONG_RUNNING = frozenset({"serve", "ui", "mcp", "eval"})


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, _, attribute = COMMANDS[cmd_name].partition(":")
        command: click.Command = getattr(import_module(module), attribute)
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in COMMANDS and not ctx.resilient_parsing:
            from difflib import get_close_matches

            nearest = get_close_matches(args[0], COMMANDS, n=1)
            hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
            ctx.fail(f"No such command {args[0]!r}.{hint}")
        name, command, rest = super().resolve_command(ctx, args)
        if command and not ctx.resilient_parsing:
            refuse_repeats(command, rest, ctx)
        return name, command, rest


@click.group(
    cls=_LazyGroup,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog=example(
        "shipseal check --inventory bom.json --evidence reports/ --policy policy.toml",
        "shipseal review shop@1.4.0 --inventory bom.json --evidence reports/ --artifact dist/",
        "shipseal verify shop-1.4.0-production.seal dist/ --trust trust.json --release shop",
    ),
)
@click.version_option(__version__, message="shipseal %(version)s")
def cli() -> None:
    """Judge a release by its policy, seal the decision, and verify it offline.

    \b
    Exit codes:
      0  passed, sealed or verified    3  evidence is missing or unusable
      1  a rule or a check failed      4  waiting for approval
      2  wrong usage or bad input      5  a service is unreachable, untrusted or said no
    """


def run(args: Sequence[str]) -> int:
    """Run one command line, and give its exit code. Nothing is raised."""
    output.json_printed.set(False)
    output.arguments.set(args)
    settings = Settings.read()
    try:
        code = _dispatch(args, settings)
        sys.stdout.flush()
    except BaseException as error:
        as_json = "--json" in takewhile(lambda word: word != "--", args)
        with suppress(OSError):
            return failures.announce(error, as_json=as_json, debug=settings.debug)
        return failures.explain(error).exit_code
    return code


def _dispatch(args: Sequence[str], settings: Settings) -> int:
    # Not `cli.main`, which gives Ctrl-C and a closed pipe the exit code of a failed rule.
    if instruction := os.environ.get("_SHIPSEAL_COMPLETE"):
        from click.shell_completion import shell_complete

        return shell_complete(cli, {}, "shipseal", "_SHIPSEAL_COMPLETE", instruction)
    try:
        with cli.make_context("shipseal", list(args), obj=settings) as context:
            returned = cli.invoke(context)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return Exit.USAGE
    except click.exceptions.Exit as ended:
        return ended.exit_code
    except SystemExit as ended:
        if not isinstance(ended.code, int):
            raise
        return ended.code
    return returned if isinstance(returned, int) else Exit.OK


def main() -> NoReturn:
    """Run the command line of this process, and exit with its code."""
    args = sys.argv[1:]
    if LONG_RUNNING.isdisjoint(args[:1]):
        gc.disable()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    code = run(args)
    try:
        sys.stdout.flush()
    except OSError:
        # Python flushes once more as it exits, and would report the same failure its own way.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    # Spares the last collection, which after the SDKs' imports takes a visible time.
    gc.freeze()
    sys.exit(int(code))

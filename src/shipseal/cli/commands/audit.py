"""`shipseal audit`."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from shipseal.cli import options, output
from shipseal.cli.connect import target_options

if TYPE_CHECKING:
    from shipseal.audit.check import CheckedAudit
    from shipseal.workflows.session import Target


def _unless_verifying(export: Callable[..., None]) -> Callable[..., None]:
    """Click also calls a group's own function before a subcommand, which needs no gate."""

    @functools.wraps(export)
    def run(**given: Any) -> None:
        context = click.get_current_context()
        if context.invoked_subcommand is None:
            export(**given)
        elif any(
            context.get_parameter_source(name) is click.core.ParameterSource.COMMANDLINE
            for name in (str(option.name) for option in context.command.params)
        ):
            context.fail("Give the options of `audit verify` after the word verify.")

    return run


@click.group(
    invoke_without_command=True,
    subcommand_metavar="[verify FOLDER]",
    epilog=options.example(
        "shipseal audit --since 2031-04-01 --until 2031-06-30 --out audit-q2",
        "shipseal audit verify audit-q2 --trust trust.json",
    ),
)
@click.option("--since", metavar="DATE", help="The period's first day, in UTC.  [required]")
@click.option("--until", metavar="DATE", help="Its last day, which counts too.  [required]")
@click.option("--out", type=options.PATH, metavar="FOLDER", help="A new folder.  [required]")
@options.name_option("--service", about="Only this service.")
@options.name_option("--env", "environment", about="Only this environment.  [default: all]")
@click.option(
    "--whole-log",
    is_flag=True,
    help="Also include the log's entries outside the scope, which proves that none is left out.",
)
@_unless_verifying
@target_options
@options.json_option
def audit(
    *,
    since: str | None,
    until: str | None,
    out: Path | None,
    target: "Target",
    **narrowing: Any,
) -> None:
    """Write a period's releases, deployments, policies and access to a folder, with proof."""
    from shipseal.messages.audit import AuditRequest
    from shipseal.workflows.audit import export

    if since is None or until is None or out is None:
        raise click.UsageError("Give --since, --until and --out.")
    request = AuditRequest(since=since, until=until, **narrowing)
    with output.step_progress("Exporting") as progress:
        checked = export(target, request, out, progress)
    _report(checked, out, f"Wrote {out}. Start at {out / 'index.html'}.")


@audit.command(epilog=options.example("shipseal audit verify audit-q2 --trust trust.json"))
@click.argument("folder", type=options.PATH)
@options.trust_option("The gate's trust file, and not the copy in the folder.")
@options.json_option
def verify(folder: Path, trust: Path) -> None:
    """Check offline that an audit agrees with its seals and its log, and leaves nothing out."""
    from shipseal.workflows import audit as audit_workflow

    with output.step_progress("Verifying") as progress:
        checked = audit_workflow.verify(folder, trust, progress)
    headline = f"Verified {folder}: its tables are what its log and seals give."
    _report(checked, folder, headline, verified=True)


def _report(checked: "CheckedAudit", folder: Path, headline: str, **more: bool) -> None:
    from shipseal.files.listing import printable
    from shipseal.model.items import counted

    summary = checked.summary()
    output.result({**more, "folder": printable(str(folder)), **summary})
    statement, counts = checked.contents.statement, checked.contents.counts()
    period = statement.period
    output.say(headline, fg="green")
    output.say(f"Period: {period.since} to {period.until}, both included, in UTC.")
    output.say(f"Scope: {statement.scope}. Exported at {statement.exported_at}.")
    output.say(
        f"It lists {counted(counts['releases'], 'release')} ({counts['sealed']:,} sealed in the "
        f"period), {counted(counts['deployments'], 'deployment')} "
        f"({counted(counts['rollbacks'], 'rollback')}), "
        f"{counted(counts['refused_deployments'], 'refused deployment')}, "
        f"{counted(counts['policy_changes'], 'policy change')} and "
        f"{counted(counts['roles'], 'role')}."
    )
    if counts["unsealed"]:
        cases = counted(counts["unsealed"], "case")
        output.say(f"unsealed.csv has {cases} of running with no standing seal.", fg="yellow")
    output.say(checked.contents.proof())
    for sentence in summary["notes"]:
        output.say(sentence, fg="yellow")

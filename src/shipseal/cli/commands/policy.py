"""`shipseal policy`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click
import msgspec
from click.core import ParameterSource

from shipseal.cli import options, output
from shipseal.cli.connect import call, target_options
from shipseal.cli.policy_output import print_changes, print_trial, report, scope_name
from shipseal.encoding import decode_text
from shipseal.errors import Exit
from shipseal.messages.api import NewPolicy, StoredPolicy
from shipseal.messages.policies import PolicyBatch, PolicyChanges, PolicySet

if TYPE_CHECKING:
    from shipseal.workflows.session import Session, Target

_service = options.name_option("--service", about="This service's own, not the environment's.")


@click.group(epilog=options.example("shipseal policy set policy.toml --env staging"))
def policy() -> None:
    """Write policies, try them, put them in force, and show those that are."""


@policy.command(
    "init", epilog=options.example("shipseal policy init --inventory bom.json --evidence reports/")
)
@click.argument("file", type=options.PATH, default="policy.toml")
@click.option("--out", type=options.PATH, metavar="FILE", help="The same as FILE.")
@options.inventory_option
@options.evidence_option
@options.omit_dev_option
@options.json_option
def starter(
    file: Path,
    out: Path | None,
    inventories: tuple[Path, ...],
    evidence: tuple[Path, ...],
    omit_dev: bool,
) -> None:
    """Write a commented policy, to FILE or policy.toml, that fits the files it is shown."""
    from shipseal.files.output_kinds import POLICY
    from shipseal.files.outputs import check_output, write_output
    from shipseal.policy.starter import starter_policy
    from shipseal.workflows.check import facts_of, read_components
    from shipseal.workflows.evidence import collect_evidence

    named = click.get_current_context().get_parameter_source("file") is ParameterSource.COMMANDLINE
    if out and named and out != file:
        raise click.UsageError("FILE and --out name two files. Give one of them.")
    file = out or file
    check_output(file, POLICY)
    components = read_components(inventories, omit_dev) if inventories else ()
    facts = facts_of(collect_evidence(evidence))
    for given in facts.reports:
        if given.problem:
            output.warn(f"{given.name} is unusable, and was left out: {given.problem}")
    write_output(file, POLICY, starter_policy(components, facts).encode())
    output.result({"policy": str(file)})
    output.say(f"Wrote {file}. Read it, then put it in force: shipseal policy set {file}")


@policy.command("set", epilog=options.example("shipseal policy set policy.toml --service shop"))
@click.argument("file", type=options.PATH)
@options.env_option
@_service
@click.option("--replace", is_flag=True, help="Let it drop tables of the environment's policy.")
@target_options
@options.json_option
def set_policy(file: Path, environment: str, service: str, replace: bool, target: "Target") -> None:
    """Put a policy in force, and say what changes. Every earlier one is kept."""
    from shipseal.workflows.policy_diff import refuse_forgotten_environment
    from shipseal.workflows.policy_files import read_layer

    name, content = read_layer(file)
    new = NewPolicy(
        environment=environment, service=service, name=name, content=content, replace=replace
    )
    env_is_given = _is_given("environment")

    async def send(session: "Session") -> PolicySet:
        if not env_is_given:
            await refuse_forgotten_environment(session, file, new)
        return await session.api.post("policy", new, PolicySet)

    stored = call(target, send)
    output.result(_document(stored))
    print_changes(stored.policies)
    scope = scope_name(service, environment)
    output.say(f"The policy of {scope} is now {stored.sha256[:16]}.", fg="green")


@policy.command(epilog=options.example("shipseal policy apply policies/ --dry-run"))
@click.argument("folder", type=options.PATH)
@click.option("--dry-run", is_flag=True, help="Say what would change, and change nothing.")
@target_options
@options.json_option
def apply(folder: Path, dry_run: bool, target: "Target") -> None:
    """Put a folder of ENV.toml and ENV/SERVICE.toml in force: all of it, or none."""
    from shipseal.workflows.policy_files import read_folder

    batch = PolicyBatch(read_folder(folder), dry_run)

    async def send(session: "Session") -> tuple[PolicyChanges, tuple[StoredPolicy, ...]]:
        done = await session.api.post("policies", batch, PolicyChanges)
        return done, await session.api.get("policies", tuple[StoredPolicy, ...])

    done, stored = call(target, send)
    given = {(one.service, one.environment) for one in batch.policies}
    for scope in sorted({(one.service, one.environment) for one in stored} - given):
        output.warn(f"the policy of {scope_name(*scope)} is not in the folder, and stays in force")
    report(done, "Nothing was changed." if dry_run else "The folder is in force.")


@policy.command(epilog=options.example("shipseal policy unset --service shop --env staging"))
@options.env_option
@_service
@target_options
@options.json_option
def unset(target: "Target", environment: str, service: str) -> None:
    """Take a policy out of force. A service is then judged by its environment's."""
    if not (service or _is_given("environment")):
        raise click.UsageError("Say which policy to unset, with --service or --env.")
    scope = {"environment": environment, "service": service}
    done = call(target, lambda session: session.api.delete("policy", PolicyChanges, **scope))
    report(done, f"The policy of {scope_name(service, environment)} is unset.")


@policy.command("list", epilog=options.example("shipseal policy list"))
@target_options
@options.json_option
def list_policies(target: "Target") -> None:
    """List the policies that are set."""
    from shipseal.policy.layers import Layer, extends_of

    stored = call(target, lambda session: session.api.get("policies", tuple[StoredPolicy, ...]))
    rows = [
        {
            name: getattr(one, name)
            for name in ("environment", "service", "sha256", "time", "set_by")
        }
        | {"extends": extends_of(Layer("the policy", one.content))}
        for one in stored
    ]
    output.result({"policies": rows})
    if not rows:
        output.say("No policy that you may see is set. `shipseal policy set FILE` sets one.")
    else:
        output.table(
            ("ENVIRONMENT", "SERVICE", "EXTENDS", "SHA-256", "SET BY", "WHEN"),
            (
                (
                    one.environment,
                    one.service or "(all)",
                    row["extends"] or "-",
                    one.sha256[:16],
                    one.set_by,
                    one.time,
                )
                for one, row in zip(stored, rows, strict=True)
            ),
        )


@policy.command(epilog=options.example("shipseal policy diff policy.toml --env staging"))
@click.argument("files", nargs=-1, type=options.PATH, metavar="[[OLD] NEW]")
@options.env_option
@_service
@target_options
@options.json_option
def diff(files: tuple[Path, ...], environment: str, service: str, target: "Target") -> None:
    """Say what a file or a folder would change, and what would get weaker.

    With two files, it compares those. With none, it compares the policy of --service with its
    environment's.
    """
    from shipseal.workflows import policy_diff

    if len(files) == 2:
        found = policy_diff.between_files(files[0], files[1], environment, service)
    elif len(files) == 1:
        batch = policy_diff.as_dry_run(files[0], environment, service)
        found = call(target, lambda session: session.api.post("policies", batch, PolicyChanges))
    elif service and not files:
        found = call(target, lambda s: policy_diff.of_service(s, environment, service))
    else:
        raise click.UsageError("Give a file or a folder, two files, or --service.")
    report(found, "")


@policy.command("try", epilog=options.example("shipseal policy try draft.toml --env staging"))
@click.argument("file", type=options.PATH)
@click.argument("seals", nargs=-1, type=options.PATH, metavar="[SEAL]...")
@options.env_option
@_service
@target_options
@options.json_option
def try_draft(
    file: Path,
    seals: tuple[Path, ...],
    environment: str,
    service: str,
    target: "Target",
) -> Exit:
    """Judge each service's latest sealed release, or these seals, by a draft.

    It changes nothing. The exit code is 1 if any would not pass.
    """
    from shipseal.workflows.policy_files import policy_paths
    from shipseal.workflows.policy_trial import try_on_latest, try_on_seals

    if seals and service:
        raise click.UsageError("A seal names its service. Leave out --service.")
    if seals:
        trials = try_on_seals(file, seals, environment if _is_given("environment") else None)
    else:
        trials = call(target, lambda session: try_on_latest(session, file, environment, service))
    failing = sum(trial.outcome != "pass" for trial in trials)
    output.result({"releases": trials})
    for trial in trials:
        print_trial(trial)
    place = "" if seals else f" in {environment}"
    output.say(
        f"{failing:,} of {len(trials):,} would not pass{place}. Reports were judged as of each "
        "seal's date: a seal cannot show later advisories, reports that were not given, or who "
        "would approve."
    )
    if file.is_dir() and not (seals or _is_given("environment")):
        for other in sorted({scope[0] for scope, _ in policy_paths(file)} - {environment}):
            output.warn(f"its policies for {other} were not tried. Give --env {other}.")
    return Exit.REFUSED if failing else Exit.OK


@policy.command(epilog=options.example("shipseal policy show --env staging"))
@options.env_option
@_service
@click.option("--sha256", default="", metavar="DIGEST", help="An earlier one, by its digest.")
@target_options
@options.json_option
def show(target: "Target", **query: str) -> None:
    """Print the policy that is in force. A service's is flattened, with only its waivers."""
    stored = call(target, lambda session: session.api.get("policy", StoredPolicy, **query))
    if output.wants_json():
        output.print_json(_document(stored))
        return
    scope = scope_name(stored.service, stored.environment)
    about = f"{scope}: {stored.sha256}, set by {stored.set_by} at {stored.time}"
    output.say(about, err=True)
    output.print_file(decode_text(stored.content))


def _is_given(parameter: str) -> bool:
    source = click.get_current_context().get_parameter_source(parameter)
    return source is not ParameterSource.DEFAULT


def _document(stored: StoredPolicy) -> dict[str, object]:
    return msgspec.structs.asdict(stored) | {"content": decode_text(stored.content)}

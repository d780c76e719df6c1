"""`check` on a pull request: the project's services, each by the policy that will judge it."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from shipseal.errors import DeniedError, InputError, NotFoundError, ShipsealError
from shipseal.files.listing import printable
from shipseal.files.project import PROJECT_FILE, Project, find_project
from shipseal.model.names import split_release
from shipseal.model.verdict import Baseline
from shipseal.policy.parse import Policy, parse_policy
from shipseal.policy.values import nearest
from shipseal.render.sheet import Sheet, Summary
from shipseal.settings import Settings
from shipseal.workflows.check import CheckOptions, judge_files, previous_baseline
from shipseal.workflows.policy_files import effective_policy
from shipseal.workflows.project import ListedService, project_policy, project_target

if TYPE_CHECKING:
    from shipseal.workflows.session import Session, Target

#: A reviewer's policy and baseline for a service, or why it would not give them.
_Held = tuple[bytes, Baseline | None] | ShipsealError


def check_services(
    releases: Sequence[str], options: CheckOptions, settings: Settings
) -> Sheet | Summary:
    """Judge these services of the project, or all of them. A name may have its `@version`.

    Of several, one that cannot be judged gets a sheet that says why. For one alone it is raised.
    """
    if options.inventories and options.policy and not options.reviewer and len(releases) < 2:
        return _check_flags(releases[0] if releases else None, options.policy, options)
    project = find_project(settings)
    chosen = _choose(project, releases, options)
    held: dict[str, _Held] = {}
    if target := _reviewer(project, options, settings):
        from shipseal.workflows.session import run

        held = run(target, lambda session: _ask(session, chosen, options.environment))
    sheets = {}
    for release in chosen:
        name = release.partition("@")[0]
        try:
            sheets[name] = _check_one(project, release, options, held.get(name))
        except ShipsealError as error:
            if len(chosen) == 1:
                raise
            sheets[name] = Sheet(f"{release} for {options.environment}", None, error=error)
    return Summary(options.environment, sheets) if len(sheets) > 1 else sheets[name]


def _check_flags(release: str | None, policy: str | Path, options: CheckOptions) -> Sheet:
    """The flags say everything, so no project file is read and no reviewer is asked."""
    service = split_release(release)[0] if release is not None else ""
    content = effective_policy(policy, options.environment, service)
    rules = parse_policy(content, printable(str(policy)))
    sheet = judge_files(rules, previous_baseline(service, options), release, options)
    return replace(sheet, title=f"{sheet.title} against {Path(policy).name}")


def _choose(project: Project | None, releases: Sequence[str], options: CheckOptions) -> list[str]:
    listed = project.table.services if project else {}
    chosen = list(dict.fromkeys(releases)) or ([] if options.inventories else list(listed))
    names = [split_release(release)[0] for release in chosen]
    if len(set(names)) < len(names):
        raise InputError("a service is named with two versions", remedy="Name each service once.")
    if len(chosen) > 1 and any(
        (options.inventories, options.evidence, options.previous, options.artifacts, options.images)
    ):
        raise InputError(
            "--inventory, --evidence, --previous, --artifact and --image are about one service, "
            f"and {len(chosen):,} are to be checked",
            remedy=f"Name that one, as in `shipseal check {names[0]}`.",
        )
    if options.inventories:
        return chosen or [""]
    if not listed:
        why = f"{project.name} lists no service" if project else f"there is no {PROJECT_FILE}"
        raise InputError(
            f"no inventory was given, and {why}",
            remedy="Give the release's SBOM or lock file as --inventory, with --policy, or run "
            "`shipseal init --discover`.",
        )
    if project and (unknown := [name for name in names if name not in listed]):
        cause = f"it has no service {unknown[0]!r}; {nearest(unknown[0], listed)}"
        raise InputError(cause, source=project.name, code="unknown_service")
    return chosen


def _reviewer(
    project: Project | None, options: CheckOptions, settings: Settings
) -> "Target | None":
    if options.offline and options.reviewer:
        raise InputError("--offline asks no reviewer, and --reviewer names one", remedy="Keep one.")
    named = options.reviewer or settings.reviewer or (project and project.table.reviewer)
    if options.offline or not named:
        return None
    return project_target(project, settings.with_flags(reviewer=options.reviewer))


async def _ask(session: "Session", releases: Sequence[str], environment: str) -> dict[str, _Held]:
    from shipseal.messages.api import StoredPolicy
    from shipseal.messages.compare import NextBaseline
    from shipseal.model.identity import Identity

    if not all(releases):
        raise InputError(
            "a reviewer keeps a policy for each service, and none is named",
            remedy="Name the service, or give --policy.",
        )
    # A credential that is refused is one error, not one for each service.
    await session.api.get("me", Identity)
    held: dict[str, _Held] = {}
    for service, version in map(split_release, releases):
        scope = {"service": service, "environment": environment}
        try:
            policy = await session.api.get("policy", StoredPolicy, **scope)
            found = await session.api.get("baseline", NextBaseline, version=version, **scope)
            held[service] = policy.content, found.baseline
        except (DeniedError, NotFoundError) as error:
            held[service] = error
    return held


def _check_one(
    project: Project | None, release: str, options: CheckOptions, held: _Held | None
) -> Sheet:
    if isinstance(held, ShipsealError):
        raise held
    name = release.partition("@")[0]
    # Flags that name an inventory describe the whole build.
    listed = None if options.inventories else ListedService.find(project, name)
    if listed and listed.table.omit_dev:
        options = replace(options, omit_dev=True)
    policy, origin = _policy(project, name, options, held[0] if held else None)
    if held and options.previous is None:
        baseline = held[1]
        if baseline and options.first_release:
            raise InputError(
                "--first-release says that there is no earlier release, and the reviewer has "
                f"{name}@{baseline.manifest.version}",
                remedy="Leave it out.",
            )
        options = replace(options, first_release=baseline is None)
    else:
        if listed and options.previous is None:
            previous = listed.previous(options.environment, first_release=options.first_release)
            options = replace(options, previous=previous)
        baseline = previous_baseline(name, options)
    if listed:
        inventories, evidence = listed.inventories(), options.evidence or listed.paths("evidence")
        options = replace(options, inventories=inventories, evidence=evidence)
    sheet = _judge(replace(policy, promotion=None), baseline, release or None, options, listed)
    if listed and sheet.verdict and not options.policy:
        warnings = (*sheet.verdict.warnings, *listed.stray_policies(options.environment))
        sheet = replace(sheet, verdict=replace(sheet.verdict, warnings=warnings))
    title = f"{sheet.title} for {options.environment}, against {origin}"
    return replace(sheet, title=title, left_to_review=_left_to_review(policy, sheet))


def _judge(
    policy: Policy,
    baseline: Baseline | None,
    release: str | None,
    options: CheckOptions,
    listed: ListedService | None,
) -> Sheet:
    """A pull request has built nothing yet, so its provenance is left to the review."""
    if not (listed and policy.wanted_signatures().provenance):
        return judge_files(policy, baseline, release, options)
    if not (options.artifacts or options.images):
        sheet = judge_files(replace(policy, provenance=None), baseline, release, options)
        if all(report.kind != "provenance" for report in sheet.reports):
            return sheet
    options = replace(
        options,
        artifacts=options.artifacts or listed.paths("artifact"),
        exclude=options.exclude or listed.table.exclude,
    )
    return judge_files(policy, baseline, release, options)


def _policy(
    project: Project | None, service: str, options: CheckOptions, reviewers: bytes | None
) -> tuple[Policy, str]:
    """The policy, and what to call it."""
    if reviewers is not None and options.policy is None:
        return parse_policy(reviewers, "the reviewer's policy"), "the reviewer's policy"
    path = options.policy or project_policy(project)
    if path is None:
        raise InputError(
            "no --policy was given, and no project file or reviewer has one",
            remedy=f"Give --policy FILE, or set `policy` or `reviewer` in {PROJECT_FILE}.",
            code="no_policy",
        )
    content = effective_policy(path, options.environment, service)
    return parse_policy(content, str(path)), Path(path).name


def _left_to_review(policy: Policy, sheet: Sheet) -> tuple[tuple[str, str], ...]:
    left = []
    if policy.promotion and "promotion" in policy.named_rules():
        source = policy.promotion.source
        left.append(("promotion", f"The same artifacts must be sealed in {source} first."))
    judged = {result.rule for result in sheet.verdict.rules} if sheet.verdict else set()
    if policy.wanted_signatures().provenance and "provenance" not in judged:
        left.append(("provenance", "Each artifact must have signed provenance."))
    if sheet.verdict and (required := sheet.verdict.approvals.required):
        people = "1 person" if required == 1 else f"{required:,} people"
        left.append(("approvals", f"{people} must approve the release."))
    return tuple(left)

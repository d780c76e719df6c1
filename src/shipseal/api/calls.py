"""`check`, `review` and `verify`. Each returns only on success."""

import os
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from shipseal.api.refusals import MismatchError, NotPassedError
from shipseal.api.results import Exported, Sealed, Verdict, Verified
from shipseal.errors import InputError
from shipseal.model.names import DEFAULT_ENVIRONMENT, check_name
from shipseal.model.review import STATE_EXIT_CODES
from shipseal.settings import Settings

if TYPE_CHECKING:
    from shipseal.workflows.session import Target

File: TypeAlias = str | os.PathLike[str]
#: One, or any number.
Files: TypeAlias = File | Iterable[File]
Texts: TypeAlias = str | Iterable[str]


def check(
    service: str | None = None,
    *,
    inventory: Files = (),
    policy: File | None = None,
    evidence: Files = (),
    previous: File | None = None,
    first_release: bool = False,
    release: str | None = None,
    artifacts: Files = (),
    images: Texts = (),
    exclude: Texts = (),
    source: str = "",
    omit_dev: bool = False,
    environment: str = DEFAULT_ENVIRONMENT,
    reviewer: str | None = None,
    offline: bool = False,
) -> Verdict:
    """Judge the files by the policy, or else a service of the project file, or all of them.

    With `inventory` and `policy` it needs no state, key or network. In the verdict of several
    services, each rule's name starts with its service's, as in `shop/tests`.

    Raises `NotPassedError` if a rule fails, or its evidence is missing or unusable.
    """
    from shipseal.api.verdicts import checked_verdict
    from shipseal.workflows.check import CheckOptions
    from shipseal.workflows.check_project import check_services

    options = CheckOptions(
        environment=check_name("environment", environment),
        inventories=several(inventory),
        policy=_optional(policy),
        evidence=several(evidence),
        previous=_optional(previous),
        first_release=first_release,
        artifacts=several(artifacts),
        images=several(images),
        exclude=several(exclude),
        source=source,
        omit_dev=omit_dev,
        reviewer=reviewer,
        offline=offline,
    )
    if service is not None and release is not None:
        raise InputError("both name the service", source="service, release", remedy="Keep one.")
    named = [name for name in (service, release) if name is not None]
    judged = check_services(named, options, Settings.read())
    verdict = checked_verdict(judged)
    if judged.outcome == "pass":
        return verdict
    refusal = NotPassedError(
        _why(f"{judged.title}: {judged.outcome}.", verdict), state=judged.outcome, verdict=verdict
    )
    refusal.exit_code = judged.exit_code
    raise refusal


def review(
    release: str,
    *,
    inventory: Files = (),
    evidence: Files = (),
    artifacts: Files = (),
    images: Texts = (),
    exclude: Texts = (),
    omit_dev: bool = False,
    build: str = "",
    source: str = "",
    authors: Texts = (),
    links: Mapping[str, str] | None = None,
    environment: str = DEFAULT_ENVIRONMENT,
    policy: File | None = None,
    previous: Files = (),
    first_release: bool = False,
    reviewer: str | None = None,
    trust: File | None = None,
    wait: bool = False,
    timeout: float | None = None,
    recorded: bool = False,
) -> Sealed:
    """Record any files as a build of `service@version`, have it judged, and give its seal.

    With no files, it takes those that the project file lists for the service, unless `recorded`.

    Raises `NotPassedError` if it is refused, or still waits for evidence or approval.
    """
    from shipseal.api.verdicts import public_verdict
    from shipseal.workflows import build as build_workflow
    from shipseal.workflows import review as review_workflow

    if timeout is not None and not timeout >= 0:
        raise InputError("it must be zero or more seconds", source="timeout")
    # The SDK says it on import. The commands turn that tracing off, which is not a library's to do.
    warnings.filterwarnings("ignore", "Legacy A2A tracing", DeprecationWarning)
    target = target_of("review", reviewer, trust)
    files = build_workflow.Files(
        inventories=several(inventory),
        evidence=several(evidence),
        artifacts=several(artifacts),
        images=several(images),
        exclude=several(exclude),
        omit_dev=omit_dev,
        build=build,
        source=source,
        authors=several(authors),
        links=links or {},
    )
    files, listed = review_workflow.project_build(target, release, files, recorded=recorded)
    found, seal = review_workflow.review(
        target,
        release,
        files,
        environment=environment,
        policy=_optional(policy),
        previous=several(previous),
        listed=listed,
        first_release=first_release,
        wait=wait,
        timeout=timeout,
    )
    verdict = public_verdict(found.verdict, found.reports) if found.verdict else None
    if seal and verdict:
        return Sealed(
            review_id=found.id, manifest_sha256=found.manifest_sha256, verdict=verdict, seal=seal
        )
    refusal = NotPassedError(
        _why(f"{release}: {found.message}", verdict),
        state=found.state,
        verdict=verdict,
        review_id=found.id,
        approval_url=review_workflow.approval_url(found, target),
    )
    refusal.exit_code = STATE_EXIT_CODES[found.state] or refusal.exit_code
    raise refusal


def verify(
    seal: File,
    artifacts: Files = (),
    *,
    trust: File,
    release: str,
    images: Texts = (),
    environment: str = DEFAULT_ENVIRONMENT,
    partial: bool = False,
    seal_only: bool = False,
    replay: bool = False,
    reviewer: str | None = None,
    offline: bool = False,
) -> Verified:
    """Check that the artifacts in hand are the sealed ones.

    Unless `offline`, it asks `reviewer`, or else the one that SHIPSEAL_REVIEWER names, for
    revocations, and raises `ServiceError` if that one cannot be reached.

    Raises `MismatchError` if they are not, and `RefusedError` if the seal does not hold.
    """
    from shipseal.workflows import verify as verify_workflow

    try:
        found = verify_workflow.verify(
            os.fspath(seal),
            several(artifacts),
            settings=Settings.read(),
            trust=os.fspath(trust),
            release=release,
            environment=environment,
            images=several(images),
            partial=partial,
            seal_only=seal_only,
            replay=replay,
            reviewer=reviewer,
            offline=offline,
        )
    except verify_workflow.ArtifactsError as error:
        seen = error.verification
        raise MismatchError(
            error.message,
            remedy=error.remedy,
            changed=seen.changed,
            missing=seen.missing,
            extra=seen.extra,
        ) from None
    return Verified(
        service=found.service,
        version=found.version,
        environment=found.environment,
        sealed_at=found.sealed_at,
        manifest_sha256=found.manifest_sha256,
        compared=found.compared,
    )


def export_seal(
    seal: File, *, trust: File, sbom_out: File | None = None, vex_out: File | None = None
) -> Exported:
    """Verify a seal offline. Save its SBOMs in a folder, and its waivers and statements as OpenVEX.

    Raises `RefusedError` if the seal does not hold, and `InputError` if a file is in the way.
    """
    from shipseal.files.keys import read_trust_file
    from shipseal.workflows.export import export, verified_file

    trusted = read_trust_file(os.fspath(trust))
    folder, vex = (None if each is None else Path(each) for each in (sbom_out, vex_out))
    written = export(verified_file(os.fspath(seal), trusted), folder, vex)
    return Exported(sboms={path: file.source for path, file in written.sboms}, vex=written.vex)


def target_of(command: str, reviewer: str | None, trust: File | None = None) -> "Target":
    """Read the settings, and choose the gate as the command of this name does."""
    from shipseal.workflows.project import command_target

    return command_target(command, Settings.read().with_flags(reviewer=reviewer, trust=trust))


def several(given: Files) -> tuple[str, ...]:
    """Give one path or text, or any number of them, as a tuple of texts."""
    each_given = [given] if isinstance(given, str | os.PathLike) else given
    return tuple(os.fspath(each) for each in each_given)


def _optional(given: File | None) -> str | None:
    return None if given is None else os.fspath(given)


def _why(headline: str, verdict: Verdict | None) -> str:
    unmet = (rule for rule in (verdict.rules if verdict else ()) if rule.outcome != "pass")
    return "\n".join((headline, *(f"{rule.name}: {rule.message}" for rule in unmet)))

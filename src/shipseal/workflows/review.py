"""One review, from a release's files to its verified seal.

The steps are the same for a gate in this process and for a running reviewer. Inside either, a
worker reads the reports (server/worker/evidence.py), and the gate judges and seals
(gate/reviews/outcome.py).
"""

import secrets
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec.structs import replace

from shipseal.client.api import path
from shipseal.client.credentials import sealing_signer
from shipseal.client.gate import Patience, ReviewResult
from shipseal.errors import InputError, ServiceError
from shipseal.files.listing import printable
from shipseal.files.project import find_project
from shipseal.messages.addresses import normal_url
from shipseal.messages.api import PreviousSeal
from shipseal.messages.compare import NextBaseline
from shipseal.messages.skills import Recorded, ReviewRequest
from shipseal.model.names import DEFAULT_ENVIRONMENT, parse_release
from shipseal.model.review import Review
from shipseal.model.verdict import ExceptionRequest
from shipseal.trust.trustfile import Trust
from shipseal.workflows import serverless
from shipseal.workflows.build import Files, read_build
from shipseal.workflows.policy_files import effective_policy
from shipseal.workflows.previous import adopt_baseline, read_previous
from shipseal.workflows.project import ListedService, project_policy
from shipseal.workflows.results import verify_review_result
from shipseal.workflows.session import Session, Target, run


def review(
    target: Target,
    release: str,
    files: Files,
    *,
    environment: str = DEFAULT_ENVIRONMENT,
    policy: str | Path | None = None,
    previous: Sequence[str | Path] = (),
    listed: ListedService | None = None,
    first_release: bool = False,
    exceptions: Sequence[ExceptionRequest] = (),
    not_secret: bool = False,
    wait: bool = False,
    timeout: float | None = None,
    on_waiting: Callable[[Review], None] = lambda review: None,
) -> ReviewResult:
    """Record any files as a build of `service@version`, have it judged, and verify its seal.

    A release that does not pass is returned too, with no seal. For a `listed` service, an embedded
    run takes the project file's policy and `previous` where none is given.
    """
    service, version = parse_release(release)
    _check_options(target, files, policy, previous)
    if target.reviewer:
        # A shared reviewer has its own policy and history, whatever the project file says.
        listed = None
    if listed and policy is None:
        policy = project_policy(listed.project)
    if timeout is None:
        limits = target.settings.limits
        timeout = limits.wait_seconds if wait else limits.review_seconds

    # 1. Read every file first, so that bad input changes nothing in the gate.
    policy_bytes = None if policy is None else effective_policy(policy, environment, service)
    embedded_trust = _embedded_trust(target)
    given_seals = [read_previous(seal, service, embedded_trust) for seal in previous]
    # With no file to record, the review is of a build that the gate already has.
    build = read_build(target, service, version, files) if files else None
    wanted = ReviewRequest(
        service=service,
        version=version,
        environment=environment,
        build=files.build,
        authors=files.named_authors(),
        links=files.named_links(),
        exceptions=tuple(exceptions),
        not_secret=not_secret,
        first_release=first_release,
        idempotency_key=secrets.token_hex(16),
    )

    async def steps(session: Session) -> ReviewResult:
        # 2. Make sure that this is the gate that the trust file names, and give it any history.
        await _check_gate_is_trusted(session, embedded_trust)
        earlier = given_seals or await _listed_previous(session, listed, wanted, embedded_trust)
        baseline_version = await adopt_baseline(session, earlier, wanted, policy_bytes)
        # 3. Record the build, and name it: another job may record the same version meanwhile.
        build_id = (await session.client.record(build)).build if build else wanted.build
        request = replace(wanted, baseline=baseline_version, build=build_id)
        # 4. The gate stores the review, and a worker has its reports read. Then, under the
        #    service's lock, it judges them, counts the approvals, and signs and logs a pass.
        patience = Patience(timeout, wait, on_waiting)
        result = await session.client.review(request, policy_bytes, patience)
        # 5. Take nothing on the gate's word. Its key may have been rotated during the wait.
        verify_review_result(result, request, await session.trust(), build)
        return result

    return run(target, steps, reviews=True)


def record(target: Target, release: str, files: Files) -> Recorded:
    """Store the files as a build of `service@version`, or as one part of it."""
    if not files:
        raise InputError(
            "there is nothing to record",
            remedy="Give --inventory and its reports, or list the service in shipseal.toml.",
        )
    build = read_build(target, *parse_release(release), files)
    return run(target, lambda session: session.client.record(build), reviews=True)


def project_build(
    target: Target, release: str, given: Files, *, recorded: bool = False
) -> tuple[Files, ListedService | None]:
    """Complete a build with the files that the project file lists for its service, if it does.

    With `recorded`, the build is one that the gate already has, so it takes no file.
    """
    if recorded and given:
        raise InputError(
            "--recorded asks about a build that is already recorded, and files were given",
            remedy="Leave out --recorded, or the files.",
        )
    listed = ListedService.find(find_project(target.settings), parse_release(release)[0])
    return listed.files(given) if listed and not recorded else given, listed


async def review_recorded(session: Session, request: ReviewRequest, seconds: float) -> Review:
    """Have a build that is already recorded judged, and verify its seal if it gets one."""
    result = await session.client.review(request, None, Patience(seconds))
    verify_review_result(result, request, await session.trust())
    return result.review


def approval_url(review: Review, target: Target) -> str:
    """Return the page where a waiting review is approved, or the empty text if there is none."""
    if review.state != "needs_approval" or not target.reviewer:
        return ""
    return f"{normal_url(target.reviewer)}/ui/{path('reviews', review.id)}"


def _check_options(
    target: Target, files: Files, policy: str | Path | None, previous: Sequence[str | Path]
) -> None:
    if not files and any((files.part, files.exclude, files.omit_dev, files.source, files.run_url)):
        raise InputError(
            "--part, --exclude, --omit-dev, --source and --run-url apply to files, and none was "
            "given",
            remedy="Give them to the command that records the build.",
        )
    if target.reviewer and (policy or previous):
        raise InputError(
            f"{'--policy' if policy else '--previous'} serves an embedded run only",
            remedy="A shared reviewer keeps its own history, and takes `shipseal policy set`.",
        )


async def _listed_previous(
    session: Session, listed: ListedService | None, request: ReviewRequest, trust: Trust | None
) -> list[PreviousSeal]:
    """Read the project file's `previous`, unless the gate keeps a baseline of its own."""
    if listed is None or not listed.table.previous:
        return []
    scope = {"service": request.service, "environment": request.environment}
    if (await session.api.get("baseline", NextBaseline, **scope)).baseline:
        return []
    seal = listed.previous(request.environment, first_release=request.first_release)
    return [read_previous(seal, request.service, trust)] if seal else []


def _embedded_trust(target: Target) -> Trust | None:
    """Read the trust file of an embedded run, and check any SHIPSEAL_SIGNING_KEY against it."""
    trust = None if target.reviewer else target.trust_file()
    if trust:
        serverless.check_signer(trust, sealing_signer(target.home))
    return trust


async def _check_gate_is_trusted(session: Session, embedded_trust: Trust | None) -> None:
    """Raise ServiceError if a deploy step with the same trust file would refuse the seal."""
    await session.check_trust_file()
    if embedded_trust is None:
        return
    gate_keys = (await session.api.get("trust", Trust)).current("seal")
    trusted_keys = (await session.with_successors(embedded_trust)).current("seal")
    if not any(key in trusted_keys for key in gate_keys):
        target = session.target
        raise ServiceError(
            f"the home {target.home.path} seals with a key that is not current in "
            f"{printable(str(target.trust))}",
            remedy="Give every verifier and client a new `shipseal trust export`.",
            code="trust_outdated",
        )

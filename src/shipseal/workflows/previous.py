"""`review --previous`: earlier seals as the history of a home that lasts for one CI job."""

from collections.abc import Sequence
from pathlib import Path

from shipseal.errors import InputError
from shipseal.files.inputs import read_seal_file
from shipseal.messages.api import PreviousSeal, Release, StoredPolicy
from shipseal.messages.skills import ReviewRequest
from shipseal.policy.parse import parse_policy
from shipseal.trust.trustfile import Trust
from shipseal.workflows.session import Session


def read_previous(seal: str | Path, service: str, trust: Trust | None) -> PreviousSeal:
    """Read an earlier seal, which the gate will verify when it adopts it."""
    data, name = read_seal_file(seal)
    return PreviousSeal(
        name=name, seal=data, service=service, trust=trust.to_json() if trust else b""
    )


async def adopt_baseline(
    session: Session, seals: Sequence[PreviousSeal], request: ReviewRequest, policy: bytes | None
) -> str:
    """Have the gate adopt the seals, and return the baseline's version.

    With several baselines or none it returns the empty text, and the gate chooses.
    """
    versions = set()
    for seal in seals:
        adopted = await session.api.post("releases", seal, Release)
        if adopted.version == request.version and (
            adopted.environment == request.environment
            or adopted.environment == await _promoted_from(session, request, policy)
        ):
            continue
        # Passed over, it would leave the release with no baseline, and any downgrade would pass.
        if adopted.environment != request.environment:
            raise InputError(
                f"it seals {adopted.version} for {adopted.environment}, so it is neither a "
                f"baseline in {request.environment} nor this version's promotion",
                source=seal.name,
                remedy=f"Give --previous the last seal for {request.environment}.",
            )
        versions.add(adopted.version)
    return versions.pop() if len(versions) == 1 else ""


async def _promoted_from(session: Session, request: ReviewRequest, policy: bytes | None) -> str:
    if policy is None:
        scope = {"environment": request.environment, "service": request.service}
        policy = (await session.api.get("policy", StoredPolicy, **scope)).content
    promotion = parse_policy(policy, "the policy").promotion
    return promotion.source if promotion else ""

"""`policy try`: which sealed releases a draft policy would refuse. It changes nothing."""

import datetime
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from shipseal.client import api
from shipseal.errors import NotFoundError
from shipseal.files.inputs import read_seal_file
from shipseal.files.listing import printable
from shipseal.messages.api import Release, StoredPolicy
from shipseal.policy.layers import Layer, extends_of, flatten
from shipseal.policy.parse import parse_policy
from shipseal.seal.contents import VerifiedSeal
from shipseal.seal.trial import Trial, try_policy
from shipseal.seal.verify import unverified_seal
from shipseal.workflows.policy_files import effective_policy, policy_paths, read_layer
from shipseal.workflows.session import Session


def try_on_seals(draft: Path, seals: Sequence[Path], environment: str | None) -> list[Trial]:
    """Judge these seals by a policy file or folder, with no gate. No signature is checked."""
    trials = []
    for file in seals:
        seal = unverified_seal(*read_seal_file(file))
        content = effective_policy(draft, environment or seal.environment, seal.service)
        trials.append(_tried(seal, content))
    return trials


async def try_on_latest(
    session: Session, draft: Path, environment: str, service: str
) -> list[Trial]:
    """Judge each service's standing release by the policy that it would have with the draft set.

    A file stands for the environment's policy or, with `service` or if it extends that, for a
    service's own. Raises NotFoundError if there is no release to judge.
    """
    stored = await session.api.get("policies", tuple[StoredPolicy, ...])
    layers = {
        one.service: Layer(f"the policy of {one.service or environment}", one.content)
        for one in stored
        if one.environment == environment
    }
    releases = await session.api.get("standing", tuple[Release, ...], environment=environment)
    releases = tuple(one for one in releases if service in ("", one.service))
    drafts = _drafts(draft, environment, service, [one.service for one in releases])
    layers |= drafts
    if not releases:
        raise NotFoundError(
            f"{service or 'no service'} has {'no' if service else 'a'} sealed release in "
            f"{environment}, so there is nothing to try the draft on",
            remedy="Name another environment with --env, or give seal files.",
        )
    trials = []
    for release in releases:
        own = layers.get(release.service)
        if release.revoked or not release.review or not (own or "" in layers):
            why = "It cannot be judged: it has no policy, or no standing seal that this gate made."
            trials.append(Trial(f"{release.service}@{release.version}", "incomplete", (), (why,)))
            continue
        effective = flatten(layers.get(""), own, release.service)
        data = await session.api.download(api.path("reviews", release.review, "seal"))
        trial = _tried(unverified_seal(data, f"the seal of {release.service}"), effective.content)
        notes = [f"A lock overrules its own policy: {text}." for text in effective.breaches]
        if own and release.service not in drafts and not extends_of(own):
            notes.append("Its own policy replaces the draft, except for the locked tables.")
        trials.append(replace(trial, notes=(*trial.notes, *notes)))
    return trials


def _drafts(draft: Path, environment: str, service: str, sealed: list[str]) -> dict[str, Layer]:
    """Read the draft's policies, by the service whose own each would be or the empty text."""
    if draft.is_dir():
        files = {name: file for (place, name), file in policy_paths(draft) if place == environment}
        if not files:
            raise NotFoundError(
                f"{printable(str(draft))} has no policy for {environment}", code="no_policy"
            )
        return {name: read_layer(file) for name, file in files.items()}
    layer = read_layer(draft)
    return dict.fromkeys(sealed if service or extends_of(layer) else [""], layer)


def _tried(seal: VerifiedSeal, policy: bytes) -> Trial:
    today = datetime.datetime.now(datetime.UTC).date()
    return try_policy(seal, parse_policy(policy, "the draft"), today)

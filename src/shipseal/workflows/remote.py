"""Asking a gate for a seal, and for what has been revoked."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from shipseal.client.api import path
from shipseal.client.gate import check_same_gate
from shipseal.errors import RefusedError, ServiceError, ShipsealError
from shipseal.files.home import Home
from shipseal.settings import Settings
from shipseal.trust.trustfile import Trust
from shipseal.workflows.seals import FoundSeal, SealSource, Wanted, first_verified
from shipseal.workflows.session import Target, run

_OR_OFFLINE = (
    "To verify against the trust file alone, which misses later revocations, add --offline."
)


@dataclass(frozen=True)
class GateSeal:
    """A `SealSource` of the seal that a gate gave one review."""

    target: Target
    review_id: str

    def find(self, wanted: Wanted) -> Sequence[FoundSeal]:
        """Download the seal. The gate refuses if the review has none that stands."""
        route = path("reviews", self.review_id, "seal")
        data = run(self.target, lambda session: session.api.download(route))
        return [FoundSeal("the reviewer's seal", data)]


def current_trust(url: str, known: Trust, settings: Settings) -> Trust:
    """Fetch the reviewer's current trust file, which may only take trust away from `known`."""
    target = Target(reviewer=url, home=Home(None, settings))
    try:
        current = run(target, lambda session: session.api.get("trust", Trust))
        check_same_gate(url, current, known)
    except ServiceError as error:
        error.remedy = f"{error.remedy} {_OR_OFFLINE}".strip()
        raise
    return current


def holds_withdrawn_seal(target: Target, source: SealSource, wanted: Wanted) -> bool:
    """Tell whether a source has this gate's seal of a release, which fails only by a revocation."""
    try:
        current = run(target, lambda session: session.api.get("trust", Trust))
        keys = tuple(replace(key, revoked=False) for key in current.keys)
        found, _ = first_verified(source, wanted, replace(current, keys=keys, revocations=()))
    except ShipsealError:
        return False
    try:
        found.verify(wanted, current)
    except RefusedError:
        return True
    return False

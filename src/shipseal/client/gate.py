"""What commands, the Python API and `shipseal mcp` ask of a gate, wherever it runs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from shipseal.client.api import Api
from shipseal.errors import ServiceError
from shipseal.messages.skills import Recorded, RecordRequest, ReviewRequest
from shipseal.model.manifest import Manifest
from shipseal.model.review import WAITING, Review
from shipseal.trust.trustfile import Trust


class Build(NamedTuple):
    """A build as it is sent to be recorded."""

    request: RecordRequest
    manifest: Manifest
    #: The manifest's canonical JSON, whose digest the request gives.
    manifest_bytes: bytes
    #: The name and the bytes of each report.
    evidence: Sequence[tuple[str, bytes]]
    #: The copies of the inventories that the request lists.
    copies: Sequence[bytes] = ()


@dataclass
class Patience:
    """How long to wait for a review, and for what."""

    seconds: float
    #: Also wait for approvals and for missing evidence.
    for_people: bool = False
    on_waiting: Callable[[Review], None] = lambda review: None
    _announced: str | None = None

    def waits_on(self, review: Review) -> bool:
        """Tell whether to wait on a review that is at rest, and announce each new reason once."""
        if not self.for_people or review.state not in WAITING:
            return False
        if review.message != self._announced:
            self._announced = review.message
            self.on_waiting(review)
        return True


class ReviewResult(NamedTuple):
    """A review that is at rest, with its seal if one stands."""

    review: Review
    seal: bytes | None


class GateClient(Protocol):
    """A gate, in this process or behind a running reviewer. Each checks the caller's rights."""

    @property
    def api(self) -> Api:
        """The queries and decisions, which a running reviewer serves under /api."""

    async def record(self, build: Build) -> Recorded:
        """Store a build, or one part of it."""

    async def review(
        self, request: ReviewRequest, policy: bytes | None, patience: Patience
    ) -> ReviewResult:
        """Have a recorded build reviewed. The result is the gate's word, not yet verified.

        Raises ServiceError if the review is still running when the time is up.
        """


def check_same_gate(url: str, answered: Trust, known: Trust) -> None:
    """Raise ServiceError unless a reviewer answered for the trust file's log and tenant."""
    if (answered.origin, answered.tenant) != (known.origin, known.tenant):
        raise ServiceError(
            f"the reviewer at {url} answers for another log or tenant than the trust file's",
            remedy="Ask the reviewer that made the trust file, as an identity of the same tenant.",
            code="wrong_gate",
        )


def unfinished(review_id: str, progress: str) -> ServiceError:
    """Make the error for a review that is still running when the wait ends."""
    return ServiceError(
        f"review {review_id[:64]} has not finished in time. {progress}",
        remedy=f"It goes on: `shipseal show {review_id[:64]}` says where it stands.",
        code="review_timeout",
    )

"""A review's states, and a review as its callers see it."""

from typing import Literal, get_args

from msgspec import Struct
from msgspec.structs import force_setattr

from shipseal.errors import Exit
from shipseal.model.duties import Approver, Author, Barred, Link
from shipseal.model.facts import Report
from shipseal.model.records import Actor, Approval, PastDecision, Recording
from shipseal.model.verdict import Verdict

#: A review is never stored as `revoked` or `key_revoked`: a sealed one is shown so once its seal
#: is dead. `rejected` is a request that was not allowed. An approver's rejection is `refused`.
State = Literal[
    "received",
    "evaluating",
    "needs_version",
    "needs_evidence",
    "needs_approval",
    "sealed",
    "revoked",
    "key_revoked",
    "refused",
    "rejected",
    "canceled",
    "failed",
]
#: What lists call a review, and filter by. It is the state, with four exceptions:
#: `rejected` is refused by an approver, `not_allowed` is the state `rejected`, `repeated` kept the
#: seal of an earlier review, and `replaced` had a seal that was made anew after its key's loss.
Label = Literal[State, "not_allowed", "repeated", "replaced"]
#: Whether a seal still verifies. `store.seals.standing` alone computes it.
Standing = Literal["standing", "revoked", "key_revoked"]
RUNNING: tuple[State, ...] = ("received", "evaluating")
WAITING: tuple[State, ...] = ("needs_version", "needs_evidence", "needs_approval")
OPEN: tuple[State, ...] = (*RUNNING, *WAITING)
ENDED: tuple[State, ...] = tuple(state for state in get_args(State) if state not in OPEN)

STATE_EXIT_CODES: dict[State, Exit] = {
    "received": Exit.WAITING,
    "evaluating": Exit.WAITING,
    "needs_version": Exit.USAGE,
    "needs_evidence": Exit.INCOMPLETE,
    "needs_approval": Exit.WAITING,
    "sealed": Exit.OK,
    "revoked": Exit.REFUSED,
    "key_revoked": Exit.REFUSED,
    "refused": Exit.REFUSED,
    "rejected": Exit.SERVICE,
    "canceled": Exit.REFUSED,
    "failed": Exit.SERVICE,
}


def state_of(standing: Standing) -> Literal["sealed", "revoked", "key_revoked"]:
    """Give the state in which a release with a seal of this standing is shown."""
    return "sealed" if standing == "standing" else standing


class Overview(Struct, frozen=True, kw_only=True):
    """What a judged build ships, and its reports' totals. `None` where there was no report."""

    components: int
    artifacts: int
    #: How many artifacts differ from the baseline's.
    changed_artifacts: int
    images: tuple[str, ...]
    exclude: tuple[str, ...]
    omit_dev: bool
    tests: int | None
    failed_tests: int
    #: In percent, rounded down.
    line_coverage: float | None
    vulnerabilities: int | None
    #: Those that are high or critical.
    severe_vulnerabilities: int


class ReviewSummary(Struct, frozen=True, kw_only=True):
    """A review as lists show it, without its verdict."""

    id: str
    state: State
    service: str
    version: str
    environment: str
    submitter: Actor
    created: str
    updated: str
    #: Where the review stands, in a sentence or two.
    message: str = ""
    #: What an approver approves. Empty until there is a verdict.
    digest: str = ""
    manifest_sha256: str = ""
    #: Its seal no longer verifies: the state is `revoked` or `key_revoked`.
    revoked: bool = False
    #: The approvers whose rejection refused it.
    rejected_by: tuple[str, ...] = ()
    #: The rules that it passes only by an exception.
    excepted: tuple[str, ...] = ()
    #: The earlier review whose seal this one kept.
    repeats: str = ""
    #: The review that sealed the release anew, after this one's key was revoked.
    replaced_by: str = ""

    def __post_init__(self) -> None:
        # A dead seal is never "sealed", whichever version of the reviewer reported it.
        if self.revoked and self.state != "key_revoked":
            force_setattr(self, "state", "revoked")

    @property
    def label(self) -> Label:
        """Give the word by which lists show and filter it."""
        if self.replaced_by:
            return "replaced"
        if self.repeats:
            return "repeated"
        if self.rejected_by:
            return "rejected"
        return "not_allowed" if self.state == "rejected" else self.state


class Review(ReviewSummary, frozen=True, kw_only=True):
    """A review, with its verdict, reports and decisions."""

    verdict: Verdict | None = None
    build: str = ""
    policy_sha256: str = ""
    #: The baseline's version.
    baseline: str = ""
    reports: tuple[Report, ...] = ()
    recordings: tuple[Recording, ...] = ()
    #: The decisions on `digest` that count.
    approvals: tuple[Approval, ...] = ()
    #: Who could still approve, while it waits for approval.
    approvers: tuple[str, ...] = ()
    seal_sha256: str = ""
    #: Every decision on this version in this environment, oldest first.
    decisions: tuple[PastDecision, ...] = ()
    #: Whether the baseline's seal still verifies. `None` with no baseline.
    baseline_standing: Standing | None = None
    #: The settings that differ from the policy under which the baseline was sealed.
    policy_changes: tuple[str, ...] = ()
    overview: Overview | None = None
    #: Who wrote any build of the version or started its CI run.
    authors: tuple[Author, ...] = ()
    links: tuple[Link, ...] = ()
    #: The groups and other names of those who approved.
    approved_by: tuple[Approver, ...] = ()
    #: Who holds the role and may not approve this release, while it waits for approval.
    barred: tuple[Barred, ...] = ()
    #: Why those who may approve are too few for it ever to be sealed. Empty if they are enough.
    shortfall: str = ""

    @property
    def earlier_decisions(self) -> tuple[PastDecision, ...]:
        """Give the decisions on the version that are not among `approvals`."""
        counted = {
            (each.approver, each.decision, each.digest, each.time) for each in self.approvals
        }
        return tuple(
            each
            for each in self.decisions
            if each.status not in ("counts", "stands")
            or (each.approver, each.decision, each.digest, each.time) not in counted
        )

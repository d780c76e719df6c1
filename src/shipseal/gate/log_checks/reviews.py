"""Reviews and the decisions on them, as the log and the store have them."""

from collections.abc import Iterator

import msgspec

from shipseal.gate import events
from shipseal.gate.log_checks.base import Fields, RecordCheck, RecordId
from shipseal.model.records import Approval, LogEntry
from shipseal.model.review import RUNNING
from shipseal.store import reviews
from shipseal.store.database import DbConnection
from shipseal.store.rows import StoredRow

_SCOPE = ("service", "version", "environment")


class Reviews(RecordCheck):
    """Each review is in the state of its last log entry, with the verdict that was logged."""

    kind = "reviews"
    table = "reviews"

    def replay(self, entry: LogEntry, event: events.Event | None) -> None:
        """Note a review's latest state and verdict."""
        if isinstance(event, events.ReviewMoved):
            review = RecordId(entry.tenant, f"the review {event.review}")
            first = {"id": event.review, "tenant": entry.tenant, "submitter": entry.actor}
            self.logged.setdefault(review, {**first, "seal": True}).update(
                {name: getattr(event, name) for name in (*_SCOPE, "exceptions", "digest")},
                state=_as_logged(event.state),
                verdict=event.verdict_sha256,
            )

    def identify(self, row: StoredRow) -> RecordId:
        """Name a review by its id."""
        return RecordId(row.tenant, f"the review {row.id}")

    def read(self, db: DbConnection, row: StoredRow) -> Iterator[tuple[str, object]]:
        """Give what a review's columns and its document each say."""
        review = reviews.decode(row.document)
        yield from (("id", review.id), ("tenant", review.tenant), ("submitter", review.submitter))
        yield from (("state", _as_logged(each.state)) for each in (row, review))
        for name in _SCOPE:
            yield from ((name, getattr(each, name)) for each in (row, review.request))
        yield "exceptions", " ".join(request.rule for request in review.request.exceptions)
        yield "seal", row.seal_sha256 == review.seal_sha256
        judged = None if review.state in RUNNING else review.judgement
        yield "digest", judged.digest if judged else ""
        yield "verdict", judged.verdict_sha256 if judged else ""


class Approvals(RecordCheck):
    """The decisions on each release are those that were logged, by the same people, in order."""

    kind = "approvals"
    table = "approvals"

    def __init__(self) -> None:
        super().__init__()
        self._identity_ids: dict[tuple[str, str], str] = {}
        #: A withdrawal takes back all of one person's like decisions on a digest.
        self._standing: dict[tuple[str | None, ...], list[Fields]] = {}

    def replay(self, entry: LogEntry, event: events.Event | None) -> None:
        """Note a decision that was given or withdrawn, and which identity has which name."""
        identity = self._identity_ids.get((entry.tenant, entry.actor.name))
        match event:
            case events.IdentitySaved():
                self._identity_ids[entry.tenant, event.identity] = event.id
            case events.ApprovalWithdrawn():
                for fields in self._standing.pop((identity, event.decision, event.digest), ()):
                    fields["withdrawal"] = True
            case events.ApprovalGiven() | events.ApprovalRefused():
                decision = "approve" if isinstance(event, events.ApprovalGiven) else "reject"
                fields = {
                    "decision": decision,
                    "digest": event.digest,
                    "review": event.review,
                    "approver": entry.actor.name,
                    "identity": identity,
                    "withdrawal": False,
                }
                self.logged[self._next(entry.tenant, event)] = fields
                self._standing.setdefault((identity, decision, event.digest), []).append(fields)

    def identify(self, row: StoredRow) -> RecordId:
        """Name a decision by its release and its place among that release's decisions."""
        return self._next(row.tenant, row)

    def read(self, db: DbConnection, row: StoredRow) -> Iterator[tuple[str, object]]:
        """Give a decision's content, its approver and whether it was withdrawn."""
        approval = msgspec.json.decode(row.document, type=Approval)
        yield from msgspec.structs.asdict(approval).items()
        yield from ((name, getattr(row, name)) for name in ("identity", "digest", "review"))
        yield "withdrawal", bool(row.withdrawn)

    def _next(self, tenant: str, on: events.ReleaseEvent | StoredRow) -> RecordId:
        release = RecordId(tenant, f"{on.service}@{on.version} in {on.environment}")
        return self.numbered("decision", release)


def _as_logged(state: str) -> str:
    """A worker moves a review between the running states without a log entry."""
    return "received" if state in RUNNING else state

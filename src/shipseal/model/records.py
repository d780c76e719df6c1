"""Who did what, as seals and the log keep it.

Times are UTC to the second, as `2031-06-30T12:00:00Z`, so that text order is time order.
"""

import datetime
from typing import Literal

from msgspec import Struct

from shipseal.model.duties import Approver, Author, Link
from shipseal.model.succession import Succession

IdentityKind = Literal["person", "service", "agent"]

#: The event of the log entry that a seal's proof points to.
SEALED = "release.sealed"


def timestamp(moment: datetime.datetime) -> str:
    """Format a moment in UTC, to the second, as every record does."""
    return moment.astimezone(datetime.UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def parse_time(text: str) -> datetime.datetime:
    """Read an ISO 8601 time, in UTC if it names no zone. Raises ValueError or OverflowError."""
    moment = datetime.datetime.fromisoformat(text.strip().upper())
    return moment.replace(tzinfo=moment.tzinfo or datetime.UTC).astimezone(datetime.UTC)


class _Record(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Actor(_Record, frozen=True):
    """The identity that did something, and those it acted for."""

    name: str
    kind: IdentityKind
    #: The delegation chain: whom this actor acts for, whom that one acts for, and so on.
    acts_for: tuple[str, ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        """Return the actor's name, then the names of those it acted for."""
        return (self.name, *self.acts_for)

    def __str__(self) -> str:
        return " for ".join(self.names)


class Recording(_Record, frozen=True):
    """Who supplied one part of a build. The commit and the run are as that caller gave them."""

    part: int
    by: Actor
    time: str
    source: str = ""
    run_url: str = ""


class Approval(_Record, frozen=True):
    """One person's approval or rejection of a review's digest."""

    approver: str
    decision: Literal["approve", "reject"]
    digest: str
    time: str
    comment: str = ""


class PastDecision(_Record, frozen=True, kw_only=True, omit_defaults=True):
    """An approval or a rejection of a version in one environment, and its bearing on one review."""

    #: Its place among the decisions on that version there, counting from 1.
    number: int
    approver: str
    decision: Literal["approve", "reject"]
    digest: str
    time: str
    comment: str
    #: The review in which it was given.
    review: str
    #: An approval `counts` or has `lapsed`, and a rejection `stands`, until it is `withdrawn`.
    #: One that was given after the review had ended is `later`.
    status: Literal["counts", "lapsed", "stands", "withdrawn", "later"]
    #: The status in a sentence, such as why an approval lapsed.
    note: str


class Provenance(_Record, frozen=True, kw_only=True, omit_defaults=True):
    """Who recorded a sealed build and who asked for its review."""

    review: str
    tenant: str
    environment: str
    build: str
    submitter: Actor
    recordings: tuple[Recording, ...]
    #: What approvers approve: see `policy.approvals.approval_digest`.
    digest: str
    #: The decisions on this version that its approvers were shown, besides those that count.
    earlier_decisions: tuple[PastDecision, ...] = ()
    #: Who wrote any build of the version or started its CI run, and so could not approve it.
    authors: tuple[Author, ...] = ()
    #: Those of its approvers who had a group or another name.
    approvers: tuple[Approver, ...] = ()
    links: tuple[Link, ...] = ()
    #: The rotations that led to its signing key, for a verifier whose trust file is older.
    successions: tuple[Succession, ...] = ()


class LogEntry(_Record, frozen=True, kw_only=True):
    """One change of state. Its canonical JSON is a leaf of the log."""

    index: int
    time: str
    tenant: str
    actor: Actor
    event: str
    #: Names, ids and digests; never content.
    details: dict[str, str]

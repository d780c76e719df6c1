"""The reviewer's own rechecks: whose turn it is, judging every tenant, and how that went."""

import datetime
from typing import NamedTuple, Self

from msgspec.structs import replace

from shipseal.advisories.matcher import Matcher
from shipseal.advisories.records import Advisories
from shipseal.canonical import digest
from shipseal.errors import InputError, ShipsealError
from shipseal.gate.rechecks.recheck import judge_all, running_seals
from shipseal.gate.rechecks.release import Given
from shipseal.gate.transaction import REVIEWER, Gate
from shipseal.messages.addresses import check_private
from shipseal.model.identity import Caller, Identity, Right
from shipseal.model.names import DEFAULT_TENANT
from shipseal.model.records import timestamp
from shipseal.settings import Settings
from shipseal.store import identities, rechecks
from shipseal.store.database import DbConnection
from shipseal.store.rechecks import Attempts

DEFAULT_SECONDS = 3_600
#: A run that failed, or whose replica died, is tried again after at most this long.
RETRY_SECONDS = 900
#: An ecosystem with no record as new as this is taken to come from a copy that nobody updates.
STALE_DAYS = 30


class Schedule(NamedTuple):
    """Where the operator has the reviewer read advisories, and how often."""

    #: Paths and addresses.
    sources: tuple[str, ...]
    kev: str
    seconds: int

    @classmethod
    def of(cls, settings: Settings) -> Self | None:
        """Read the schedule from the settings, if they name one. Raises InputError if it is bad."""
        sources = tuple(filter(None, map(str.strip, settings.advisories.split(","))))
        seconds = settings.recheck_seconds or str(DEFAULT_SECONDS)
        if not sources:
            if settings.kev or settings.recheck_seconds:
                raise InputError("a schedule of rechecks needs it", source="SHIPSEAL_ADVISORIES")
            return None
        if not (seconds.isdecimal() and len(seconds) < 9 and int(seconds)):
            cause = f"expected a number of seconds above zero (got {seconds[:40]!r})"
            raise InputError(cause, source="SHIPSEAL_RECHECK_SECONDS")
        for address in filter(is_address, (*sources, settings.kev)):
            check_private(address)
        return cls(sources, settings.kev, int(seconds))

    @property
    def key(self) -> str:
        """Name it in the store. A schedule that was changed is a new one, and runs at once."""
        return digest(tuple(self))

    @property
    def retry_seconds(self) -> int:
        """Give the pause after a run that failed."""
        return min(self.seconds, RETRY_SECONDS)


def is_address(source: str) -> bool:
    """Tell an address from a path."""
    return "://" in source


def take_turn(gate: Gate, schedule: Schedule) -> bool:
    """Tell whether a run is due and is this replica's. The turn only saves work: two may run."""
    now = gate.clock().timestamp()
    if not gate.database.query(rechecks.is_due, schedule.key, now):
        return False
    with gate.database.write() as db:
        return rechecks.claim(db, schedule.key, now, now + schedule.retry_seconds)


def run(gate: Gate, schedule: Schedule, advisories: Advisories, problem: str = "") -> None:
    """Recheck what runs in every tenant, and note how it went.

    With a `problem`, some source could not be read. Waivers still expire, so what is already
    known is judged all the same.
    """
    matcher = Matcher(advisories)
    for tenant in gate.database.query(identities.tenants):
        if not _recheck_tenant(gate, tenant, Given(matcher, None, gate.clock().date())):
            problem = problem or "a release could not be judged; `shipseal recheck` says why"
    now = gate.clock()
    with gate.database.write() as db:
        if problem:
            last = rechecks.attempts(db, schedule.key)
            fared = replace(last, failed=timestamp(now), problem=problem)
        else:
            newest = {one.ecosystem: one.newest for one in matcher.searched}
            fared = Attempts(succeeded=timestamp(now), newest=newest)
        pause = schedule.retry_seconds if problem else schedule.seconds
        rechecks.settle(db, schedule.key, now.timestamp() + pause, fared)


def warnings(
    db: DbConnection, schedule: Schedule, now: datetime.datetime, tenant: str
) -> list[str]:
    """Say each way in which the schedule's results may be out of date."""
    fared, said = rechecks.attempts(db, schedule.key), []
    if fared.problem:
        # The cause names the operator's paths and addresses.
        cause = f": {fared.problem}" if tenant == DEFAULT_TENANT else ""
        said.append(f"The scheduled recheck failed at {fared.failed}{cause}.")
    overdue = now - datetime.timedelta(seconds=2 * schedule.seconds + RETRY_SECONDS)
    if not fared.succeeded:
        said.append("No scheduled recheck has succeeded yet.")
    elif fared.problem or fared.succeeded < timestamp(overdue):
        said.append(f"The last scheduled recheck that succeeded was at {fared.succeeded}.")
    stale = (now.date() - datetime.timedelta(days=STALE_DAYS)).isoformat()
    said += (
        f"The {ecosystem} records are stale: the newest is of {day or 'no known day'}."
        for ecosystem, day in fared.newest.items()
        if day < stale
    )
    return said


def _recheck_tenant(gate: Gate, tenant: str, given: Given) -> bool:
    """Tell whether all was judged. One release's damaged file does not hide another's hit."""
    rights = (Right("admin"),)
    itself = Identity(id="", tenant=tenant, name=REVIEWER.name, kind=REVIEWER.kind, rights=rights)
    caller = Caller((itself,))
    groups, whole = [gate.database.query(lambda db: running_seals(gate, db, caller)[0])], True
    while groups:
        releases = groups.pop()
        try:
            judge_all(gate, caller, releases, given, dry_run=False)
        except ShipsealError:
            whole = whole and len(releases) > 1
            groups += ([one] for one in releases if len(releases) > 1)
    return whole

"""Each service's sealed releases, and the figures that their evidence gave."""

from collections import Counter
from functools import lru_cache
from typing import NamedTuple

from msgspec.structs import replace

from shipseal.gate.releases.sealing import as_release
from shipseal.messages.api import Release
from shipseal.model.facts import Coverage, Facts, Severity
from shipseal.model.identity import SEE, Caller
from shipseal.model.names import check_name
from shipseal.model.review import Standing
from shipseal.store import blobs, seals
from shipseal.store.database import Database, DbConnection
from shipseal.store.seals import SealedRelease


class Line(NamedTuple):
    """One service in one environment."""

    service: str
    environment: str
    releases: int
    last_sealed: SealedRelease


class Figures(NamedTuple):
    """A release's numbers for tests, coverage and vulnerabilities, or `None` without a report."""

    #: The tests that ran.
    tests: int | None
    failed: int
    coverage: Coverage | None
    vulnerabilities: Counter[Severity] | None


def lines(db: DbConnection, caller: Caller, service: str = "") -> list[Line]:
    """List each service and environment in which the caller may see a sealed release."""
    caller.require(SEE, check_name("service", service) if service else None, None)
    found = seals.last_of_each(db, caller, service)
    return [Line(last.service, last.environment, count, last) for last, count in found]


def current(db: DbConnection, line: Line) -> SealedRelease | None:
    """Return the release that stands in a line, if any does."""
    return seals.current(db, line.last_sealed.tenant, line.service, line.environment)


def standing(db: DbConnection, caller: Caller, environment: str) -> list[Release]:
    """List the release that stands for each service in an environment, or else its last sealed."""
    found = []
    for line in (one for one in lines(db, caller) if one.environment == environment):
        stands = current(db, line)
        found.append(replace(as_release(db, stands or line.last_sealed), revoked=stands is None))
    return found


def releases(
    db: DbConnection, line: Line, start: int, most: int
) -> list[tuple[SealedRelease, Standing]]:
    """List a line's releases with their standing, the highest version first."""
    found = seals.by_version(db, line.last_sealed, start, most)
    return [(sealed, seals.standing(db, sealed)) for sealed in found]


@lru_cache(maxsize=4096)
def figures(database: Database, facts_sha256: str) -> Figures:
    """Sum up facts that the caller may see. It takes a connection, so the caller must hold none."""
    facts = database.query(blobs.load, facts_sha256, Facts)
    tests, found = facts.tests, facts.vulnerabilities
    return Figures(
        tests=tests.passed + len(tests.failed) if tests else None,
        failed=len(tests.failed) if tests else 0,
        coverage=facts.coverage,
        vulnerabilities=None if found is None else Counter(each.severity for each in found),
    )

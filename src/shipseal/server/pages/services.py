"""What runs, each service's history by environment, and the difference of any two releases."""

from collections.abc import Sequence
from typing import NamedTuple

from starlette.responses import Response

from shipseal.errors import InputError, NotFoundError
from shipseal.gate.access import visibility
from shipseal.gate.deployments import queries
from shipseal.gate.releases import compare, history
from shipseal.gate.releases.history import Figures
from shipseal.messages.compare import StoredRelease
from shipseal.messages.deployments import STORE_BEHIND, RunningQuery
from shipseal.model.deployments import Deployment
from shipseal.model.names import DEFAULT_ENVIRONMENT, parse_release
from shipseal.model.review import Standing
from shipseal.server.pages import charts, contents
from shipseal.server.pages.page_request import Member, status_of
from shipseal.server.pages.rendering import percent
from shipseal.server.pages.tables import window
from shipseal.store import seals
from shipseal.store.database import DbConnection
from shipseal.store.seals import SealedRelease
from shipseal.store.search import Scope

_RELEASES_A_PAGE = 25
_CHANGES_A_PAGE = 15


class _Timeline(NamedTuple):
    rows: list[Deployment]
    #: Where the next, older page starts, if there is one.
    before: int | None


def services_page(member: Member) -> Response:
    """Show what runs in each environment, its timeline, and each service's sealed releases."""
    wanted = member.field("filter").lower()
    with member.gate.database.read() as db:
        lines = [
            each for each in history.lines(db, member.caller) if wanted in each.service.lower()
        ]
        shown = window(len(lines), member.number("page"))
        rows = [
            (line, seals.standing(db, line.last_sealed), history.current(db, line))
            for line in lines[shown.start : shown.stop]
        ]
        asked = RunningQuery(at=member.field("at"))
        running = queries.running(db, member.caller, asked, member.gate.clock())
        changes = _timeline(db, member, Scope(member.caller))
    named = {each.environment for each in running.running}
    named |= {each.environment for each in running.clusters}
    return member.render(
        "services",
        behind=STORE_BEHIND * member.gate.is_behind(),
        running=running,
        environments=sorted(named, key=lambda name: (name != DEFAULT_ENVIRONMENT, name)),
        changes=changes,
        rows=rows,
        shown=shown,
    )


def service_page(member: Member) -> Response:
    """Show one service's sealed releases, under the figures of the one that stands."""
    service, database = member.request.path_params["service"], member.gate.database
    asked = member.field("environment")
    with database.read() as db:
        lines = {line.environment: line for line in history.lines(db, member.caller, service)}
        if not lines:
            visibility.require_service(db, member.caller, service)
        if asked and asked not in lines:
            visibility.require_environment(db, member.caller, asked)
        first = next(iter(lines.values()), None)
        line = lines.get(asked) if asked else lines.get(DEFAULT_ENVIRONMENT, first)
        shown = window(line.releases if line else 0, member.number("page"), _RELEASES_A_PAGE)
        sealed = history.releases(db, line, shown.start, _RELEASES_A_PAGE) if line else []
        current = history.current(db, line) if line else None
        running = changes = None
        if line:
            its = RunningQuery(service=service, environment=line.environment)
            running = queries.running(db, member.caller, its, member.gate.clock())
            changes = _timeline(db, member, Scope(member.caller, service, line.environment))
    rows = [
        (one, standing, history.figures(database, one.facts_sha256)) for one, standing in sealed
    ]
    return member.render(
        "service",
        behind=STORE_BEHIND * member.gate.is_behind(),
        service=service,
        lines=lines.values(),
        line=line,
        rows=rows,
        shown=shown,
        current=current,
        running=running,
        changes=changes,
        headline=current and history.figures(database, current.facts_sha256),
        charts=_charts(rows[::-1]),
        chart_size=(charts.WIDTH, charts.HEIGHT),
    )


def compare_page(member: Member) -> Response:
    """Show what differs between two releases, and which of them is not a standing seal."""
    if not (member.field("old") and member.field("new")):
        return member.render("compare", error=None, table=None)
    try:
        old, new = (_side(member, side) for side in ("old", "new"))
    except (InputError, NotFoundError) as error:
        return member.render("compare", status_of(error)[0], error=error, table=None)
    found = compare.compare(member.gate.database, old.manifest_sha256, new.manifest_sha256)
    tables = {
        "": contents.changes(member.site, found.changes),
        "artifacts": contents.artifact_changes(found.artifact_changes),
    }
    table = tables.get(member.field("list"), tables[""]).filtered(member.field("filter"))
    return member.render(
        "compare",
        error=None,
        sides={"Older": old, "Newer": new},
        tables=tables,
        table=table,
        groups=contents.change_groups(found.changes),
        shown=window(len(table.rows), member.number("page")),
    )


def _timeline(db: DbConnection, member: Member, scope: Scope) -> _Timeline:
    found = queries.timeline(db, scope, member.number("before"), _CHANGES_A_PAGE + 1)
    rows = found[:_CHANGES_A_PAGE]
    return _Timeline(rows, rows[-1].position if found[_CHANGES_A_PAGE:] else None)


def _side(member: Member, side: str) -> StoredRelease:
    service, version = parse_release(member.field(side))
    environment = member.field(f"{side}_in") or DEFAULT_ENVIRONMENT
    return member.read(compare.stored_release, service, version, environment)


def _charts(rows: Sequence[tuple[SealedRelease, Standing, Figures]]) -> list[charts.Chart]:
    named = [(release.version, figures) for release, _, figures in rows]
    standings = {release.version: standing for release, standing, _ in rows}
    covered = [(name, percent(f.coverage) if f.coverage else None) for name, f in named]
    found = [
        (name, None if f.vulnerabilities is None else f.vulnerabilities.total())
        for name, f in named
    ]
    return [
        charts.chart("Tests run", [(name, f.tests) for name, f in named], "", standings),
        charts.chart("Line coverage", covered, "%", standings),
        charts.chart("Vulnerabilities", found, "", standings),
    ]

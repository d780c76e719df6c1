"""The ways to a review: the inbox, the list of all, and the search for a component."""

from typing import get_args

from msgspec.structs import replace
from starlette.responses import Response

from shipseal.errors import InputError, NotFoundError
from shipseal.gate.releases import search
from shipseal.gate.reviews import inbox, queries
from shipseal.messages.api import ReviewQuery
from shipseal.messages.search import FindQuery
from shipseal.model.identity import AUDIT
from shipseal.model.review import Label
from shipseal.server.pages.page_request import Member, status_of

_STATES: tuple[Label, ...] = get_args(Label)
_REVIEWS_A_PAGE = 50


def inbox_page(member: Member) -> Response:
    """Show the reviews that wait for a decision."""
    return member.render("inbox", inbox=member.read(inbox.inbox, member.field("cursor")))


def reviews_page(member: Member) -> Response:
    """Show one page of the reviews that match the filters."""
    if (asked := member.field("state")) and asked not in _STATES:
        raise InputError(
            f"there is no state {asked[:60]!r}", remedy=f"Use one of: {', '.join(_STATES)}."
        )
    query = ReviewQuery(
        **member.values("service", "version", "environment", "since", "until", "cursor"),
        state=tuple(state for state in _STATES if state == asked),
        limit=_REVIEWS_A_PAGE,
    )
    page = member.read(queries.listing, query)
    may_audit = member.caller.may(AUDIT, query.service or None, query.environment or None)
    return member.render("reviews", page=page, states=_STATES, may_audit=may_audit)


def find_page(member: Member) -> Response:
    """Show the sealed releases that hold a package, an advisory or a digest."""
    fields = member.values("text", "service", "environment", "cursor")
    query = FindQuery(**fields, running=bool(member.field("running")))
    found = error = None
    if query.text:
        try:
            found = replace(member.read(search.find, query), store_behind=member.gate.is_behind())
        except (InputError, NotFoundError) as refusal:
            error = refusal
    return member.render("find", status_of(error)[0] if error else 200, found=found, error=error)

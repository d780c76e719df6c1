"""Listing and counting the reviews that match a query, within what the caller may see."""

import datetime
from typing import get_args

from sqlalchemy import (
    ColumnElement,
    Connection,
    and_,
    exists,
    func,
    or_,
    select,
    true,
    tuple_,
)

from shipseal.errors import InputError
from shipseal.messages.api import ReviewQuery
from shipseal.messages.decode import parse_time
from shipseal.model.identity import Caller
from shipseal.model.names import check_text
from shipseal.model.review import Label
from shipseal.store.reviews import StoredReview, decode
from shipseal.store.scope import in_scope
from shipseal.store.seals import HAS_REVOKED_KEY
from shipseal.store.tables import reviews, seals


def page(db: Connection, caller: Caller, query: ReviewQuery) -> tuple[list[StoredReview], str]:
    """List the reviews that changed last, and give the cursor of the next page."""
    conditions = _matching(caller, query)
    if query.cursor:
        updated, mark, review_id = check_text("cursor", query.cursor).partition("_")
        if not mark:
            raise InputError(
                f"invalid cursor {query.cursor[:40]!r}",
                remedy="Pass the cursor from the previous page, or omit it.",
                code="invalid_cursor",
            )
        conditions.append(tuple_(reviews.c.updated, reviews.c.id) < (updated, review_id))
    rows = db.scalars(
        select(reviews.c.document)
        .where(*conditions)
        .order_by(reviews.c.updated.desc(), reviews.c.id.desc())
        .limit(query.limit + 1)
    ).all()
    found = [decode(row) for row in rows[: query.limit]]
    return found, f"{found[-1].updated}_{found[-1].id}" if len(rows) > query.limit else ""


def count(db: Connection, caller: Caller, query: ReviewQuery) -> int:
    """Count the reviews that match a query."""
    return db.execute(select(func.count()).where(*_matching(caller, query))).scalar_one()


def any_with(db: Connection, caller: Caller, column: str, value: str) -> bool:
    """Tell whether any review has this service, environment, version or context."""
    query = select(reviews.c.id).where(in_scope(caller, reviews), reviews.c[column] == value)
    return db.scalar(query.limit(1)) is not None


def _matching(caller: Caller, query: ReviewQuery) -> list[ColumnElement[bool]]:
    """Give the conditions for the reviews that match a query, and that the caller may see."""
    conditions = [in_scope(caller, reviews)]
    for name in ("service", "version", "environment", "context"):
        if value := check_text(name, getattr(query, name)):
            conditions.append(reviews.c[name] == value)
    if not query.state:
        conditions.append(~_labelled("repeated"))
    elif not set(query.state) >= set(get_args(Label)):
        conditions.append(or_(*map(_labelled, dict.fromkeys(query.state))))
    if query.since:
        since = parse_time(query.since, datetime.time.min, "since")
        conditions.append(reviews.c.updated >= since.isoformat(timespec="microseconds"))
    if query.until:
        until = parse_time(query.until, datetime.time.max, "until")
        conditions.append(reviews.c.updated <= until.isoformat(timespec="microseconds") + "Z")
    return conditions


def _labelled(label: Label) -> ColumnElement[bool]:
    """`ReviewSummary.label` as a condition."""
    same_seal = seals.c.seal_sha256 == reviews.c.seal_sha256
    # A seal that was taken in has no review of its own.
    own = and_(same_seal, or_(seals.c.review == reviews.c.id, seals.c.review == ""))
    of_seal = {
        "sealed": and_(own, ~seals.c.revoked, ~HAS_REVOKED_KEY),
        "revoked": and_(own, seals.c.revoked),
        "key_revoked": and_(own, ~seals.c.revoked, HAS_REVOKED_KEY),
        "repeated": and_(same_seal, ~own),
        "replaced": ~same_seal,
    }
    if label in of_seal:
        release = (
            seals.c[c] == reviews.c[c] for c in ("tenant", "service", "environment", "version")
        )
        return and_(reviews.c.state == "sealed", exists().where(*release, of_seal[label]))
    if label in ("refused", "rejected"):
        by_a_person = reviews.c.rejected_by != ""
        return and_(reviews.c.state == "refused", by_a_person if label == "rejected" else true())
    return reviews.c.state == ("rejected" if label == "not_allowed" else label)

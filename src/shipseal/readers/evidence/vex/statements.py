"""What the VEX formats share."""

from collections.abc import Iterable

from shipseal.errors import InputError
from shipseal.model.facts import VexProduct, VexStatement, VexStatus
from shipseal.model.records import parse_time

CLEARING: tuple[VexStatus, ...] = ("not_affected", "fixed")


def statement(
    ids: Iterable[str | None],
    status: VexStatus,
    products: Iterable[VexProduct],
    time: str,
    justification: str | None,
) -> VexStatement:
    """Build a VEX statement. Raises InputError if it names no vulnerability."""
    names = {name.strip() for name in ids if name} - {""}
    if not names:
        raise InputError("a statement names no vulnerability")
    return VexStatement(
        tuple(sorted(names)), status, tuple(sorted(set(products))), time, justification or ""
    )


def utc(timestamp: str | None) -> str:
    """Rewrite a timestamp in UTC, so that it sorts by time. One with no zone is taken as UTC."""
    if not timestamp:
        return ""
    try:
        moment = parse_time(timestamp)
    except (ValueError, OverflowError):
        raise InputError(
            f"{timestamp!r} is not a timestamp", remedy="Write it as 2031-06-30T12:00:00Z."
        ) from None
    return moment.isoformat(timespec="microseconds").replace("+00:00", "Z")

"""What a caller sent, as the type that it must have."""

import datetime
from contextlib import suppress
from typing import TypeVar

import msgspec

from shipseal.errors import InputError

T = TypeVar("T")

#: msgspec's errors quote the caller's keys and values, which may be of any length.
_QUOTED = 200


def decoded(data: bytes | str, kind: type[T], source: str) -> T:
    """Decode JSON as `kind`. Raises InputError, naming `source`, if it is not one."""
    try:
        return msgspec.json.decode(data, type=kind)
    except (ValueError, RecursionError) as error:
        raise InputError(str(error)[:_QUOTED], source=source) from None


def converted(value: object, kind: type[T], source: str = "", *, strict: bool = True) -> T:
    """Convert plain values to `kind`. Raises InputError, naming `source`, if they do not fit."""
    try:
        return msgspec.convert(value, kind, strict=strict)
    except msgspec.ValidationError as error:
        raise InputError(str(error)[:_QUOTED], source=source) from None


def parse_time(text: str, time_of_day: datetime.time, source: str = "") -> datetime.datetime:
    """Read an ISO 8601 time, or a date at this time of its day, as UTC with no zone attached."""
    with suppress(ValueError):
        return datetime.datetime.combine(datetime.date.fromisoformat(text), time_of_day)
    try:
        moment = datetime.datetime.fromisoformat(text.upper())
        return moment.astimezone(datetime.UTC).replace(tzinfo=None) if moment.tzinfo else moment
    except (ValueError, OverflowError):
        raise InputError(
            f"{text[:60]!r} is not a date or a time",
            source=source,
            remedy="Write it as 2031-06-30 or 2031-06-30T12:00:00Z. In an address, + is %2B.",
        ) from None

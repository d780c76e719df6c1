"""JSON and TOML, with the limit on nesting and errors that give the place."""

import re
from itertools import accumulate
from typing import Any, TypeVar

import msgspec

from shipseal.errors import InputError
from shipseal.limits import LIMITS
from shipseal.toml import parse_toml

T = TypeVar("T")

_MALFORMED = re.compile(r"JSON is malformed: (.*) \(byte (\d+)\)")
_NON_FINITE = re.compile(rb"-?Infinity|NaN")
_STRING_OR_NON_FINITE = re.compile(rb'("(?:[^"\\]++|\\.)*+"?)|-?Infinity|NaN', re.DOTALL)

_ONE_BRACKET = bytes.maketrans(b"{}", b"[]")
_STEPS = bytes.maketrans(b"[]", b"\x01\xff")
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))
_NOT_STRUCTURE_OR_ESCAPE = bytes(set(_NOT_STRUCTURE) - set(b"\\/bfnrtu"))


def too_deep(place: str = "") -> InputError:
    """Make the error for a file that is nested past the limit."""
    return InputError(
        f"it is nested more than {LIMITS.nesting} levels deep", place=place, code="too_deep"
    )


def cut_short(place: str = "") -> InputError:
    """Make the error for a file that ends too early."""
    return InputError(
        "the file is cut short",
        place=place,
        remedy="Check that the tool that wrote it finished.",
        code="cut_short",
    )


def check_json_nesting(data: bytes) -> None:
    """Raise InputError if JSON is nested past the limit.

    The text is stripped to its brackets, and the innermost pairs are peeled off level by level.
    """
    if b"\\" in data:
        data = data.translate(None, _NOT_STRUCTURE_OR_ESCAPE)
        data = data.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = data.translate(_ONE_BRACKET, _NOT_STRUCTURE)
    brackets = marks.translate(None, b'"')
    # If every quote has a partner right beside it, no string holds a bracket.
    if 2 * marks.count(b'""') < len(marks) - len(brackets):
        brackets = b"".join(marks.replace(b'""', b"").split(b'"')[::2])
    room, before = LIMITS.nesting, 2 * len(brackets)
    while room and len(brackets) < 0.9 * before:
        room, before = room - 1, len(brackets)
        brackets = brackets.replace(b"[]", b"")
    # What peels slowly is counted instead, so that the time stays linear.
    if any(map(room.__lt__, accumulate(memoryview(brackets.translate(_STEPS)).cast("b")))):
        raise too_deep()


def decode_json(data: memoryview, shape: type[T]) -> T:
    """Decode JSON as `shape`. Raises InputError, with the line and column, for bad syntax."""
    try:
        # Scripts that rewrite a report leave 12 as 12.0 or "12". Text never comes from a number.
        return msgspec.json.decode(data, type=shape, strict=False)
    except msgspec.ValidationError:
        raise
    except RecursionError:
        raise too_deep() from None
    except ValueError as error:
        message = str(error)
    if "truncated" in message:
        raise cut_short()
    match = _MALFORMED.fullmatch(message)
    if match is None:
        str(data, "utf-8")  # Raises with the place of a bad byte, which msgspec does not give.
        raise InputError(f"it is not valid JSON: {message}")
    offset = int(match[2])
    if _NON_FINITE.match(data, offset):
        finite = _STRING_OR_NON_FINITE.sub(lambda found: found[1] or b"null", data)
        if finite != data:
            return decode_json(memoryview(finite), shape)
    before = bytes(data[:offset])
    line, column = before.count(b"\n") + 1, offset - before.rfind(b"\n")
    raise InputError(f"it is not valid JSON: {match[1]}", place=f"line {line}, column {column}")


def decode_toml(text: str) -> dict[str, Any]:
    """Decode TOML. Raises InputError for bad syntax, or nesting past the limit."""
    try:
        table = parse_toml(text)
    except ValueError as error:
        cause, _, place = str(error).removesuffix(")").partition(" (at ")
        raise InputError(f"it is not valid TOML: {cause}", place=place) from None
    except RecursionError:
        raise too_deep() from None
    level: list[Any] = [table]
    for _ in range(LIMITS.nesting):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
    if level:
        raise too_deep()
    return table

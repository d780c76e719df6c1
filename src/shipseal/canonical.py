"""Canonical JSON (RFC 8785) and the digests that name things.

Sorted-key output equals RFC 8785 as long as a value holds no float, no integer past 2**53 and no
key above U+FFFF. So digested types keep fractions as decimal strings, and users' text out of keys.
"""

import hashlib
from typing import TypeVar

import msgspec

from shipseal.errors import RefusedError

_T = TypeVar("_T")
_ENCODER = msgspec.json.Encoder(order="sorted")


def canonical(value: object) -> bytes:
    """Encode a value as canonical JSON."""
    return _ENCODER.encode(value)


def sha256(data: bytes) -> str:
    """Return the SHA-256 of bytes, in hexadecimal."""
    return hashlib.sha256(data).hexdigest()


def digest(value: object) -> str:
    """Return the SHA-256 of a value's canonical JSON."""
    return sha256(canonical(value))


def decode(data: bytes, shape: type[_T], what: str, *, code: str = "") -> _T:
    """Decode JSON as `shape`. Raises RefusedError, which names `what`, if it does not fit."""
    try:
        return msgspec.json.decode(data, type=shape)
    except (ValueError, RecursionError) as error:
        raise RefusedError(f"{what} cannot be read: {str(error)[:200]}", code=code) from None


def try_decode(data: bytes | str, shape: type[_T]) -> _T | None:
    """Decode JSON as `shape`, or return None if it does not fit."""
    try:
        return msgspec.json.decode(data, type=shape)
    except (ValueError, RecursionError):
        return None


def decode_exactly(data: bytes, shape: type[_T], what: str, *, code: str = "") -> _T:
    """Decode JSON, and raise RefusedError unless it is canonical.

    This is for what no digest pins: one value has one spelling, so no parser can read another.
    """
    value = decode(data, shape, what, code=code)
    if canonical(value) != data:
        raise RefusedError(f"{what} was changed: it is not in canonical form", code=code)
    return value

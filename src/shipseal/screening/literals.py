"""Ruling out that a large file holds a literal, since each search of the whole file is slow."""

import string
from collections.abc import Iterable

_LOWER = bytes.maketrans(string.ascii_uppercase.encode(), string.ascii_lowercase.encode())
#: Much of an inventory is digests, versions and JSON's punctuation.
_COMMON = f'{string.hexdigits}{string.whitespace}",.:{{}}[]'.encode()


def possible_literals(data: bytes, literals: Iterable[str]) -> set[str]:
    """Give the ASCII literals that a file may hold, in any letter case. It holds no other.

    The commonest bytes are dropped from both, which leaves far less to search.
    """
    rest = data.translate(_LOWER, _COMMON)
    return {each for each in literals if each.encode().translate(_LOWER, _COMMON) in rest}

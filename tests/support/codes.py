"""Expecting an error by its stable code."""

from contextlib import contextmanager

import pytest

from shipseal.errors import ShipsealError


@contextmanager
def raises_code(code, kind=ShipsealError, match=None):
    """Expect an error of this code and type, whose message has the facts in `match`."""
    with pytest.raises(kind, match=match) as raised:
        yield raised
    assert raised.value.code == code


def failure_of(result):
    """Give the exit code and the error's code of a command that was run with `--json`."""
    return result.code, result.json.get("code")

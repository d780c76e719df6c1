"""A seal that another home made is taken in only while it can be trusted."""

import json
from contextlib import closing

import pytest

from shipseal.errors import DeniedError, RefusedError
from shipseal.gate.releases import sealing
from shipseal.messages.api import PreviousSeal
from shipseal.store import log
from tests.gate.driver import Driver
from tests.support.codes import raises_code


@pytest.fixture
def earlier(tmp_path):
    """Another gate, and what it gives of its sealed shop@1."""
    with closing(Driver(tmp_path / "earlier", lambda: None)) as gate:
        gate.policy("[tests]\n")
        seal = gate.seal_bytes(gate.review("shop@1"))
        yield gate, {"seal": seal, "trust": gate.trust().to_json()}


def adopt(desk, *, embedded=True, service="shop", **given):
    desk.gate.embedded = embedded
    previous = PreviousSeal(name="old.seal", service=service, **given)
    return sealing.adopt(desk.gate, desk.caller("owner"), previous)


def test_a_seal_that_was_taken_in_is_logged_and_becomes_the_baseline(desk, earlier):
    gate, given = earlier
    taken, (original,) = adopt(desk, **given), gate.releases("owner")
    assert (taken.time, taken.standing, taken.review) == (original.time, "standing", "")
    assert taken.time == gate.seal(original.review).time
    entry = json.loads(desk.read(lambda db: list(log.entries(db)))[-1])
    assert (entry["event"], entry["details"]["service"]) == ("release.adopted", "shop")
    assert desk.view(desk.review("shop@2")).baseline == "1"


@pytest.mark.parametrize(
    ("fault", "error"),
    [
        ({"embedded": False}, DeniedError),
        ({"service": "cart"}, RefusedError),
        ({"trust": b""}, RefusedError),
    ],
)
def test_a_seal_is_not_taken_in_unchecked(desk, earlier, fault, error):
    with pytest.raises(error):
        adopt(desk, **earlier[1] | fault)
    assert desk.view(desk.review("shop@2")).baseline == ""


@pytest.mark.parametrize("revoked", ["key", "release"])
def test_an_older_trust_file_does_not_undo_a_revocation(earlier, revoked):
    gate, given = earlier
    gate.revoke_key() if revoked == "key" else gate.revoke("shop@1")
    with raises_code("key_revoked" if revoked == "key" else "refused", RefusedError, "revoked"):
        adopt(gate, **given)

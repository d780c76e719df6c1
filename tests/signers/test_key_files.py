"""`--signer file` makes a key before it asks the gate, and keeps it only if it may be in use."""

import pytest

from shipseal.errors import RefusedError, ServiceError
from shipseal.gate.admin import next_key
from shipseal.trust.keys import SigningKey


@pytest.fixture
def files(operator):
    operator.ok("init")
    return lambda: {path.name for path in operator.home.keys.iterdir()}


def test_a_key_that_the_gate_did_not_take_is_deleted(operator, files):
    stranger = {"SHIPSEAL_KEY": SigningKey.generate().pem.decode()}
    before = files()
    rotation = "key", "rotate", "--signer", "file"
    assert operator.refusal(*rotation, env=stranger) == (5, "unauthenticated")
    assert operator.refusal("key", "revoke", "0" * 16, "--signer", "file") == (2, "not_found")
    assert operator.ok("store", "recover", "--signer", "file")["keys"] == []
    assert files() == before
    taken = operator.ok(*rotation)["id"]
    assert files() == before | {f"{taken}.pem"}


def test_a_key_stays_if_the_gate_may_have_taken_it(operator, files):
    home = operator.home
    for error in (ServiceError("no answer"), RefusedError("sent twice", code="key_reused")):
        with pytest.raises(type(error)), next_key.offered(home, "file") as key_id:
            raise error
        assert f"{key_id}.pem" in files()
    home.mark_used(key_id)
    home.discard_key(key_id)
    assert f"{key_id}.pem" in files()

from contextlib import closing

import pytest

from shipseal.files.home import Home
from shipseal.gate.admin.setup import open_gate
from shipseal.settings import Settings
from tests.gate.desk import Desk
from tests.pages.office import ALWAYS_ASK

pytest.register_assert_rewrite("tests.gate.agreement")


@pytest.fixture
def desk(tmp_path, new_store):
    """A gate that asks for one approval, with the approvers `ann` and `ben`, and no server."""
    gate = open_gate(Home(tmp_path / "home", Settings.read()), new_store())
    with closing(gate.database):
        desk = Desk(gate, "http://127.0.0.1")
        desk.policy(ALWAYS_ASK)
        for name in ("ann", "ben"):
            desk.add(name, "approve")
        yield desk

"""Which release is the baseline, in a store of this version and in one of the first schema."""

import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import text

from shipseal.errors import ServiceError
from shipseal.files.home import Home
from shipseal.hosting.homes import own_trust, read_only_store
from shipseal.settings import Settings
from shipseal.store import schema
from tests.support.codes import failure_of
from tests.support.revisions import take_back

#: The keys that shipseal 0.1.0 stored, in which the release is below its candidate.
FIRST_ORDER = {"1.0.0.RC1": b"50005001116rc0500110", "1.0.0.Final": b"50005001116final00"}


def seal(gate, service, versions):
    """Seal the versions in turn, and return the baseline of the last."""
    flags = gate.build().flags
    return [gate.ok("review", f"{service}@{one}", *flags)["baseline"] for one in versions][-1]


@pytest.mark.parametrize(
    ("versions", "baseline"),
    [
        ("1.0.0.RC1 1.0.0.Final 1.0.1.Final", "1.0.0.Final"),
        ("1.0.0.RC1 1.0.0 1.0.0.Final", "1.0.0"),
        ("1234567 9f3c2a1 7654321", "9f3c2a1"),
        ("123456 9f3c2a 654321", "9f3c2a"),
        ("9f3c2a1 2.0 1.0", "2.0"),
        ("20240105 20240301 20240201", "20240105"),
        ("1041 1043 1042", "1041"),
    ],
)
def test_the_baseline(embedded, versions, baseline):
    assert seal(embedded, embedded.service(), versions.split()) == baseline


@pytest.fixture
def shop(embedded, monkeypatch):
    """A service whose two seals are in a store as shipseal 0.1.0 left it."""
    service = embedded.service()
    seal(embedded, service, FIRST_ORDER)
    with embedded.gate.database.write() as db:
        db.execute(
            text("UPDATE seals SET version_order = :key WHERE version = :version"),
            [{"version": version, "key": key} for version, key in FIRST_ORDER.items()],
        )
        take_back(db, "0001")
    if url := embedded.settings().get("SHIPSEAL_DATABASE_URL"):
        monkeypatch.setenv("SHIPSEAL_DATABASE_URL", url)
    return service


def test_the_first_schemas_order_is_computed_again(embedded, shop):
    assert seal(embedded, shop, ["1.0.1.Final"]) == "1.0.0.Final"
    assert schema.is_current(embedded.gate.database)


def test_an_earlier_store_is_backed_up_as_it_is_and_restored_migrated(embedded, shop, new_store):
    backup = embedded.folder / "gate.backup"
    embedded.ok("store", "backup", backup)
    with closing(sqlite3.connect(backup)) as file:
        assert dict(file.execute("SELECT version, version_order FROM seals")) == FIRST_ORDER
    saved = backup.read_bytes()

    occupied = embedded.run("store", "restore", backup, "--json")
    assert (failure_of(occupied), "already" in occupied.json["error"]) == ((1, "refused"), True)
    assert embedded.gate.database.query(schema.revision_of) == "0001"

    embedded.gate.database.close()
    embedded.home.database.unlink(missing_ok=True)
    store = {"SHIPSEAL_DATABASE_URL": new_store()}
    embedded.ok("store", "restore", backup, env=store)
    review = embedded.ok("review", f"{shop}@1.0.1.Final", *embedded.build().flags, env=store)
    assert review["baseline"] == "1.0.0.Final"
    assert backup.read_bytes() == saved
    assert not list(embedded.home.path.glob(".restore-*"))


def test_an_earlier_store_gives_its_trust_and_the_tools_say_how_to_migrate_it(embedded, shop):
    assert own_trust(Home(embedded.home.path, Settings.read())).keys
    with pytest.raises(ServiceError, match="0001") as refusal:
        read_only_store(Home(embedded.home.path, Settings.read()))
    assert "shipseal init" in refusal.value.remedy
    assert embedded.gate.database.query(schema.revision_of) == "0001"
    embedded.ok("init")
    read_only_store(Home(embedded.home.path, Settings.read())).close()

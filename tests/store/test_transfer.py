"""Moving, backing up and restoring a store."""

import re
import shutil
import sqlite3
import stat
import subprocess
from contextlib import closing, contextmanager
from dataclasses import replace

import pytest

from shipseal.store import schema
from tests.deployments.pods import pod, pod_list
from tests.support import deployment
from tests.support.builds import APPROVAL_POLICY
from tests.support.codes import failure_of
from tests.support.postgres import binary


def give_a_past(gate):
    """A seal, a revoked seal that runs, and a review that has one of its two approvals."""
    shop, guarded = gate.service(), gate.service(APPROVAL_POLICY.replace("1", "2"))
    build = gate.build()
    for version in ("1.0", "1.1"):
        gate.ok("review", f"{shop}@{version}", *build.flags)
    gate.ok("deployed", f"{shop}@1.1")
    gate.run("observe", "-", stdin=pod_list(pod("stray:1")))
    gate.ok("revoke", f"{shop}@1.1", "--reason", "It leaks.")
    waiting = gate.run("review", f"{guarded}@1.0", *build.flags, "--json").json
    approve(gate, waiting)
    return shop, build, waiting


def approve(gate, review):
    who = gate.identity("person", "approve")
    gate.run("approve", review["id"], "--digest", review["digest"], who=who)


def check_it_goes_on(gate, shop, build, waiting):
    assert gate.run("review", f"{shop}@1.1", *build.flags).code == 1
    assert gate.ok("review", f"{shop}@1.2", *build.flags)["baseline"] == "1.0"
    runs = gate.ok("running")
    assert ([each["standing"] for each in runs["running"]], len(runs["unsealed"])) == (
        ["revoked"],
        1,
    )
    assert gate.ok("deployed", f"{shop}@1.0")["changes"][0]["kind"] == "rollback"
    approve(gate, waiting)
    assert gate.ok("show", waiting["id"])["state"] == "sealed"
    assert gate.ok("log", "verify", "--since", f"{shop}-1.0-production.seal")["verified"]


@contextmanager
def reopened(gate, url):
    with deployment.embedded(gate.folder, url) as again:
        yield replace(gate, gate=again.gate)


def at(url):
    return {"SHIPSEAL_DATABASE_URL": url}


@pytest.fixture
def on_sqlite(tmp_path):
    with deployment.embedded(tmp_path) as gate:
        yield gate


def test_a_home_moves_to_postgres_whole_and_only_once(on_sqlite, postgres):
    gate, url = on_sqlite, postgres.new_database()
    past, log, before = give_a_past(gate), gate.ok("log", "verify"), gate.state()

    early = gate.run("list", "--json", env=at(url))
    assert (early.code, early.json["code"]) == (2, "store_missing")
    in_use = gate.run("store", "move", env=at(url))
    assert (in_use.code, "shipseal down" in in_use.err) == (2, True)

    gate.gate.database.close()
    assert gate.ok("store", "move", env=at(url))["root"] == log["root"]
    again = gate.run("store", "move", "--json", env=at(postgres.new_database()))
    for stale in (gate.run("list", "--json"), again):
        assert (stale.code, stale.json["code"]) == (2, "store_moved")
    with reopened(gate, url) as moved:
        assert moved.state() == before
        check_it_goes_on(moved, *past)


def test_a_move_that_was_cut_short_is_finished_by_the_next(on_sqlite, postgres, monkeypatch):
    def crash(_):
        raise KeyboardInterrupt

    url = postgres.new_database()
    on_sqlite.gate.database.close()
    with monkeypatch.context() as patch:
        patch.setattr(schema, "mark_moved", crash)
        assert on_sqlite.run("store", "move", env=at(url)).code != 0
    on_sqlite.ok("store", "move", env=at(url))
    assert on_sqlite.run("list", "--json").json["code"] == "store_moved"


def test_a_move_overwrites_no_gate(on_sqlite, postgres, tmp_path):
    url = postgres.new_database()
    on_sqlite.gate.database.close()
    with deployment.embedded(tmp_path / "other", url) as other:
        before = other.state()
        result = on_sqlite.run("store", "move", "--json", env=at(url))
        assert (failure_of(result), "already" in result.json["error"]) == ((1, "refused"), True)
        assert other.state() == before
    on_sqlite.ok("list")


@pytest.mark.parametrize("url", [None, "sqlite:///other.db", "mysql://db/gate", "nonsense"])
def test_a_move_needs_a_postgres_url(on_sqlite, url):
    result = on_sqlite.run("store", "move", env=at(url))
    assert (result.code, "SHIPSEAL_DATABASE_URL" in result.err) == (2, True)


def lose_the_database(gate):
    gate.gate.database.close()
    gate.home.database.unlink(missing_ok=True)


def test_a_backup_and_the_keys_bring_a_gate_back(embedded, new_store):
    past, before = give_a_past(embedded), embedded.state()
    size = embedded.ok("store", "backup", "gate.backup")["size"]
    assert stat.S_IMODE((embedded.folder / "gate.backup").stat().st_mode) == 0o600
    assert not list(embedded.folder.glob(".shipseal-*"))
    embedded.ok("review", f"{past[0]}@3.0", *past[1].flags)
    assert embedded.run("store", "restore", "gate.backup").code == 1

    embedded.gate.database.close()
    keys, url = embedded.home.keys.rename(embedded.folder / "keys"), new_store()
    shutil.rmtree(embedded.home.path)
    keyless = embedded.run("store", "restore", "gate.backup", env=at(url))
    assert (keyless.code, "keys folder" in keyless.err) == (2, True)
    shutil.copytree(keys, embedded.home.keys, dirs_exist_ok=True)
    assert embedded.ok("store", "restore", "gate.backup", env=at(url))["size"] == size

    with reopened(embedded, url) as restored:
        assert restored.state() == before
        check_it_goes_on(restored, *past)
        lost = restored.run("log", "verify", "--since", f"{past[0]}-3.0-production.seal")
        assert (lost.code, "history" in lost.err) == (1, True)


def test_a_backup_whose_log_was_edited_is_not_restored(on_sqlite):
    on_sqlite.ok("store", "backup", "gate.backup")
    with closing(sqlite3.connect(on_sqlite.folder / "gate.backup")) as db, db:
        db.execute("UPDATE log_entries SET entry = CAST(replace(entry, 'owner', 'other') AS BLOB)")
    lose_the_database(on_sqlite)
    result = on_sqlite.run("store", "restore", "gate.backup", "--json")
    assert (result.code, result.json["code"]) == (1, "log_altered")
    assert not on_sqlite.home.database.exists()


@pytest.mark.parametrize("keep", [0, 50, 20_000])
def test_a_backup_that_is_cut_short_is_named(on_sqlite, keep):
    path = on_sqlite.folder / "gate.backup"
    on_sqlite.ok("store", "backup", path)
    path.write_bytes(path.read_bytes()[:keep])
    lose_the_database(on_sqlite)
    result = on_sqlite.run("store", "restore", path, "--json")
    assert failure_of(result) == (2, "invalid")
    assert re.search(r"gate\.backup: .*damaged", result.json["error"])


@pytest.mark.parametrize("path", ["home/shipseal.db", "absent/gate.backup"])
def test_a_backup_needs_a_new_file_in_a_folder_that_is_there(on_sqlite, path):
    result = on_sqlite.run("store", "backup", path)
    assert (result.code, path in result.err) == (2, True)
    on_sqlite.ok("log", "verify")


def test_pg_dump_and_pg_restore_serve_too(postgres, tmp_path):
    old, new = postgres.new_database(), postgres.new_database()
    with deployment.embedded(tmp_path, old) as gate:
        past, before = give_a_past(gate), gate.state()
    dump = tmp_path / "gate.dump"
    subprocess.run([binary("pg_dump"), "--format=custom", "--file", dump, old], check=True)
    subprocess.run([binary("pg_restore"), "--single-transaction", "-d", new, dump], check=True)
    with reopened(gate, new) as restored:
        assert restored.state() == before
        check_it_goes_on(restored, *past)

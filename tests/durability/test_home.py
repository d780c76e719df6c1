"""A home survives a failure of each of its writes, and never starts a second history."""

import contextlib
import errno
import itertools
import os
import shutil
import subprocess
import sys

import pytest

from shipseal.errors import InputError
from shipseal.files.home import Home
from shipseal.gate.admin import keys
from shipseal.settings import Settings
from tests.pages.office import Office
from tests.support import cli

#: Every way in which the home's files change, apart from SQLite's own.
WRITES = ("mkdir", "chmod", "open", "fsync", "replace", "unlink")


class Killed(BaseException):
    """From here on the process does nothing, not even clean up."""


@contextlib.contextmanager
def failing(monkeypatch, number, *, killed):
    """Fail the call of that number and all later ones. Gives a list, which then names them."""
    calls, failed = itertools.count(), []

    def wrapped(name, real):
        def call(*args, **options):
            if next(calls) >= number:
                failed.append(name)
                raise Killed if killed else OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            return real(*args, **options)

        return call

    with monkeypatch.context() as patch, contextlib.suppress(Killed):
        for name in WRITES:
            patch.setattr(os, name, wrapped(name, getattr(os, name)))
        yield failed


@pytest.mark.parametrize("killed", [False, True])
def test_a_first_init_can_be_finished_whichever_write_fails(
    tmp_path, monkeypatch, new_store, killed
):
    for number in itertools.count():
        home = Home(tmp_path / str(number), Settings.read())
        env = {"SHIPSEAL_HOME": home.path, "SHIPSEAL_DATABASE_URL": new_store()}
        with failing(monkeypatch, number, killed=killed) as failed:
            cli.run("init", env=env | {"SHIPSEAL_DEBUG": None})
        if any(b"PRIVATE" in file.read_bytes() for file in home.keys.glob("*")):
            assert home.gitignore.read_text() == "*\n"
        finished = cli.run("init", env=env)
        assert finished.code == 0, (number, finished.err)
        assert cli.run("doctor", env=env).code == 0, number
        assert home.has_history()
        if not failed:
            break
    assert number > 20


@pytest.mark.parametrize("killed", [False, True])
def test_a_rotation_that_fails_is_not_taken_for_a_lost_one(embedded, monkeypatch, killed):
    owner = Office(embedded.gate, "").caller("owner")
    for number in itertools.count():
        with failing(monkeypatch, number, killed=killed) as failed, contextlib.suppress(InputError):
            keys.rotate(embedded.gate, owner, "seal")
        assert embedded.run("doctor").code == 0, number
        if not failed:
            break
    assert number > 8
    embedded.ok("review", f"{embedded.service()}@1.0", *embedded.build().flags)


def test_an_init_that_is_really_killed_before_its_commit_can_be_finished(tmp_path, new_store):
    script = (
        "import os; from shipseal.gate.access import identities;"
        "from shipseal.cli import main;"
        "identities.save = lambda *_: os.kill(os.getpid(), 9); main.run(['init'])"
    )
    env = {"SHIPSEAL_DATABASE_URL": new_store() or ""}
    assert subprocess.run([sys.executable, "-c", script], env=os.environ | env).returncode == -9
    assert Home(None, Settings.read()).owner_key.exists()
    assert [cli.run(each, env=env).code for each in ("init", "doctor")] == [0, 0]


def test_a_home_gets_its_gitignore_back(embedded):
    embedded.home.gitignore.unlink()
    assert ".gitignore is missing" in embedded.run("doctor").out
    embedded.ok("list")
    assert embedded.home.gitignore.read_text() == "*\n"


@pytest.mark.parametrize("keys_alone", [False, True])
def test_keys_with_an_empty_store_start_no_history_and_block_no_restore(
    embedded, new_store, keys_alone
):
    embedded.ok("store", "backup", "gate.backup")
    embedded.gate.database.close()
    home, env = embedded.home, {"SHIPSEAL_DATABASE_URL": new_store()}
    if keys_alone:
        kept = home.keys.rename(embedded.folder / "keys")
        shutil.rmtree(home.path)
        shutil.copytree(kept, home.keys)
    if not env["SHIPSEAL_DATABASE_URL"]:
        home.database.write_bytes(b"")
    keys_before = set(home.keys.iterdir())
    for command in ("init", "list"):
        result = embedded.run(command, "--json", env=env)
        assert (result.code, result.json["code"]) == (2, "store_missing")
    assert set(home.keys.iterdir()) == keys_before
    embedded.ok("store", "restore", "gate.backup", env=env)
    embedded.ok("log", "verify", env=env)

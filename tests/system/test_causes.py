"""A failure of the database or of a clock names its cause, to those who may know it."""

import time
import types

import psycopg
import pytest
from sqlalchemy import make_url

from shipseal.client import connection, credentials
from shipseal.client.problems import as_problem
from shipseal.store.database import Database, StoreError
from tests.support import cli
from tests.support import postgres as servers
from tests.support.codes import failure_of


def test_each_failure_to_connect_reads_differently_and_only_here():
    with servers.running() as server:
        url = make_url(server.new_database()).set(password="hunter2")
        rules = server.data / "pg_hba.conf"
        rules.write_text("local all guest scram-sha-256\n" + rules.read_text())
        with psycopg.connect(server.url("postgres"), autocommit=True) as db:
            db.execute("CREATE ROLE guest LOGIN PASSWORD 'another'")
        server.stop()
        server.start()

        def said(url):
            env = {"SHIPSEAL_DATABASE_URL": url.render_as_string(hide_password=False)}
            result, doctor = cli.run("list", "--json", env=env), cli.run("doctor", env=env)
            assert (failure_of(result), doctor.code) == ((5, "store_unavailable"), 1)
            assert result.err.splitlines()[0].removeprefix("error: ") in doctor.out
            assert "hunter2" not in result.out + result.err + doctor.out
            with pytest.raises(StoreError) as caught:
                Database(url).query(print)
            assert server.folder.name not in repr(as_problem(caught.value))
            return result.err

        assert "created" in said(url.set(database="absent"))
        assert "name or password" in said(url.set(username="guest"))
        assert "5999" in said(url.set(port=5999))
        server.stop()
        assert ("stopped" in (stopped := said(url)), "5432" in stopped) == (True, True)


def test_a_password_with_a_bare_at_sign_is_not_shown_as_a_host(tmp_path):
    url = f"postgresql://gate:hun@ter2@/gate?host={tmp_path}"
    result = cli.run("list", env={"SHIPSEAL_DATABASE_URL": url})
    assert (result.code, "%40" in result.err, "ter2" in result.err) == (2, True, False)


@pytest.mark.parametrize(("seconds", "word"), [(120, "ahead of"), (-600, "behind")])
def test_a_client_is_told_of_its_clock(served, monkeypatch, seconds, word):
    for module in (credentials, connection):
        clock = types.SimpleNamespace(time=lambda: time.time() + seconds)
        monkeypatch.setattr(module, "time", clock)
    result = served.run("list")
    assert (result.code, f"s {word} that service's" in result.err) == (5, True), result.err

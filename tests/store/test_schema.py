"""The migrations, and what both kinds of database promise alike."""

from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import insert, inspect, make_url, select, text

from shipseal.errors import InputError
from shipseal.store import schema, tables
from shipseal.store.database import Database, StoreError
from tests.support.codes import raises_code


@pytest.fixture
def database(tmp_path, new_store):
    with closing(Database(new_store() or f"sqlite:///{tmp_path}/store.db")) as database:
        schema.migrate(database)
        yield database


def test_the_migrations_give_exactly_the_tables(database):
    with database.read() as db:
        context = MigrationContext.configure(db, opts={"compare_server_default": True})
        assert compare_metadata(context, tables.metadata) == []
        # Alembic does not compare these.
        for table in tables.metadata.sorted_tables:
            primary = inspect(db).get_pk_constraint(table.name)["constrained_columns"]
            assert primary == table.primary_key.columns.keys()
            if database.is_postgres:
                columns = inspect(db).get_columns(table.name)
                numbered = [c["name"] for c in columns if "nextval" in (c["default"] or "")]
                assert numbered == [c.name for c in table.c if c is table.autoincrement_column]


def test_a_later_versions_database_is_left_alone(database):
    with database.write() as db:
        db.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with raises_code("store_too_new", InputError, r"9999"):
        schema.migrate(database)
    assert not schema.is_current(database)


def test_a_read_sees_one_instant(database):
    with database.read() as reading:
        assert reading.execute(select(tables.nonces)).all() == []
        with database.write() as db:
            db.execute(insert(tables.nonces), {"id": "n", "expires": 1})
        assert reading.execute(select(tables.nonces)).all() == []
    assert database.query(lambda db: db.execute(select(tables.nonces)).all()) == [("n", 1)]


def test_a_read_only_store_cannot_write(database):
    with (
        closing(Database(database.url, read_only=True)) as tools,
        pytest.raises(StoreError),
        tools.write() as db,
    ):
        db.execute(insert(tables.nonces), {"id": "n", "expires": 1})


def test_a_writer_sees_past_its_locks_whatever_the_servers_default(postgres):
    options = r"-c default_transaction_isolation=serializable -c application_name=kept"
    url = make_url(postgres.new_database()).update_query_dict({"options": options})
    with closing(Database(url)) as database, database.write() as db:
        assert db.scalar(text("SHOW transaction_isolation")) == "read committed"
        assert db.scalar(text("SHOW application_name")) == "kept"


def test_an_absent_server_is_explained_without_its_password(embedded):
    url = f"postgresql://gate:hunter2@/gate?host={embedded.folder}"
    result = embedded.run(
        "list", "--json", env={"SHIPSEAL_DATABASE_URL": url, "SHIPSEAL_DEBUG": None}
    )
    assert (result.code, result.json["code"]) == (5, "store_unavailable")
    assert "hunter2" not in result.err + result.out

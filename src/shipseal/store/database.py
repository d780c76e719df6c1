"""Connections, transactions and locks: all that differs between SQLite and PostgreSQL."""

import hashlib
import sqlite3
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar, TypeVarTuple

from sqlalchemy import (
    URL,
    Connection,
    Engine,
    Table,
    create_engine,
    event,
    func,
    insert,
    inspect,
    make_url,
    select,
)
from sqlalchemy.exc import ArgumentError, DatabaseError, IntegrityError, InterfaceError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError

from shipseal.errors import InputError, ServiceError
from shipseal.limits import LIMITS

#: An open transaction. Code outside this package only hands it to this package's functions.
DbConnection = Connection
DatabaseUrl = str | URL

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")
_POOL = {"pool_size": 8, "max_overflow": 16, "pool_timeout": LIMITS.connect_seconds * 3}
_NO_SERVER = "no server listens there, so PostgreSQL is stopped or the host or port is wrong"
#: What libpq's words mean for the operator.
_CONNECTION_FAULTS = {
    "Connection refused": _NO_SERVER,
    "No such file or directory": _NO_SERVER,
    "password authentication failed": "the server refused the user's name or password",
    "no password supplied": "the server needs a password, which PGPASSWORD can give",
    "FATAL:  database": "the server runs, and the database must be created or its name corrected",
    "timeout expired": "nothing answered, so check the host, the port and any firewall",
}


class StoreError(ServiceError):
    """The database failed. Nothing of the transaction was kept, or all of it."""

    code = "store_unavailable"

    @property
    def reason(self) -> str:
        """Give the cause for the server's own log."""
        return self.local_message


class Database:
    """A pool of connections to one SQLite file or PostgreSQL database."""

    def __init__(self, url: DatabaseUrl, *, read_only: bool = False) -> None:
        try:
            self.url = make_url(url)
        except (ArgumentError, ValueError):
            raise InputError("not a database URL", source="SHIPSEAL_DATABASE_URL") from None
        self.is_postgres = self.url.get_backend_name() != "sqlite"
        opener = _postgres_engine if self.is_postgres else _sqlite_engine
        self.engine = opener(self.url, read_only)
        # SQLite's own wait for the write lock sleeps in steps; threads of one process queue here.
        self._sqlite_writer = threading.Lock()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """Open a transaction that sees one consistent view of the store."""
        with _explained(), self.engine.connect() as db:
            if self.is_postgres:
                db.execution_options(isolation_level="REPEATABLE READ")
            else:
                _begin(db, "DEFERRED")
            yield db

    def query(self, ask: Callable[[Connection, *Arguments], T], *arguments: *Arguments) -> T:
        """Call a function inside `read`, as one call that a thread can make."""
        with self.read() as db:
            return ask(db, *arguments)

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """Open a transaction to write in.

        SQLite excludes other writers; elsewhere, take `lock`s.
        """
        if self.is_postgres:
            with _explained(), self.engine.begin() as db:
                yield db
        else:
            with self._sqlite_writer, _explained(), self.engine.begin() as db:
                _begin(db, "IMMEDIATE")
                yield db

    def share(self) -> None:
        """Let SQLite's readers go on beside a writer. The file keeps this setting."""
        if not self.is_postgres:
            with _explained(), self.engine.connect() as db:
                db.exec_driver_sql("PRAGMA journal_mode = WAL")

    def close(self) -> None:
        """Close every connection of the pool."""
        self.engine.dispose()


def sqlite_url(path: str | Path) -> URL:
    """Give the URL of an SQLite file, whatever characters its path has."""
    return URL.create("sqlite", database=str(path))


def require_unused(path: Path) -> None:
    """Raise InputError if any process has this SQLite store open."""
    # Each connection to a store in WAL mode holds a shared lock for as long as it is open.
    try:
        with closing(sqlite3.connect(path, timeout=1, isolation_level=None)) as probe:
            probe.execute("PRAGMA locking_mode = EXCLUSIVE")
            probe.execute("BEGIN EXCLUSIVE")
    except sqlite3.Error as error:
        raise InputError(
            f"it cannot be moved now ({error})",
            source=str(path),
            remedy="Stop all that uses it first, with `shipseal down`.",
        ) from None


def lock(db: Connection, name: str, *, shared: bool = False) -> None:
    """Hold a named lock until the transaction ends."""
    if db.dialect.name == "postgresql":
        number = int.from_bytes(hashlib.sha256(name.encode()).digest()[:8], signed=True)
        take = func.pg_advisory_xact_lock_shared if shared else func.pg_advisory_xact_lock
        db.execute(select(take(number)))


def insert_rows(db: Connection, table: Table, *rows: Mapping[str, object]) -> None:
    """Insert one or more rows, with a statement that is built once for each table."""
    db.execute(_inserting(table), rows)


def has_table(db: Connection, table: Table) -> bool:
    """Tell whether the store has a table. No migration drops one, so a yes is remembered."""
    if not db.info.get(table):
        db.info[table] = inspect(db).has_table(table.name)
    return bool(db.info[table])


def insert_new(db: Connection, table: Table, **values: object) -> bool:
    """Insert a row unless its key is taken. Returns whether it was inserted."""
    return db.execute(_inserting_new(db.dialect.name, table), values).rowcount == 1


def insert_each_new(db: Connection, table: Table, rows: Sequence[Mapping[str, object]]) -> None:
    """Insert each row whose key is not taken."""
    if rows:
        db.execute(_inserting_new(db.dialect.name, table), rows)


_inserting = cache(insert)


@cache
def _inserting_new(dialect: str, table: Table) -> Any:
    # Only the dialect in use is imported, since PostgreSQL's is slow to load.
    statement = import_module(f"sqlalchemy.dialects.{dialect}").insert(table)
    return statement.on_conflict_do_nothing().execution_options(preserve_rowcount=True)


def unavailable(cause: BaseException) -> StoreError:
    """Explain a driver's error. What names a host or a user is only in the local detail."""
    # A driver's text can hold a host name or a row, so only SQLite's fixed phrases are shown.
    why = str(cause) if isinstance(cause, sqlite3.Error) else type(cause).__name__
    error = StoreError(
        f"the database is not available ({why})",
        remedy="Check its address, its server and its disk, then try again.",
    )
    # An error with no SQLSTATE is about the connection, so it quotes no row.
    if type(cause).__module__.startswith("psycopg") and not getattr(cause, "sqlstate", None):
        said = str(cause).partition("\n")[0]
        advice = next((text for sign, text in _CONNECTION_FAULTS.items() if sign in said), "")
        error.local_detail = f"{advice} ({said})" if advice else said
    return error


def postgres_options(url: URL, *, read_only: bool = False) -> dict[str, Any]:
    """Give the options that keep libpq from waiting for ever on a server that has gone."""
    settings = (
        f"-c statement_timeout={LIMITS.call_seconds}s",
        f"-c idle_in_transaction_session_timeout={LIMITS.call_seconds}s",
        f"-c default_transaction_read_only={'on' if read_only else 'off'}",
        # At a stricter level, a transaction that waited for a lock would see what was before it.
        r"-c default_transaction_isolation=read\ committed",
    )
    patience = {
        "connect_timeout": LIMITS.connect_seconds,
        "keepalives_idle": LIMITS.connect_seconds,
        "keepalives_interval": LIMITS.connect_seconds,
        "tcp_user_timeout": LIMITS.connect_seconds * 3000,
    }
    return {
        **{name: value for name, value in patience.items() if name not in url.query},
        "options": " ".join((*url.normalized_query.get("options", ()), *settings)),
    }


def _begin(db: Connection, kind: str) -> None:
    """Start an SQLite transaction, on the driver's own cursor, which costs far less."""
    db.connection.cursor().execute(f"BEGIN {kind}")


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except IntegrityError:
        raise
    except (DatabaseError, InterfaceError, PoolTimeoutError, sqlite3.DatabaseError) as error:
        raise unavailable(getattr(error, "orig", error)) from error


def _sqlite_engine(url: URL, read_only: bool) -> Engine:
    options = {"timeout": LIMITS.call_seconds, "isolation_level": None}
    engine = create_engine(url, connect_args=options, hide_parameters=True, **_POOL)

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: Any) -> None:
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute(f"PRAGMA query_only = {int(read_only)}")

    return engine


def _postgres_engine(url: URL, read_only: bool) -> Engine:
    if url.get_backend_name() not in ("postgres", "postgresql"):
        raise InputError("it must start with postgresql://", source="SHIPSEAL_DATABASE_URL")
    # The rest of such a password would be read as the host, and be shown in errors.
    if url.password and "@" in f"{url.host}{url.database}":
        raise InputError(
            "it has a second @",
            source="SHIPSEAL_DATABASE_URL",
            remedy="Write an @ in the password as %40, or give the password in PGPASSWORD.",
        )
    try:
        return create_engine(
            url.set(drivername="postgresql+psycopg"),
            connect_args=postgres_options(url, read_only=read_only),
            hide_parameters=True,
            pool_pre_ping=True,
            **_POOL,
        )
    except ImportError:
        raise InputError(
            "PostgreSQL needs a driver",
            remedy="Install the `postgres` extra: pip install 'shipseal[postgres]'",
            code="missing_extra",
        ) from None

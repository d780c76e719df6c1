"""The gate, and the one way in which its state changes: a locked transaction that logs."""

import datetime
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from functools import partial

from msgspec.structs import replace

from shipseal.canonical import canonical
from shipseal.gate import events
from shipseal.gate.admin import rollback
from shipseal.gate.keyring import Keyring, active_key, trusted_key
from shipseal.gate.signer_queue import SignerQueue
from shipseal.messages.addresses import Origin
from shipseal.model.records import Actor, LogEntry, timestamp
from shipseal.store import identities, keys, log
from shipseal.store.database import Database, DbConnection, lock
from shipseal.trust.signer import Signer
from shipseal.trust.signers.remote import RemoteSigner
from shipseal.trust.trustfile import KeyUse, TrustedKey

#: Who the log names for what the reviewer does by itself.
REVIEWER = Actor("reviewer", "service")

#: What is never logged, and so never happens, while the store is older than its history.
_VOUCHING = (events.ReleaseSealed.name, events.ReleaseAdopted.name, "review.sealed")

Clock = Callable[[], datetime.datetime]
utc_now: Clock = partial(datetime.datetime.now, datetime.UTC)


@dataclass
class Gate:
    """One open gate: its store, its keys and its clock, which every use case is given."""

    database: Database
    keyring: Keyring
    #: The caller owns the process, so it may bring its own policy and earlier seals.
    embedded: bool = False
    clock: Clock = utc_now
    #: Where the operator lets push notifications, and other tenants' webhooks, go.
    notify_origins: frozenset[Origin] = frozenset()
    #: Called inside the transaction that makes a review due, with its id and a delay in seconds.
    on_due: list[Callable[[DbConnection, str, float], None]] = field(default_factory=list)
    #: Called after the commit, in the committing thread, with the id of each review that moved.
    on_moved: list[Callable[[str], None]] = field(default_factory=list)
    #: Whether this process's worker should take the review of this id when it is due.
    takes: Callable[[str], bool] = lambda _review_id: True

    def __post_init__(self) -> None:
        # The rest of the pool's connections stay free for reads. SQLite has one writer anyway.
        self._signer_queue = SignerQueue(8 if self.database.is_postgres else 1)

    def is_behind(self) -> bool:
        """Tell whether the store is known to be older than its history, as after a restore."""
        return bool(self.database.query(rollback.Memory.of(self.keyring.home).signs_of_loss))

    def remote_signer(self) -> RemoteSigner | None:
        """Return the sealing key's signer if it is a remote one. Call it outside a transaction."""
        return self.keyring.remote_signer(self.database)

    def can_sign(self) -> bool:
        """Tell within a second whether work that needs a signature is worth starting."""
        signer = self.remote_signer()
        return signer is None or signer.is_up()

    @contextmanager
    def transaction(
        self, tenant: str, actor: Actor, service: str | None = None
    ) -> Iterator["Transaction"]:
        """Open a transaction that locks one service or, with none, the whole tenant."""
        with self.begin(actor) as transaction:
            transaction.lock(tenant, service)
            yield transaction

    @contextmanager
    def begin(self, actor: Actor) -> Iterator["Transaction"]:
        """Open a transaction whose caller must first read what to `lock`."""
        with self._turn(actor), self.database.write() as db:
            transaction = Transaction(self, db, actor)
            yield transaction
            checkpoint = transaction.write_log()
        transaction.tell_home(checkpoint)
        for review_id in transaction.moved:
            for listener in tuple(self.on_moved):
                listener(review_id)

    def _turn(self, actor: Actor) -> AbstractContextManager[None]:
        if signer := self.remote_signer():
            return self._signer_queue.turn(signer, patient=actor is REVIEWER)
        return nullcontext()


class Transaction:
    """One change of the gate's state with its log entries, which are kept or lost together."""

    #: Both are set by `lock`.
    tenant: str
    now: datetime.datetime

    def __init__(self, gate: Gate, db: DbConnection, actor: Actor) -> None:
        self.gate, self.db, self.actor = gate, db, actor
        #: The ids of the reviews that changed.
        self.moved: list[str] = []
        self._log: log.Appender | None = None
        self._keys: tuple[TrustedKey, ...] = ()
        self._is_current = False
        # The home's mark, if it is of this log and so may be raised.
        self._mark: str | None = None
        self._new_keys: list[str] = []

    @property
    def time(self) -> str:
        """Give the time that this change's records and log entries carry."""
        return timestamp(self.now)

    def lock(self, tenant: str, service: str | None) -> None:
        """Lock one service or, with none, the whole tenant. Locks go: tenant, service, log."""
        lock(self.db, f"tenant {tenant}", shared=service is not None)
        if service is not None:
            lock(self.db, f"service {tenant} {service}")
        self.tenant, self.now = tenant, self.gate.clock()

    def lock_tenants(self) -> list[str]:
        """Lock and list every tenant. An operator's change may, before it holds the log."""
        tenants = identities.tenants(self.db)
        for tenant in tenants:
            lock(self.db, f"tenant {tenant}")
        return tenants

    def hold_log(self) -> log.Appender:
        """Lock the log, so that until the commit nobody else appends to it or changes a key."""
        if self._log is None:
            lock(self.db, "log")
            self._log = log.Appender(self.db)
            mark = self.gate.keyring.home.log_mark.read()
            if mark == self._log.start.checkpoint or not rollback.is_lost(self.db, mark):
                self._mark = mark
            # A key that was rotated during the wait covers only what is dated after it.
            self.now = self.gate.clock()
        return self._log

    def public_keys(self) -> tuple[TrustedKey, ...]:
        """List the reviewer's public keys, under the log's lock."""
        self.hold_log()
        self._keys = self._keys or keys.public_keys(self.db)
        return self._keys

    def save_key(self, key: TrustedKey) -> None:
        """Store the public half of a key, in place of any earlier row for it."""
        keys.save(self.db, key)
        self._keys = ()

    def seal_signer(self) -> Signer:
        """Return the signer of seals and checkpoints, under the log's lock."""
        return self.gate.keyring.signer(active_key(self.public_keys(), "seal"))

    def require_current(self) -> None:
        """Raise StoreBehindError if the store is older than its history. It locks the log."""
        if not self._is_current:
            checkpoint, known = self.hold_log().start.checkpoint, self.public_keys()
            rollback.Memory.of(self.gate.keyring.home).require_current(self.db, checkpoint, known)
            self._is_current = True

    def log(self, event: events.Event, actor: Actor | None = None) -> LogEntry:
        """Add an event to the log, as done by `actor` or else by the transaction's own."""
        appender = self.hold_log()
        name, details = event.as_logged()
        if name in _VOUCHING:
            self.require_current()
        entry = LogEntry(
            index=appender.size,
            time=self.time,
            tenant=self.tenant,
            actor=actor or self.actor,
            event=name,
            details=details,
        )
        appender.append(self.tenant, canonical(entry))
        return entry

    def write_log(self) -> str:
        """Before the commit, store any new log entries, and return their one checkpoint."""
        if self._log is None or self._log.size == self._log.start.size:
            return ""
        return self._log.write(self.seal_signer())

    @contextmanager
    def in_tenant(self, tenant: str) -> Iterator["Transaction"]:
        """Go on in another tenant, whose lock the caller took before the log's."""
        own, self.tenant = self.tenant, tenant
        try:
            yield self
        finally:
            self.tenant = own

    def new_key(self, use: KeyUse, *, since: str) -> TrustedKey:
        """Make a key, which reaches the disk before the caller has the store name it."""
        key = self.gate.keyring.home.new_key()
        return self.take_key(trusted_key(key, use, ""), since=since)

    def take_key(self, key: TrustedKey, *, since: str) -> TrustedKey:
        """Date a key that the home holds as unused. The commit marks it as used."""
        self._new_keys.append(key.id)
        return replace(key, not_before=since)

    def settle_mark(self) -> None:
        """Let this change replace a mark that the log lacks, once it has logged that loss."""
        self._mark = self.gate.keyring.home.log_mark.read()

    def tell_home(self, checkpoint: str) -> None:
        """After the commit, note the log's new checkpoint and any new keys in the home."""
        home = self.gate.keyring.home
        for key_id in self._new_keys:
            home.mark_used(key_id)
        if checkpoint and self._mark is not None:
            # The change is made, and must not be reported as failed. The next one raises the mark.
            with suppress(OSError):
                home.log_mark.raise_to(checkpoint, replacing=self._mark)

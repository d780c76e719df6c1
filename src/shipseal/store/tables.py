"""The tables. A `document` column holds the JSON of the type named beside it."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    PrimaryKeyConstraint,
    Table,
    Text,
    UniqueConstraint,
    text,
)

metadata = MetaData()

# SQLite numbers rows by itself only where the column's type is INTEGER.
_Serial = BigInteger().with_variant(Integer, "sqlite")


def _texts(*names: str) -> list[Column[str]]:
    return [Column(name, Text, nullable=False) for name in names]


def _key(*names: str) -> list[Column[str]]:
    return [Column(name, Text, primary_key=True) for name in names]


def _optional_texts(*names: str) -> list[Column[str]]:
    return [Column(name, Text, nullable=False, server_default=text("''")) for name in names]


def _numbers(*names: str) -> list[Column[int]]:
    return [Column(name, BigInteger, nullable=False) for name in names]


def _bytes(name: str) -> Column[bytes]:
    return Column(name, LargeBinary, nullable=False)


blobs = Table("blobs", metadata, *_key("sha256"), _bytes("data"))

keys = Table(
    "keys",
    metadata,
    *_key("id"),
    *_texts("use", "pem", "not_before", "not_after"),
    Column("revoked", Boolean, nullable=False),
)

#: The retired key's signature for each key that a planned rotation made.
successions = Table(
    "successions",
    metadata,
    *_key("successor"),
    _bytes("document"),  # Succession
)

identities = Table(
    "identities",
    metadata,
    *_key("id"),
    *_texts("tenant", "name"),
    _bytes("document"),  # Identity
    UniqueConstraint("tenant", "name", name="identities_name"),
)

#: What leads to an identity: the id of one of its keys, or one of its issuers.
credentials = Table(
    "credentials",
    metadata,
    *_key("handle", "identity"),
)

#: One-use tokens that have been used, until they would have expired.
nonces = Table(
    "nonces",
    metadata,
    *_key("id"),
    Column("expires", BigInteger, nullable=False),
    Index("nonces_expiry", "expires"),
)

idempotency = Table(
    "idempotency",
    metadata,
    *_key("identity", "key"),
    *_texts("request_sha256"),
    _bytes("result"),
)

policies = Table(
    "policies",
    metadata,
    Column("id", _Serial, primary_key=True),
    *_texts("tenant", "environment", "service", "sha256", "time"),
    _bytes("set_by"),  # Actor
    Column("one_run", Boolean, nullable=False),
    Index("policies_scope", "tenant", "environment", "service", "one_run", "id"),
)

builds = Table(
    "builds",
    metadata,
    Column("id", _Serial, primary_key=True),
    *_texts("tenant", "service", "version", "name", "time"),
    _bytes("document"),  # Snapshot
    Index("builds_release", "tenant", "service", "version", "id"),
)

#: Everyone who recorded or submitted a release, or had it done for them. None may approve it.
contributors = Table(
    "contributors",
    metadata,
    *_key("tenant", "service", "version", "name"),
)

reviews = Table(
    "reviews",
    metadata,
    *_key("id"),
    *_texts("tenant", "service", "version", "environment", "state", "context", "updated"),
    _bytes("document"),  # StoredReview
    #: While it runs: when a worker should next take it, in seconds since the epoch.
    Column("due", Double),
    #: For the filters of lists: its seal, and the approvers whose rejection refused it.
    *_optional_texts("seal_sha256", "rejected_by"),
    Index("reviews_recent", "tenant", "updated", "id"),
    Index("reviews_service", "tenant", "service", "updated", "id"),
    Index("reviews_release", "tenant", "service", "version", "updated", "id"),
    Index("reviews_state", "tenant", "state", "updated", "id"),
    Index("reviews_context", "tenant", "context", "updated", "id"),
    Index("reviews_due", "due"),
)

approvals = Table(
    "approvals",
    metadata,
    Column("id", _Serial, primary_key=True),
    *_texts("digest", "identity"),
    _bytes("document"),  # Approval
    #: Where it was given, and the time at which it was withdrawn, if it was.
    *_optional_texts("tenant", "service", "version", "environment", "review", "withdrawn"),
    Column("content", LargeBinary),  # Content
    Index("approvals_digest", "digest"),
    Index("approvals_release", "tenant", "service", "version", "environment", "id"),
)

seals = Table(
    "seals",
    metadata,
    Column("id", _Serial, primary_key=True),
    *_texts("tenant", "service", "environment", "version"),
    # Bytes, so that no collation changes the order.
    _bytes("version_order"),
    Column("revoked", Boolean, nullable=False),
    _bytes("document"),  # SealedRelease
    #: As in the document, for the filters of lists.
    *_optional_texts("review", "key_id", "seal_sha256"),
    UniqueConstraint("tenant", "service", "environment", "version", name="seals_release"),
    Index("seals_order", "tenant", "service", "environment", "revoked", "version_order", "id"),
    Index("seals_newest", "tenant", "service", "environment", "revoked", "id"),
    Index("seals_revoked", "tenant", "revoked"),
)

#: Revocations that were taken back in after a restore, of releases whose seals the backup lacked.
lost_revocations = Table(
    "lost_revocations",
    metadata,
    *_key("tenant", "service", "version", "environment"),
    *_texts("time", "reason"),
)


def _log_position() -> Column[int]:
    return Column("position", BigInteger, primary_key=True, autoincrement=False)


#: Each change of what runs, and each refused deployment, under the index of its log entry.
deployments = Table(
    "deployments",
    metadata,
    _log_position(),
    *_texts("tenant", "environment", "cluster", "service", "version", "kind"),
    _bytes("document"),  # Deployment
    Index("deployments_recent", "tenant", "position"),
    Index("deployments_service", "tenant", "service", "environment", "position"),
)

#: The periods that follow from `deployments`. A row is a `Run`.
runs = Table(
    "runs",
    metadata,
    _log_position(),
    *_texts("tenant", "environment", "cluster", "service", "version", "image"),
    *_texts("began", "since", "until"),
    Index("runs_until", "tenant", "until", "environment", "service", "image"),
    Index("runs_service", "tenant", "service", "environment", "position"),
)

cluster_reports = Table(
    "cluster_reports",
    metadata,
    _log_position(),
    *_texts("tenant", "environment", "cluster", "time"),
    #: When a pod list last showed the same. The log does not hold it, since nothing changed.
    *_texts("last_seen"),
    _bytes("document"),  # ClusterReport
    Index("cluster_reports_cluster", "tenant", "environment", "cluster", "position"),
)

#: What a recheck found in a sealed release. `sha256` names a blob, a `Known`. The latest counts.
rechecks = Table(
    "rechecks",
    metadata,
    _log_position(),
    *_texts("tenant", "service", "version", "environment", "time", "sha256"),
    Index("rechecks_release", "tenant", "service", "version", "environment", "position"),
)

recheck_marks = Table(
    "recheck_marks",
    metadata,
    *_key("tenant", "service", "version", "environment"),
    _bytes("document"),  # Mark
)

recheck_schedules = Table(
    "recheck_schedules",
    metadata,
    *_key("sources"),
    Column("due", Double, nullable=False),
    _bytes("document"),  # Attempts
)

#: The search index, which `store.search_index` describes. An entry has a row for each of its keys.
search_entries = Table(
    "search_entries",
    metadata,
    Column("id", _Serial, primary_key=True),
    *_texts("tenant", "service", "series", "fingerprint"),
    *_numbers("key", "since", "until"),
    _bytes("document"),  # Entry
    Index("search_entries_key", "key", "tenant", "fingerprint"),
    Index("search_entries_open", "service", "tenant", "series", "until"),
)

search_sources = Table(
    "search_sources",
    metadata,
    *_texts("tenant", "service", "series"),
    *_numbers("number"),
    #: The environment is that of the review, which need not be the one that it is sealed in.
    *_texts("version", "sealed_in", "environment", "source", "review", "time"),
    # No index starts with the tenant, so that no query plan walks through all of a tenant's rows.
    PrimaryKeyConstraint(
        "service", "tenant", "series", "number", "version", "sealed_in", "environment"
    ),
    Index("search_sources_source", "source"),
)

search_counts = Table(
    "search_counts",
    metadata,
    *_key("tenant", "service", "environment"),
    *_numbers("releases", "unscanned", "unreadable"),
)

log_entries = Table(
    "log_entries",
    metadata,
    _log_position(),
    *_texts("tenant"),
    _bytes("entry"),  # LogEntry, canonical
    Index("log_entries_tenant", "tenant", "position"),
)

log_nodes = Table(
    "log_nodes",
    metadata,
    #: A subtree's index times 64, plus its level.
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    _bytes("hash"),
)

#: One row.
log_head = Table(
    "log_head",
    metadata,
    *_key("origin"),
    Column("size", BigInteger, nullable=False),
    *_texts("checkpoint"),
)

subscriptions = Table(
    "subscriptions",
    metadata,
    *_key("id"),
    #: The review is empty for a webhook.
    *_texts("tenant", "review"),
    #: An operator made it, so its address needs no other leave.
    Column("by_operator", Boolean, nullable=False),
    _bytes("document"),  # Subscription
    Index("subscriptions_review", "tenant", "review"),
)

#: The secrets of webhooks and sessions, encrypted, since the tools can read the database.
secrets = Table("secrets", metadata, *_key("name"), *_texts("encrypted"))

outbox = Table(
    "outbox",
    metadata,
    Column("position", _Serial, primary_key=True),
    *_texts("id", "subscription"),
    Column("due", Double, nullable=False),
    Column("attempts", Integer, nullable=False),
    _bytes("document"),  # Notice
    Index("outbox_subscription", "subscription", "position"),
)

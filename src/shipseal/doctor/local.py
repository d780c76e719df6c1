"""The home: its store, keys and policies, read without opening its gate."""

import datetime
import os
import shlex
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import msgspec

from shipseal.doctor.findings import Diagnosis, log_verified, problem, signer_failed
from shipseal.errors import RefusedError, ShipsealError
from shipseal.files.home import Home, read_key
from shipseal.files.project import find_project
from shipseal.gate.admin import log as admin_log
from shipseal.gate.admin import rollback
from shipseal.gate.admin.keys import check_key_date, trust_of
from shipseal.hosting.homes import read_only_store
from shipseal.limits import LIMITS
from shipseal.model.names import DEFAULT_TENANT
from shipseal.model.records import timestamp
from shipseal.store import log, policies
from shipseal.trust.signer import Signer
from shipseal.trust.signers.remote import RemoteSigner
from shipseal.trust.trustfile import EPHEMERAL_ORIGIN, Trust, TrustedKey

_RESTORE = "Restore the keys folder from its backup."


class StoreSummary(NamedTuple):
    """What the checks need from the home's store."""

    trust: Trust
    last_change: str
    environments: list[str]
    #: Whether the log, the records and the home agree.
    log: Diagnosis


def is_made(home: Home) -> bool:
    """Tell whether the home has been created, or a database is set in its place."""
    return home.keys.exists() or bool(home.settings.database_url)


def read_store(home: Home) -> StoreSummary:
    """Read the store without changing it, and check its log."""
    memory = rollback.Memory.of(home)
    with closing(read_only_store(home)) as database, database.read() as db:
        try:
            checked = log_verified(admin_log.check_store(db))
            memory.require_current(db)
        except (RefusedError, rollback.StoreBehindError) as error:
            checked = problem("log", error)
        environments = policies.environments(db)
        return StoreSummary(trust_of(db, DEFAULT_TENANT), log.last_time(db), environments, checked)


def lost_history(home: Home, known: Trust) -> Diagnosis | None:
    """Report a trust file whose checkpoint the home's log lacks."""
    with closing(read_only_store(home)) as database, database.read() as db:
        if not rollback.shows_loss(db, known.checkpoint):
            return None
        message = f"it is newer than the store: {rollback.describe_lost(db, known.checkpoint)}"
    return Diagnosis("trust", "problem", message, rollback.REMEDY)


def unmade_home(home: Home) -> Diagnosis:
    """Report whether a home can be created at its path."""
    path = home.path
    nearest = next(step for step in (path, *path.parents) if step.exists())
    usable = nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)
    if usable and not (nearest == path and any(path.iterdir())):
        return Diagnosis("home", "ok", f"{path} will be made on first use")
    remedy = "Set SHIPSEAL_HOME to a new or empty folder that you can write to."
    return Diagnosis(
        "home", "problem", f"{path} is not a shipseal home, and none can be made there", remedy
    )


def home_findings(home: Home, stored: StoreSummary, given: Signer | None) -> Iterator[Diagnosis]:
    """Check the home's permissions, keys, policies and log, and this machine's clock."""
    yield _exposure(home.path) or Diagnosis("home", "ok", f"{home.path} has a current store")
    active = [key for key in stored.trust.keys if not key.not_after]
    for key in active:
        yield _reviewer_key(home, key, given, ephemeral=stored.trust.origin == EPHEMERAL_ORIGIN)
    if any(home.signer_uri(key.id) for key in active):
        yield from _retired_files(home, stored.trust)
    try:
        read_key(home.reviewer_key)
    except ShipsealError as error:
        yield Diagnosis("keys", "problem", error.message, _RESTORE)
    if stored.environments:
        yield Diagnosis("policy", "ok", f"set for {', '.join(stored.environments)}")
    elif (
        not home.services.exists()
        and (project := find_project(home.settings))
        and project.table.policy
    ):
        message = f"none is set, so each review takes the one that {project.name} names"
        yield Diagnosis("policy", "ok", message)
    else:
        remedy = "Run `shipseal policy set FILE`, or give each review --policy."
        yield Diagnosis("policy", "warning", "none is set", remedy)
    if not home.is_ignored_by_git():
        message = f"{home.gitignore} is missing, so git may commit the private keys"
        yield Diagnosis("home", "warning", message, "Run `shipseal init`.")
    yield stored.log
    yield _clock(stored)


def exposed_key_file(setting: str, value: str) -> Diagnosis | None:
    """Report a variable that names a key file which other users may read."""
    value = value.strip()
    # `isfile` raises nothing for a value that is the key itself.
    if os.path.isfile(value) and Path(value).stat().st_mode & 0o077:  # noqa: PTH113
        remedy = f"Run `chmod 600 {shlex.quote(value)}`."
        return Diagnosis("keys", "warning", f"other users may read the file of {setting}", remedy)
    return None


def _retired_files(home: Home, trust: Trust) -> Iterator[Diagnosis]:
    for key in trust.keys:
        path = home.key_path(key.id)
        if key.use == "seal" and key.not_after and not key.revoked and path.exists():
            message = (
                f"the retired key {key.id[:16]} is still a file, and can sign a backdated seal"
            )
            yield Diagnosis("keys", "warning", message, f"Run `rm {shlex.quote(str(path))}`.")


def _exposure(path: Path) -> Diagnosis | None:
    if path.exists() and path.stat().st_mode & 0o077:
        message = f"{path} is open to other users, and whoever reads it has its keys"
        return Diagnosis("home", "problem", message, f"Run `chmod 700 {shlex.quote(str(path))}`.")
    return None


def _reviewer_key(
    home: Home, key: TrustedKey, given: Signer | None, *, ephemeral: bool
) -> Diagnosis:
    name = f"the {key.use} key {key.id[:16]}"
    if not given and (uri := home.signer_uri(key.id)):
        failure = RemoteSigner(uri, key.public).check()
        return (
            signer_failed(failure.cause)
            if failure
            else Diagnosis("keys", "ok", f"{name} signs, at {uri}")
        )
    if key.use == "seal" and (given or ephemeral):
        if given and given.public.id == key.id:
            return Diagnosis("keys", "ok", f"{name} is in SHIPSEAL_SIGNING_KEY")
        remedy = "Set SHIPSEAL_HOME to an empty folder, or SHIPSEAL_SIGNING_KEY as it first was."
        message = f"this home seals with {name}, which SHIPSEAL_SIGNING_KEY does not hold"
        return Diagnosis("keys", "problem", message, remedy)
    try:
        if read_key(home.key_path(key.id)).public.id == key.id:
            return Diagnosis("keys", "ok", f"{name} is in the home")
    except ShipsealError as error:
        return msgspec.structs.replace(problem("keys", error), remedy=_RESTORE)
    return Diagnosis("keys", "problem", f"the file of {name} holds another key", _RESTORE)


def _clock(stored: StoreSummary) -> Diagnosis:
    now, last_change = datetime.datetime.now(datetime.UTC), stored.last_change
    try:
        check_key_date(stored.trust.keys, now)
    except ShipsealError as error:
        return problem("clock", error)
    if timestamp(now + datetime.timedelta(seconds=LIMITS.clock_skew_seconds)) >= last_change:
        return Diagnosis("clock", "ok", "not behind the log's last entry")
    message = f"behind the log, whose last entry is of {last_change}"
    remedy = "Set this machine's clock, as by NTP. If it is right, run `shipseal key rotate`."
    return Diagnosis("clock", "problem", message, remedy)

"""The home folder: private keys, the SQLite database, and what `up` keeps."""

import fcntl
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from shipseal.errors import InputError
from shipseal.files.atomic import write_atomically
from shipseal.files.inputs import read_file
from shipseal.files.marks import Mark
from shipseal.files.project import locate_project
from shipseal.limits import LIMITS
from shipseal.settings import Settings
from shipseal.trust.keys import SigningKey

_KEY_ID = "[0-9a-f]" * 64
_KEY_FILE = re.compile(rf"{_KEY_ID}\.")


def read_key(path: Path) -> SigningKey:
    """Read a private key from a PEM file. Raises InputError if it holds none."""
    return SigningKey.from_pem(read_file(path, limit=LIMITS.policy_bytes), str(path))


def _default_path() -> Path:
    """A project has one home, whichever of its folders a command is run in."""
    here = Path(".shipseal")
    if here.exists() or (project := locate_project()) is None:
        return here
    return project.parent.resolve() / here


class Home:
    """The folder of one gate's keys and local files, `.shipseal` unless another is given."""

    def __init__(self, path: Path | None, settings: Settings) -> None:
        #: Those of the command or service that opened this home.
        self.settings = settings
        self.path = (path or Path(settings.home or _default_path())).absolute()
        self.database = self.path / "shipseal.db"
        self.keys = self.path / "keys"
        self.owner_key = self.keys / "owner.pem"
        #: Signs the reviewer's tokens to the tools, and nothing else.
        self.reviewer_key = self.keys / "reviewer.pem"
        self.logs = self.path / "logs"
        self.services = self.path / "services.json"
        self.gitignore = self.path / ".gitignore"
        #: The log's checkpoint after the last change that was made from this home.
        self.log_mark = Mark(self.path / "log.mark")
        #: The longest checkpoint that a trust file showed, and that the log does not have.
        self.witnessed_mark = Mark(self.path / "witnessed.mark")

    def key_path(self, key_id: str) -> Path:
        """Give the place of the sealing or card key with this id."""
        return self.keys / f"{key_id}.pem"

    def ensure_key(self, path: Path) -> SigningKey:
        """Read the key at a path, making it first if there is none."""
        if not path.exists():
            self._write_key(path, SigningKey.generate())
        return read_key(path)

    def new_key(self) -> SigningKey:
        """Make a key for the reviewer. It counts as unused until `mark_used` is called.

        So the key of a change that never committed is not taken for one that the store has lost.
        """
        key = SigningKey.generate()
        self.mark_unused(key.public.id)
        self._write_key(self.key_path(key.public.id), key)
        return key

    def discard_key(self, key_id: str) -> None:
        """Delete a key file that `new_key` made, unless a store has come to know the key."""
        path = self.key_path(key_id)
        if path.with_suffix(".unused").exists():
            with suppress(OSError):
                path.unlink()
                path.with_suffix(".unused").unlink()

    def add_signer(self, key_id: str, uri: str) -> None:
        """Note where a key outside the home is. It counts as unused, as a new key does."""
        if key_id not in self.used_key_ids():
            self.mark_unused(key_id)
            write_atomically(self.keys / f"{key_id}.signer", f"{uri}\n".encode(), private=True)

    def signer_uri(self, key_id: str) -> str:
        """Give the URI of a key outside the home, or an empty string for any other key."""
        path = self.keys / f"{key_id}.signer"
        if not path.exists():
            return ""
        return read_file(path, limit=LIMITS.policy_bytes).decode("utf-8-sig", "replace").strip()

    def signer_uris(self) -> dict[str, str]:
        """Map the id of each key outside the home that has been in a store to its URI."""
        return {key_id: self.signer_uri(key_id) for key_id in self._used("signer")}

    def offer(self, key_id: str) -> None:
        """Let a gate of this home take a key as its next sealing key."""
        write_atomically(self.keys / f"{key_id}.offered", b"", private=True)

    def withdraw_offer(self, key_id: str) -> None:
        """Undo `offer`. The key itself stays."""
        (self.keys / f"{key_id}.offered").unlink(missing_ok=True)

    def offered_key_ids(self) -> list[str]:
        """List the ids of the keys that are on offer."""
        return sorted(path.stem for path in self.keys.glob(f"{_KEY_ID}.offered"))

    def mark_unused(self, key_id: str) -> None:
        """Note beside a key that no store needs to know it."""
        write_atomically(self.keys / f"{key_id}.unused", b"", private=True)

    def mark_used(self, key_id: str) -> None:
        """Note that the store knows a key. A keys folder that is read-only is left as it is."""
        with suppress(OSError):
            (self.keys / f"{key_id}.unused").unlink()

    def used_key_ids(self) -> frozenset[str]:
        """Return the ids of the reviewer's keys here that have been in a store."""
        return frozenset(self._used("pem", "signer"))

    def _used(self, *suffixes: str) -> list[str]:
        """List the ids of the keys that have such a file, and are not marked as unused."""
        names = os.listdir(self.keys) if self.keys.is_dir() else []  # noqa: PTH208
        files = [name.split(".", 1) for name in names if _KEY_FILE.match(name)]
        return [key for key, suffix in files if suffix in suffixes and f"{key}.unused" not in names]

    def has_history(self) -> bool:
        """Tell whether a gate was ever made with this home, whatever became of its store."""
        return bool(self.used_key_ids() or self.log_mark.read())

    def is_ignored_by_git(self) -> bool:
        """Tell whether the home has a `.gitignore` that is not empty."""
        return self.gitignore.exists() and self.gitignore.stat().st_size > 0

    @contextmanager
    def locked(self, purpose: str) -> Iterator[None]:
        """Make the folder if need be, and keep other processes from the same work."""
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not self.keys.exists():
                self._claim()
            handle = (self.path / f"{purpose}.lock").open("a")
        except OSError as error:
            raise InputError(
                error.strerror or "cannot be made",
                source=str(self.path),
                remedy="Set SHIPSEAL_HOME to a folder that you can write to.",
            ) from None
        with handle:
            fcntl.flock(handle, fcntl.LOCK_EX)
            # A full disk must not keep a home from being read. No key is written without it.
            with suppress(InputError):
                self._hide_from_git()
            yield

    @contextmanager
    def serving(self) -> Iterator[None]:
        """Mark the home as served while the block runs. Any number of reviewers may at once."""
        with (self.path / "serving.lock").open("a") as handle:
            fcntl.flock(handle, fcntl.LOCK_SH)
            yield

    def is_served(self) -> bool:
        """Tell whether a reviewer is serving this home now."""
        # One asks at a time, or two would take each other for a server.
        with self.locked("setup"), (self.path / "serving.lock").open("a") as handle:
            try:
                fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False

    def _claim(self) -> None:
        # Looked at before `keys`, which a racing first run makes before anything else.
        if any(self.path.iterdir()) and not self.keys.exists():
            raise InputError(
                "the folder is neither empty nor a shipseal home",
                source=str(self.path),
                remedy="Set SHIPSEAL_HOME to a new or empty folder.",
            )
        self.path.chmod(0o700)
        self.keys.mkdir(mode=0o700, exist_ok=True)

    def _hide_from_git(self) -> None:
        if not self.is_ignored_by_git():
            write_atomically(self.gitignore, b"*\n")

    def _write_key(self, path: Path, key: SigningKey) -> None:
        self._hide_from_git()
        write_atomically(path, key.pem, private=True)

"""Saving an audit's folder, whole or not at all, and over nothing of its user's."""

import os
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BytesIO
from pathlib import Path

from shipseal import zips
from shipseal.audit.check import files_in
from shipseal.audit.paths import is_safe
from shipseal.audit.statement import SIGNATURE, STATEMENT, Statement
from shipseal.canonical import decode, sha256
from shipseal.errors import InputError, RefusedError, ServiceError
from shipseal.files.inputs import read_file
from shipseal.files.listing import printable
from shipseal.files.output_kinds import OutputKind
from shipseal.files.outputs import check_output
from shipseal.limits import LIMITS

_STATEMENT_KIND = OutputKind("audit", Path.is_file)


def check_destination(out: Path) -> Statement | None:
    """Raise InputError unless `out` is new, empty, or an audit that nobody has touched.

    Returns that audit's statement, if there is one. It changes nothing.
    """
    if os.path.lexists(out) and not out.is_dir():
        raise _refusal(out, "it exists already, and is not a folder")
    if Path.cwd().is_relative_to(out.resolve()) or out.is_mount():
        raise _refusal(out, "it is the working folder or a mount point, which cannot be replaced")
    check_output(out / STATEMENT, _STATEMENT_KIND)
    if not out.exists() or not any(out.iterdir()):
        return None
    present = files_in(out)
    if not present.get(STATEMENT):
        raise _refusal(out, "it is not empty, and is not an earlier audit, so it is not replaced")
    try:
        earlier = _statement_in(out)
    except RefusedError:
        raise _refusal(out, f"its {STATEMENT} is not an audit's, so it is not replaced") from None
    for path in sorted(present.keys() - {STATEMENT, SIGNATURE}):
        if (
            not present[path]
            or path not in earlier.files
            or _digest(out / path) != earlier.files[path]
        ):
            raise _refusal(out, f"{printable(path)} was added or changed there, and would be lost")
    return earlier


@contextmanager
def staged(archive: bytes, out: Path) -> Iterator[Path]:
    """Unpack an audit beside `out`, and move it there if the block raises nothing."""
    place = out.resolve()
    new_parents = [folder for folder in place.parents if not folder.exists()]
    try:
        place.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".shipseal-", dir=place.parent) as temporary:
            new, old = Path(temporary, "new"), Path(temporary, "old")
            _unpack(archive, new)
            yield new
            earlier = check_destination(out)
            if earlier and not _supersedes(_statement_in(new), earlier):
                raise _refusal(out, "it holds an audit of another period, scope or history")
            try:
                if place.exists():
                    place.rename(old)
                new.rename(place)
            finally:
                if old.exists() and not place.exists():
                    old.rename(place)
    except OSError as error:
        raise InputError(f"cannot write it: {error.strerror}", source=printable(str(out))) from None
    finally:
        for folder in new_parents:
            with suppress(OSError):
                folder.rmdir()


def _supersedes(new: Statement, old: Statement) -> bool:
    """A later export of the same audit replaces an earlier one, if it keeps each of its seals."""
    seals = {(path, digest) for path, digest in old.files.items() if path.endswith(".seal")}
    same = (new.origin, new.scope, new.period) == (old.origin, old.scope, old.period)
    return same and seals <= new.files.items()


def _unpack(archive: bytes, folder: Path) -> None:
    try:
        with zipfile.ZipFile(BytesIO(archive)) as packed:
            members = packed.infolist()
            if sum(member.file_size for member in members) > LIMITS.audit_unpacked_bytes:
                raise zipfile.BadZipFile("it unpacks to more than the limit")
            for member in members:
                if not is_safe(member.filename):
                    raise zipfile.BadZipFile(f"it has the path {member.filename[:200]!r}")
                path = folder / member.filename
                path.parent.mkdir(parents=True, exist_ok=True)
                with zips.open_member(packed, member) as source, path.open("xb") as file:
                    shutil.copyfileobj(source, file)
    except zips.DAMAGE as error:
        raise ServiceError(
            f"the gate's answer is not an audit: {error}", code="unexpected_reply"
        ) from None


def _statement_in(folder: Path) -> Statement:
    return decode(read_file(folder / STATEMENT, limit=LIMITS.seal_bytes), Statement, STATEMENT)


def _digest(path: Path) -> str:
    return sha256(read_file(path, limit=LIMITS.seal_bytes))


def _refusal(out: Path, cause: str) -> InputError:
    return InputError(cause, source=printable(str(out)), remedy="Name a new folder for the audit.")

"""The one guard on every file that shipseal writes at a path that its user names.

An output replaces only an empty file or an earlier output of its own kind. A link is judged by
what it leads to. It is then the link that is replaced, and never its target.
"""

import os
from collections.abc import Iterable
from pathlib import Path

from shipseal.errors import InputError
from shipseal.files.atomic import write_atomically
from shipseal.files.output_kinds import PRIVATE_KEY, SEAL, OutputKind
from shipseal.settings import Settings

Inputs = Iterable[Path | str | None]


def check_output(path: Path, kind: OutputKind, inputs: Inputs = ()) -> None:
    """Refuse a path where this kind of output cannot be written, or would destroy something.

    Call it before the work that makes the output. It changes nothing, and raises InputError.
    """
    if cause := _objection(path, kind, inputs):
        raise InputError(cause, source=str(path), remedy="Name another file for the output.")
    folder = next(filter(os.path.lexists, path.absolute().parents))
    if not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)):
        raise InputError(
            f"cannot write it: {folder} is not a folder that you can write to",
            source=str(path),
            remedy="Name another place for it.",
        )


def check_distinct(paths: Iterable[Path | None]) -> None:
    """Refuse one file as the place of two different outputs."""
    seen = set()
    for path in filter(None, paths):
        if (real := os.path.realpath(path)) in seen:
            raise InputError(
                "it is named for two outputs",
                source=str(path),
                remedy="Give each output a file of its own.",
            )
        seen.add(real)


def clear_output(path: Path, kind: OutputKind, inputs: Inputs = ()) -> None:
    """Check the path and delete the earlier output there, so that a failed run leaves none.

    It is not for seals, which `set_aside` moves away.
    """
    check_output(path, kind, inputs)
    path.unlink(missing_ok=True)


def write_output(path: Path, kind: OutputKind, data: bytes) -> Path | None:
    """Check the path and write the file, whole or not at all.

    Returns where an earlier seal was set aside, if a different one was at the path.
    """
    check_output(path, kind)
    earlier = None
    if kind is SEAL and path.exists() and path.read_bytes() != data:
        from shipseal.files.set_aside import set_aside

        earlier = set_aside(path, keep=True)
    write_atomically(path, data, private=kind is PRIVATE_KEY)
    return earlier


def _objection(path: Path, kind: OutputKind, inputs: Inputs) -> str:
    real = Path(os.path.realpath(path))
    if any(real == Path(os.path.realpath(each)) for each in inputs if each):
        return "it is also an input of this run"
    if _belongs_to_the_home(real):
        return "it is a place that the gate's home keeps for its own files"
    if not os.path.lexists(path):
        return ""
    if path.is_dir():
        return "it is a folder"
    # /dev/stdout is a link, which leads to a plain file when the output is redirected.
    is_stream = path.is_symlink() and path.parent.resolve().parts[1:2] in (("dev",), ("proc",))
    if is_stream or not path.is_file():
        return "it is not a plain file"
    if kind.is_in is None:
        return f"it exists already, and a {kind.name} is never written over a file"
    if path.stat().st_size and not kind.is_in(path):
        return f"it exists already, and is not an earlier {kind.name}, so it is not replaced"
    return ""


def _belongs_to_the_home(real: Path) -> bool:
    """These are refused even while they are empty or absent, as the gate may be using them."""
    from shipseal.files.home import Home

    # Not passed in, so that no writer of an output can leave this guard without a home.
    home = Home(None, Settings.read())
    if any(real.is_relative_to(os.path.realpath(folder)) for folder in (home.keys, home.logs)):
        return True
    # SQLite keeps its journals beside the database, under names that begin with its name.
    database = os.path.realpath(home.database)
    if str(real) in (database + suffix for suffix in ("", "-wal", "-shm", "-journal")):
        return True
    is_reserved = real.suffix in (".lock", ".mark") or real.name in (
        home.services.name,
        ".gitignore",
    )
    return is_reserved and real.parent == Path(os.path.realpath(home.path))

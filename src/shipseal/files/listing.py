"""What lies at the paths that a user names, under the names that a manifest gives it."""

import os
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal

from msgspec import Struct

from shipseal.errors import InputError


class Entry(Struct, frozen=True, gc=False):
    """One thing that was found at or below a path."""

    #: A named file's base name, or the path from the named folder.
    name: str
    path: str
    #: "unreadable" is a folder. Whether that is an error depends on whether it is excluded.
    kind: Literal["file", "link", "special", "unreadable"]
    size: int = 0


def unreadable(path: str | Path, error: OSError) -> InputError:
    """Build the error for a path that cannot be read."""
    cause = "no such file or folder" if isinstance(error, FileNotFoundError) else error.strerror
    return InputError(f"cannot read it: {cause}", source=printable(str(path)), code="file_access")


def printable(name: str) -> str:
    """Spell a name from the file system, with any bytes that are not UTF-8 as escapes."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")


def list_path(path: str | Path) -> Iterator[Entry]:
    """Yield what is at or below a path. A link is followed only if it is `path` itself."""
    try:
        status = os.stat(path)  # noqa: PTH116 (Path would take an empty name for ".")
        if stat.S_ISDIR(status.st_mode):
            yield from _walk(str(path))
        elif stat.S_ISREG(status.st_mode):
            yield Entry(Path(path).name, str(path), "file", status.st_size)
        else:
            yield Entry(Path(path).name, str(path), "special")
    except OSError as error:
        raise unreadable(error.filename or path, error) from None


def _walk(top: str) -> Iterable[Entry]:
    folders = [("", top)]
    while folders:
        prefix, folder = folders.pop()
        try:
            children = os.scandir(folder)
        except PermissionError:
            if not prefix:
                raise
            yield Entry(prefix, folder, "unreadable")
            continue
        with children:
            for child in children:
                name = prefix + child.name
                if child.is_file(follow_symlinks=False):
                    yield Entry(name, child.path, "file", child.stat(follow_symlinks=False).st_size)
                elif child.is_dir(follow_symlinks=False):
                    folders.append((name + "/", child.path))
                else:
                    yield Entry(name, child.path, "link" if child.is_symlink() else "special")


def check_readable(entry: Entry) -> None:
    """Raise InputError if the entry is a folder that could not be listed."""
    if entry.kind == "unreadable":
        raise InputError("cannot read this folder: Permission denied", source=printable(entry.path))

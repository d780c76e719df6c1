"""Reading the files that a user names."""

import os
import sys
from collections.abc import Iterable
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from shipseal.errors import InputError
from shipseal.files.listing import Entry, check_readable, list_path, printable, unreadable
from shipseal.limits import LIMITS, MIB


def read_file(path: str | Path, *, limit: int) -> bytes:
    """Read a file or a pipe. Raises InputError if it cannot be read, or is over the limit."""
    try:
        with Path(path).open("rb") as file:
            return _read_within(file, limit, printable(str(path)), os.fstat(file.fileno()).st_size)
    except OSError as error:
        raise unreadable(path, error) from None


def read_file_or_stdin(path: str | Path, *, limit: int) -> tuple[str, bytes]:
    """Read a file, or standard input if the path is `-`. Give its name and its bytes."""
    if str(path) == "-":
        name = "standard input"
        return name, _read_within(sys.stdin.buffer, limit, name) if sys.stdin else b""
    return printable(str(path)), read_file(path, limit=limit)


def read_seal_file(path: str | Path) -> tuple[bytes, str]:
    """Read a seal's file, without verifying it. Give its bytes, and its name for messages."""
    return read_file(path, limit=LIMITS.seal_bytes), printable(str(path))


def _read_within(file: BinaryIO, limit: int, name: str, size: int = 0) -> bytes:
    """A file that has the `size` that it claims is read at once, and a pipe piece by piece."""
    too_large = InputError(
        f"it is larger than the limit of {limit:,} bytes", source=name, code="too_large"
    )
    if size > limit:
        raise too_large
    data = file.read(size + 1)
    if len(data) <= size:
        return data
    whole = BytesIO()
    while data:
        whole.write(data)
        if whole.tell() > limit:
            raise too_large
        data = file.read(MIB)
    return whole.getvalue()


def read_start(path: str | Path, size: int) -> bytes:
    """Read no more than the first `size` bytes of a file."""
    try:
        with Path(path).open("rb") as file:
            return file.read(size)
    except OSError as error:
        raise unreadable(path, error) from None


def files_below(folder: str | Path) -> list[Entry]:
    """List the files at any depth in a folder, by name. A link that leads nowhere is listed too."""
    return sorted(_files(folder), key=lambda entry: entry.name)


def _files(path: str | Path) -> Iterable[Entry]:
    # A report that is skipped could be the one with the failure, so links are followed here:
    # Bazel and Nix lay their results out with them. Each folder is entered once.
    pending, entered = [("", str(path))], set()
    while pending:
        prefix, top = pending.pop()
        if (real := os.path.realpath(top)) in entered:
            continue
        entered.add(real)
        for entry in list_path(top):
            check_readable(entry)
            if entry.kind == "link" and Path(entry.path).is_dir():
                if not Path(real).is_relative_to(os.path.realpath(entry.path)):
                    pending.append((f"{prefix}{entry.name}/", entry.path))
            else:
                yield Entry(printable(prefix + entry.name), entry.path, entry.kind)

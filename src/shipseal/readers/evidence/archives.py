"""Looks into an archive in an evidence folder, to see whether it holds a report."""

import bz2
import gzip
import lzma
import tarfile
import zipfile
from collections.abc import Callable, Container, Iterator
from functools import cache, partial
from io import BytesIO
from typing import IO, Any

from shipseal import zips
from shipseal.limits import MIB
from shipseal.readers.evidence.folders import HEAD_BYTES, Told, has_report_extension, tell

#: An archive may be an image of gigabytes, so the search ends after this much.
_SEARCHED_BYTES = 256 * MIB
_DEEPEST = 2
#: What ships may carry the reports that its own tests use as samples.
_PACKAGES = (".jar", ".war", ".ear", ".aar", ".apk", ".whl", ".nupkg", ".xlsx", ".ods", ".docx")
_COMPRESSIONS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZ": bz2.open,
    b"\xfd7": lzma.open,
}
_UNREADABLE = (*zips.DAMAGE, OSError, lzma.LZMAError, tarfile.TarError)


class _TooLargeError(Exception):
    pass


def tell_archive(name: str, file: IO[bytes], unpacked: Container[bytes]) -> Told:
    """Tell whether an archive holds a report whose bytes are not among `unpacked`.

    One that cannot be opened may hold anything, and is a suspect. Nothing is written to disk.
    """
    if name.lower().endswith(_PACKAGES):
        return Told("other", "a package")
    try:
        if what := _own_kind(file):
            return Told("other", what)
        found = _Search(unpacked).finds_report(name, file, _DEEPEST)
    except _TooLargeError:
        return Told("other", f"an archive with no report in its first {_SEARCHED_BYTES // MIB} MiB")
    except _UNREADABLE:
        return Told("suspect", "an archive")
    return (
        Told("report", "an archive") if found else Told("other", "an archive with no other report")
    )


def _own_kind(file: IO[bytes]) -> str:
    if not zipfile.is_zipfile(file):
        return ""
    with zipfile.ZipFile(file) as archive:
        names = archive.namelist()
    if "attestation.sigstore.json" in names:
        return "a seal"
    # Playwright's traces hold whatever the pages under test downloaded.
    return "a trace" if any(name.endswith(".trace") for name in names) else ""


class _Search:
    def __init__(self, unpacked: Container[bytes]) -> None:
        self._unpacked = unpacked
        self._left = _SEARCHED_BYTES

    def finds_report(self, name: str, file: IO[bytes], depth: int) -> bool:
        for inner, size, member in _members(name, file):
            self._spend(size + tarfile.BLOCKSIZE * 8)
            head = member.read(HEAD_BYTES)
            whole = cache(partial(self._read_whole, head, member))
            told = tell(inner, head, whole)
            if told.role == "archive" and depth and not inner.lower().endswith(_PACKAGES):
                nested = BytesIO(whole())
                if not _own_kind(nested) and self.finds_report(inner, nested, depth - 1):
                    return True
            elif _counts(inner, told) and whole() not in self._unpacked:
                return True
        return False

    def _read_whole(self, head: bytes, member: IO[bytes]) -> bytes:
        rest = member.read(self._left + 1)
        self._spend(len(rest))
        return head + rest

    def _spend(self, size: int) -> None:
        self._left -= size
        if self._left < 0:
            raise _TooLargeError


def _counts(name: str, told: Told) -> bool:
    """An archive of sources or of an image holds any JSON, so a guess is not enough here."""
    return told.role == "report" and (told.what != "prometheus" or has_report_extension(name))


def _members(name: str, file: IO[bytes]) -> Iterator[tuple[str, int, IO[bytes]]]:
    """Each file's name, the bytes that it costs to skip it, and its content."""
    file.seek(0)
    mark = file.read(2)
    file.seek(0)
    if mark == b"PK":
        with zipfile.ZipFile(file) as archive:
            for entry in archive.infolist():
                with zips.open_member(archive, entry) as member:
                    yield entry.filename, 0, member
        return
    stream = _COMPRESSIONS[mark](file) if mark in _COMPRESSIONS else file
    is_tar = stream.read(tarfile.BLOCKSIZE).startswith(b"ustar", 257)
    stream.seek(0)
    if stream is not file and not is_tar:
        yield name.rpartition(".")[0], 0, stream
        return
    with tarfile.open(fileobj=stream, mode="r:") as tar:
        for item in tar:
            content = tar.extractfile(item) if item.isfile() else None
            yield item.name, item.size, content or BytesIO()

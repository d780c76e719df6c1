"""Gathers the records of many files and archives into one set, within the limits."""

import re
import zipfile
from collections.abc import Callable
from io import BytesIO

from shipseal import zips
from shipseal.advisories.osv import read_json
from shipseal.advisories.records import Advisories, Catalog, Record, newest_copies
from shipseal.errors import InputError
from shipseal.limits import LIMITS, Limits

#: Told how many of an archive's or a folder's files are read, and how many it has.
Progress = Callable[[int, int], None]

#: Records in a form that is not read. To pass over one of these would hide its advisories.
_UNREAD = re.compile(r"(?:[A-Z]+-[^/]*\.ya?ml|.*\.(?i:zip|gz|tgz|tar|xz|zst|jsonl|ndjson))")
_SPLIT = "Give the downloads of the ecosystems that you use, and not that of all."


class Collection:
    """The records and catalogs that have been read so far."""

    def __init__(self, progress: Progress | None = None, limits: Limits = LIMITS) -> None:
        self.progress: Progress = progress or (lambda _done, _total: None)
        self.limits = limits
        self._records: list[Record] = []
        self._catalogs: list[Catalog] = []
        self._passed_over = self._bytes = 0

    @property
    def size(self) -> int:
        """Count the records that have been read."""
        return len(self._records)

    def add(self, name: str, data: bytes) -> None:
        """Read a JSON file or a zip archive. Raises InputError, naming the file and the cause."""
        if data.startswith(b"PK"):
            self._add_archive(name, data)
        else:
            self._reserve(name, [len(data)])
            self._add_json(name, data)

    def add_catalog(self, name: str, data: bytes) -> None:
        """Read a catalog of known exploited vulnerabilities. Raises InputError for another file."""
        remedy = "Give CISA's known_exploited_vulnerabilities.json."
        try:
            catalog = read_json(name, data)
        except InputError as error:
            raise InputError(error.cause, source=name, remedy=remedy, code=error.code) from None
        if not isinstance(catalog, Catalog):
            cause = "it is not a catalog of known exploited vulnerabilities"
            raise InputError(cause, source=name, remedy=remedy, code="invalid_advisory")
        self._catalogs.append(catalog)

    def wants(self, within: str, member: str) -> bool:
        """Tell whether a file in a folder or an archive is one of records, and count it if not.

        Raises InputError if it seems to hold records in a form that is not read.
        """
        parts = member.split("/")
        if any(part.startswith((".", "__MACOSX")) and part.strip(".") for part in parts):
            return False
        if parts[-1].lower().endswith(".json"):
            return True
        if _UNREAD.fullmatch(parts[-1]):
            raise InputError(
                "records are read only as JSON files, or a zip of those",
                source=f"{within}/{member}",
                remedy="Unpack or convert it, or give OSV's all.zip.",
                code="unread_format",
            )
        self._passed_over += 1
        return False

    def extend(self, other: "Collection") -> None:
        """Take over all that another collection has read."""
        self._records += other._records
        self._catalogs += other._catalogs
        self._passed_over += other._passed_over

    def result(self) -> Advisories:
        """Give all that was read, with each record once."""
        catalogs = tuple(dict.fromkeys(self._catalogs))
        return Advisories(newest_copies(self._records), catalogs, self._passed_over)

    def _add_json(self, name: str, data: bytes) -> None:
        if isinstance(found := read_json(name, data), Catalog):
            self._catalogs.append(found)
        else:
            self._records += found

    def _add_archive(self, name: str, data: bytes) -> None:
        try:
            with zipfile.ZipFile(BytesIO(data)) as archive:
                files = [one for one in archive.infolist() if not one.is_dir()]
                files = [one for one in files if self.wants(name, one.filename)]
                self._reserve(name, [one.file_size for one in files])
                for done, member in enumerate(files, 1):
                    content = zips.read_member(archive, member)
                    self._add_json(f"{name}/{member.filename}", content)
                    self.progress(done, len(files))
        except zips.DAMAGE as error:
            raise InputError(
                f"the archive cannot be read: {str(error)[:200]}",
                source=name,
                remedy="Download it again.",
                code="invalid_advisory",
            ) from None

    def _reserve(self, name: str, sizes: list[int]) -> None:
        self._bytes += sum(sizes)
        limits = self.limits
        for what, size, limit in (
            ("bytes in one file", max(sizes, default=0), limits.advisory_bytes),
            ("bytes of records", self._bytes, limits.advisories_bytes),
            ("records", self.size + len(sizes), limits.advisories),
        ):
            if size > limit:
                cause = f"it makes {size:,} {what}, and the limit is {limit:,}"
                raise InputError(cause, source=name, remedy=_SPLIT, code="too_large")


def no_records(name: str) -> InputError:
    """Make the error for a source with no record, which could only give a false all-clear."""
    return InputError(
        "it holds no OSV record",
        source=name,
        remedy="Give a record, a folder of them, or an ecosystem's all.zip.",
        code="no_advisories",
    )

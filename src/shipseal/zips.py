"""Reading the members of a zip that nobody vouches for, without inflating more than is asked."""

import zipfile
import zlib
from typing import IO

#: zipfile raises each of these for one kind of damage or another.
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, OverflowError)
#: zipfile cannot bound what the other methods inflate to.
BOUNDED_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)


def open_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    """Open a member, to be read a bounded amount at a time. Raises one of `DAMAGE`."""
    if member.compress_type not in BOUNDED_METHODS:
        raise zipfile.BadZipFile(f"{member.filename[:200]!r} is not stored or deflated")
    return archive.open(member)


def read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    """Read a member whose stated size the caller has checked. Raises one of `DAMAGE`."""
    with open_member(archive, member) as file:
        # Asked for everything, zipfile inflates it all before it looks at the stated size.
        return file.read(member.file_size + 1)

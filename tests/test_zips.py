"""A zip that holds far more than it says is refused without being inflated, by every reader."""

import io
import struct
import tracemalloc
import zipfile

import pytest

from shipseal.errors import InputError
from shipseal.limits import MIB
from shipseal.readers.evidence.archives import tell_archive
from shipseal.readers.inventory import read_inventory

HIDDEN_BYTES = 32 * MIB


def understated(method):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        archive.writestr("xl/workbook.xml", bytes(HIDDEN_BYTES))
    return buffer.getvalue().replace(struct.pack("<I", HIDDEN_BYTES), struct.pack("<I", 100))


def as_workbook(data):
    with pytest.raises(InputError, match=r"book\.xlsx"):
        read_inventory("book.xlsx", data)


def as_evidence(data):
    assert tell_archive("reports.zip", io.BytesIO(data), ()).role == "suspect"


@pytest.mark.parametrize("read", [as_workbook, as_evidence])
@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_a_member_that_understates_its_size_is_not_inflated(read, method):
    data = understated(method)
    tracemalloc.start()
    try:
        read(data)
        assert tracemalloc.get_traced_memory()[1] < HIDDEN_BYTES // 2
    finally:
        tracemalloc.stop()

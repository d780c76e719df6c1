"""Measures a zipped workbook before it is opened.

calamine fills the rectangle up to a sheet's farthest cell, and aborts the process if that is too
large. An .xls sheet needs no check, since the format ends at 65,536 rows of 256 cells.
"""

import io
import re
import zipfile
from collections.abc import Iterator

from shipseal import zips
from shipseal.errors import InputError
from shipseal.limits import LIMITS, MIB
from shipseal.readers import xml_stream
from shipseal.readers.syntax import cut_short

#: The column and row of each cell that holds something, counted from 1.
_Cells = Iterator[tuple[int, int]]

_FILLED_CELL = re.compile(rb"""\sr=["']([A-Za-z]{1,7})(\d{1,12})["'][^<>]*+(?<!/)>""")
#: An .xlsb record starts with its type and its length, each in groups of seven bits.
_RECORD = re.compile(rb"([\x80-\xff]?[\x00-\x7f])([\x80-\xff]{0,3}[\x00-\x7f])")
_ROW, _CELL, _NEXT_CELL = 0, range(2, 12), range(13, 19)


def check_size(data: bytes) -> None:
    """Raise InputError if a workbook unpacks to too many bytes, or spans too many cells."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > LIMITS.inventory_bytes:
            raise InputError(
                f"it unpacks to more than {LIMITS.inventory_bytes // MIB:,} MiB", code="too_large"
            )
        area = 0
        for member in archive.infolist():
            content, name = zips.read_member(archive, member), member.filename.lower()
            if name == "content.xml":
                cells = _in_ods(content)
            elif re.search(r"worksheets/[^/]*\.bin$", name):
                cells = _in_xlsb(content)
            else:
                cells = _in_xlsx(content)
            width = height = 0
            for column, row in cells:
                width, height = max(width, column), max(height, row)
            area += width * height
    if area > LIMITS.workbook_cells:
        raise InputError(
            f"its sheets span more than {LIMITS.workbook_cells:,} cells",
            remedy="Delete stray cells far from the table, or save it as CSV.",
            code="too_large",
        )


def _in_xlsx(content: bytes) -> _Cells:
    for cell in _FILLED_CELL.finditer(content):
        column = 0
        for letter in cell[1].upper():
            column = column * 26 + letter - ord("A") + 1
        yield column, int(cell[2])


def _in_xlsb(content: bytes) -> _Cells:
    at = row = column = 0
    while record := _RECORD.match(content, at):
        kind, length = (
            sum((byte & 0x7F) << 7 * place for place, byte in enumerate(field))
            for field in record.groups()
        )
        at = record.end() + length
        if at > len(content):
            raise cut_short()
        index = int.from_bytes(content[record.end() : record.end() + 4], "little") + 1
        if kind == _ROW:
            row, column = index, 0
        elif kind in _CELL or kind in _NEXT_CELL:
            column = index if kind in _CELL else column + 1
            yield column, row


def _in_ods(content: bytes) -> _Cells:
    """All the sheets as one, each below the last filled row of the one before."""
    names = frozenset({"table", "table-row", "table-cell", "covered-table-cell"})
    filled = row = column = width = 0
    for element, _ in xml_stream.walk(content, names):
        given = {key.rpartition("}")[2]: value for key, value in element.attrib.items()}
        if element.tag == "table":
            row = filled
        elif element.tag == "table-row":
            row += int(given.get("number-rows-repeated", 1))
            if width:
                filled = row
                yield width, row
            column = width = 0
        else:
            column += int(given.get("number-columns-repeated", 1))
            width = column if len(element) or "value-type" in given else width

"""The older, binary and open workbook formats. SheetJS wrote the files in workbooks/."""

import io
import zipfile
from pathlib import Path

import pytest

from shipseal.errors import InputError
from shipseal.readers.inventory import read_inventory
from tests.support.codes import raises_code
from tests.support.inventories import describe

EACH_KIND = pytest.mark.parametrize("kind", ["xls", "xlsb", "ods"])
ODS_DATE = b'date" office:date-value="2031-01-10'
LISTED = ["alder@1.10 | MIT", "björk@2 | ISC", "pkg:npm/cedar@3.0.0"]


def saved(name):
    return (Path(__file__).parent / "workbooks" / name).read_bytes()


def edited(name, member, old, new):
    buffer = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(saved(name))) as source, zipfile.ZipFile(buffer, "w") as copy:
        assert old in source.read(member)
        for each in source.namelist():
            content = source.read(each)
            copy.writestr(each, content.replace(old, new) if each == member else content)
    return buffer.getvalue()


def listed(data):
    return [describe(each) for each in read_inventory("file", data).components]


@EACH_KIND
def test_every_sheet_with_a_header_is_read(kind):
    assert listed(saved(f"components.{kind}")) == LISTED


@pytest.mark.parametrize(
    "data",
    [
        *map(saved, ["fraction.xls", "fraction.xlsb", "fraction.ods", "date.xls", "date.xlsb"]),
        edited("fraction.ods", "content.xml", b'float" office:value="1.1', ODS_DATE),
    ],
    ids=range(6),
)
def test_a_version_that_the_spreadsheet_changed_is_refused(data):
    with raises_code("malformed", InputError, "sheet 'A', row 2: .*number"):
        listed(data)


@EACH_KIND
def test_half_a_workbook_is_refused(kind):
    data = saved(f"components.{kind}")
    with pytest.raises(InputError):
        listed(data[: len(data) // 2])


def test_a_far_cell_in_xlsb_is_refused_before_it_fills_memory():
    row_2, last_row = b"\0\x19\x01\0\0\0", b"\0\x19\xff\xff\xff\x7f"
    far = edited("fraction.xlsb", "xl/worksheets/sheet1.bin", row_2, last_row)
    with pytest.raises(InputError, match="cells", check=lambda error: error.code == "too_large"):
        listed(far)


def test_ods_padding_costs_nothing_unless_a_cell_follows_it():
    end = b"</table:table>"
    padding = (
        b'<table:table-row table:number-rows-repeated="1000000">'
        b'<table:table-cell table:number-columns-repeated="1024"/></table:table-row>'
    )
    stray = (
        b'<table:table-row><table:table-cell table:number-columns-repeated="50"/>'
        b'<table:table-cell office:value-type="float" office:value="1"/></table:table-row>'
    )
    assert listed(edited("components.ods", "content.xml", end, padding + end)) == LISTED
    with pytest.raises(InputError, match="cells", check=lambda error: error.code == "too_large"):
        listed(edited("components.ods", "content.xml", end, padding + stray + end))

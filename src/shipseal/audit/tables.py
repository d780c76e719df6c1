"""An audit's tables as CSV whose cells a spreadsheet never runs, and comparing two copies."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import dropwhile
from operator import not_

from shipseal.render.text import plain

#: Excel cuts a cell at 32,767 characters, and would then save another table.
_LONGEST_CELL = 32_000
# Where a formula can start. In much of Europe, a spreadsheet starts a new cell at a semicolon.
_FORMULA = re.compile(r"(^|;)(\s*)(?=[=+\-@＝＋－＠])")  # noqa: RUF001
_NAMING_CELLS = 4


def to_csv(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> bytes:
    """Write one of the audit's tables, in UTF-8. Each row has a cell for each column."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows(map(_cell, row) for row in rows)
    return text.getvalue().encode()


def listed(values: Iterable[object]) -> str:
    """Put several values into one cell, each once."""
    return "; ".join(dict.fromkeys(filter(None, map(str, values))))


def differences(true: bytes, found: bytes) -> Iterator[str]:
    """Name each row that `found` changes, lacks or adds. How a table was saved is no difference."""
    header, *rows = _parsed(true)
    try:
        found_header, *found_rows = _parsed(found)
    except (ValueError, csv.Error):
        yield "it is no longer a CSV table in UTF-8"
        return
    if found_header != header:
        yield "its columns were changed"
        return
    wanted, present = Counter(rows), Counter(found_rows)
    lost, extra = wanted - present, present - wanted
    for number, row in enumerate(rows, 2):
        if not lost[row]:
            continue
        lost[row] -= 1
        now = found_rows[number - 2] if number - 2 < len(found_rows) else ()
        if extra[now] and len(now) == len(row):
            extra[now] -= 1
            cells = zip(header, row, now, strict=True)
            column, was, became = next(each for each in cells if each[1] != each[2])
            yield (
                f"row {number} ({_named(row)}) was changed: its {column} is {became[:100]!r}, "
                f"and should be {was[:100]!r}"
            )
        else:
            yield f"row {number} ({_named(row)}) was removed"
    yield from (f"a row was added ({_named(row)})" for row in extra.elements())


def _cell(text: str) -> str:
    return _FORMULA.sub(r"\1\2'", plain(text))[:_LONGEST_CELL]


def _parsed(data: bytes) -> list[tuple[str, ...]]:
    text = data.decode("utf-8-sig")
    separator = found[1] if (found := re.match(r'[\w"]*([;\t])', text)) else ","
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator)
    # A spreadsheet may add empty cells at the end of each row.
    return [tuple(reversed(list(dropwhile(not_, reversed(row))))) for row in reader if any(row)]


def _named(row: tuple[str, ...]) -> str:
    return plain(", ".join(filter(None, row[:_NAMING_CELLS])), 200)

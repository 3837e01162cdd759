"""Finds the header and the first row of data among title rows, blank rows and a row of units."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from judder.errors import InputError
from judder.recordings.text.cells import REMARK_MARKS, is_value
from judder.recordings.text.damage import MOST_BROKEN_SHARE
from judder.recordings.units import is_unit

_NO_UNIT = ("", "-", "[-]", "%", "[%]")  # what a row of units holds for a plain number
_CONFIRMING_ROWS = 3  # of data in a row, so that one line of numbers among the titles does not start the data
_CONFIRMING_REACH_ROWS = 6  # within which those are sought, since every other row may be blank
_FEWEST_HEADER_CELLS = 2  # a row with one cell is a title, unless the data has one column too
_FEWEST_RAGGED_ROWS = 2  # of one width, as the first and the last line of a capture may be by chance

# For a header that is written as a remark.
_TITLE = re.compile(r"(?i)(headers?|columns?|fields?|format|names)\s*[:=]?")
_REMARK_START = re.compile(r"(?i)(#+|;|%+|//)\s*((headers?|columns?|fields?|format|names)\s*[:=]\s*)?")
_OTHER_SEPARATOR = re.compile(r"[,;\t|]")
_NAME = re.compile(r"\S+(?:\s+[(\[][^()\[\]]*[)\]])?")  # between spaces, with any unit in brackets after it

_Row = Sequence[str]


class Header(NamedTuple):
    """What stands above the data of a table."""

    names: list[str]  # one for each column, with its unit; empty where the file gives none
    rows_before_data: int
    widths: tuple[int, ...]  # how many cells a sound row of data may have, the usual number first


def find_header(rows: Sequence[_Row]) -> Header:
    """Find the header among the first rows of a table. Raises an `InputError` if no row holds a number."""
    value_counts = [_count_values(row) for row in rows]
    full_count = _usual_value_count(value_counts)
    data_start = _data_start(rows, full_count)
    widths = _usual_widths([row for row in rows[data_start:] if _is_data(row)] or rows)

    header_rows = [_without_remark_mark(row, widths[0]) for row in rows[:data_start] if any(row)]
    header_rows = [row for row in header_rows if _may_be_header(row, full_count)]
    names = _names_with_units(_up_to_the_last_that_fits(header_rows, widths[0]), max(widths))
    if len(names) >= widths[0]:
        widths = [width for width in widths if width <= len(names) or width == widths[0]] + [len(names)]
    missing_names = [""] * (max(widths) - len(names))
    return Header(names + missing_names, data_start, tuple(widths))


def _usual_widths(data_rows: Sequence[_Row]) -> list[int]:
    """Return the numbers of cells that are too common to be those of lines that were cut or joined."""
    counts = Counter(map(len, data_rows)).most_common()
    usual_width, _ = counts[0]
    others = [
        width for width, count in counts[1:] if count > max(_FEWEST_RAGGED_ROWS, MOST_BROKEN_SHARE * len(data_rows))
    ]
    return [usual_width, *others]


def _up_to_the_last_that_fits(header_rows: list[_Row], width: int) -> list[_Row]:
    """Leave out the remarks and the messages that stand between a header and its data."""
    fitting = [number for number, row in enumerate(header_rows) if len(row) >= width]
    last = fitting[-1] if fitting else len(header_rows) - 1
    has_units = last + 1 < len(header_rows) and _is_row_of_units(header_rows[last + 1])
    return header_rows[: last + 1 + has_units]


def _count_values(row: _Row) -> int:
    return sum(map(is_value, row))


def _usual_value_count(value_counts: list[int]) -> int:
    """Return how many values a full row of data has: the median over the later rows, where titles are unlikely."""
    later_counts = sorted(count for count in value_counts[len(value_counts) // 2 :] if count)
    if later_counts:
        return later_counts[len(later_counts) // 2]
    if not any(value_counts):
        raise InputError("there are no rows of numbers")
    return max(value_counts)


def _data_start(rows: Sequence[_Row], full_count: int) -> int:
    """Return the number of the first row of data: the first full row, or the partial rows that lead up to it."""
    start = _first_full_row(rows, full_count)
    while start > 0 and _is_partial_data(rows[start - 1], full_count):
        start -= 1
    return start


def _first_full_row(rows: Sequence[_Row], full_count: int) -> int:
    """Return the number of the first full row that more data follows, or 0 if there is none."""
    for index, row in enumerate(rows):
        if _count_values(row) < full_count:
            continue
        filled_rows = [near for near in rows[index : index + _CONFIRMING_REACH_ROWS] if any(near)]
        if all(map(_is_data, filled_rows[:_CONFIRMING_ROWS])):
            return index
    return 0


def _is_data(row: _Row) -> bool:
    """Say whether a row holds a value and is not a remark."""
    return any(map(is_value, row)) and not row[0].startswith(REMARK_MARKS)


def _is_partial_data(row: _Row, full_count: int) -> bool:
    """Tell a row of data that lacks some values from a fact such as "Rate, 800"."""
    if not _is_data(row):
        return False
    return _count_values(row) > full_count / 2 or (is_value(row[0]) and not _may_be_header(row, full_count))


def _may_be_header(row: _Row, full_count: int) -> bool:
    """Say whether a row has enough cells, and fewer values than words."""
    filled_cells = sum(map(bool, row))
    return filled_cells >= min(full_count, _FEWEST_HEADER_CELLS) and _count_values(row) < filled_cells / 2


def _names_with_units(header_rows: list[_Row], width: int) -> list[str]:
    """Return the last header row or, if that is a row of units, the row before it with the units in brackets."""
    if not header_rows:
        return []
    if len(header_rows) == 1 or not _is_row_of_units(header_rows[-1]):
        return list(header_rows[-1])

    *_, names, units = header_rows
    padded_units = [*units, *[""] * width]  # a row of units may stop short
    return [_with_unit(name, unit) for name, unit in zip(names, padded_units, strict=False)]


def _is_row_of_units(row: _Row) -> bool:
    unit_cells = sum(is_unit(cell) or cell in _NO_UNIT for cell in row)
    return unit_cells > len(row) / 2


def _with_unit(name: str, unit_cell: str) -> str:
    unit = "" if unit_cell in _NO_UNIT else unit_cell.strip("[]()")
    return f"{name} [{unit}]" if unit else name


def _without_remark_mark(row: _Row, width: int) -> _Row:
    """A header may be written as a remark, with a title before its names, and with a separator of its own."""
    mark = _REMARK_START.match(row[0])
    if not mark:
        return row
    names = [row[0][mark.end() :], *row[1:]]
    if len(names) == 1 < width:
        names = _OTHER_SEPARATOR.split(names[0]) if _OTHER_SEPARATOR.search(names[0]) else _NAME.findall(names[0])
    # Where the mark or the title has a cell to itself, there is one more than the data has.
    surplus = 0
    while len(names) - surplus > width and (not names[surplus] or _TITLE.fullmatch(names[surplus])):
        surplus += 1
    return [name.strip() for name in names[surplus:]]

"""Works out, from the start of a text table, how it is written."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import zip_longest

from judder.errors import InputError
from judder.recordings.text import cells
from judder.recordings.text.header import Header, find_header

UNPADDED_TIME = re.compile(r"^\s*(?P<seconds>\d+)\.(?P<milliseconds>0|[1-9]\d?\d?)\s*$")
_LEAST_UNPADDED_SHARE = 0.98  # of the cells; in true decimals, a tenth start with a zero
_SEPARATOR_LINES = 40  # at the end of the head, where they are data and not titles
_SURE_SEPARATORS = frozenset(";\t|")  # unlike a comma and a space, these are never part of a number or a date
_BROKEN_CELL_COST = 0.5  # where a whole value earns 1; it is less, since a label may hold digits too
_CLOCK_TIME_CHARACTERS = len("12:00:00")


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """All that is needed to read the rows of a text table."""

    separator: str
    decimal_mark: str
    header: Header
    clock_columns: frozenset[int]  # the numbers of the columns that hold times as text
    word_columns: frozenset[int]  # likewise for other text
    unpadded_columns: frozenset[int]  # likewise for seconds and milliseconds, each printed as a number: 53.5, 53.10
    first_rows: list[list[str]]  # the sound rows of data among the first lines
    other_lines: int  # among the first lines: titles, the header, remarks and broken rows


def detect_dialect(lines: list[str]) -> Dialect:
    """Examine the first lines of a table. Raises an `InputError` if they have no numbers, or are ambiguous."""
    # Of separators that score the same, `max` takes the first.
    separator = max(cells.SEPARATORS, key=lambda separator: _separator_score(lines[-_SEPARATOR_LINES:], separator))
    rows = list(cells.split_rows(lines, separator))
    header = find_header(rows)
    filled_rows = [row for row in rows[header.rows_before_data :] if any(row)]
    if separator == "," and _has_split_decimals(filled_rows, header):
        raise InputError("commas both separate the columns and mark decimals; save it with ; or with decimal points")

    data_rows = [row for row in filled_rows if len(row) in header.widths and any(map(cells.is_value, row))]
    columns = list(zip_longest(*data_rows, fillvalue=""))
    return Dialect(
        separator=separator,
        decimal_mark=cells.detect_decimal_mark(columns),
        header=header,
        clock_columns=_columns_where_most(columns, cells.has_clock_time),
        word_columns=_columns_where_most(columns, _is_word),
        unpadded_columns=frozenset(index for index, column in enumerate(columns) if _is_unpadded_time(column)),
        first_rows=data_rows,
        other_lines=header.rows_before_data + len(filled_rows) - len(data_rows),
    )


def _separator_score(lines: list[str], separator: str) -> float:
    """Score a separator by the whole values that it leaves, less the cells with digits that it leaves unreadable.

    A wrong separator mostly leaves several values run together in one cell, which is then no number.
    """
    filled_cells: list[str] = []
    for line in lines:
        for row in cells.split_rows([line], separator):  # line by line, so that a stray quote spoils only one
            filled_cells += filter(None, row)

    penalty = _BROKEN_CELL_COST * sum(map(_is_broken_value, filled_cells))
    if separator == " " and _splits_dates_from_times(filled_cells):
        return -penalty
    return sum(map(_is_whole_value, filled_cells)) - penalty


def _is_whole_value(cell: str) -> bool:
    return cells.is_value(cell) and _SURE_SEPARATORS.isdisjoint(cell)


def _is_broken_value(cell: str) -> bool:
    digits = sum(map(str.isdigit, cell))
    return digits > 1 and not cells.is_value(cell)


def _splits_dates_from_times(filled_cells: list[str]) -> bool:
    """Say whether spaces have cut `2027-01-31 08:00:00,1,2` in two. The second part would pass for one time."""
    has_times = any(map(cells.has_clock_time, filled_cells))
    return has_times and any("," in cell[_CLOCK_TIME_CHARACTERS:] for cell in filled_cells)


def _has_split_decimals(data_rows: list[list[str]], header: Header) -> bool:
    """Say whether every row has two cells for each name and no point, as `1,5,2,5` under `x,y` has."""
    name_count = sum(map(bool, header.names))
    return all(len(row) == 2 * name_count and all(row) and "." not in "".join(row) for row in data_rows)


def _is_unpadded_time(column: tuple[str, ...]) -> bool:
    """Say whether cells step back as decimals, and only ever forward as seconds and milliseconds."""
    matches = list(filter(None, map(UNPADDED_TIME.fullmatch, column)))
    if len(matches) < _LEAST_UNPADDED_SHARE * len(column):
        return False
    pairs = [(int(match["seconds"]), int(match["milliseconds"])) for match in matches]
    decimals = [float(match[0]) for match in matches]
    return pairs == sorted(pairs) and decimals != sorted(decimals) and len(set(pairs)) > len(pairs) / 2


def _is_word(cell: str) -> bool:
    return not cells.is_value(cell)


def _columns_where_most(columns: list[tuple[str, ...]], test: Callable[[str], bool]) -> frozenset[int]:
    """Return the numbers of the columns in which most of the cells that are not missing pass a test."""
    filled_columns = ([cell for cell in column if cell.lower() not in cells.MISSING_WORDS] for column in columns)
    return frozenset(index for index, column in enumerate(filled_columns) if sum(map(test, column)) > len(column) / 2)

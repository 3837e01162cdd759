"""Works out, from the start of a text table, how it is written."""

import io
from dataclasses import dataclass
from itertools import islice, zip_longest

import pyarrow as pa

from judder.errors import InputError
from judder.recordings import cells
from judder.recordings.blocks import TextSource
from judder.recordings.header import Header, find_header

HEAD_LINES = 400  # are examined; more would get past a longer preamble, and cost time for every file
_HEAD_BYTES = 1 << 16  # the same bound, for long lines
_NON_ASCII_BYTES = bytes(range(128, 256))  # of which a character that was cut in two may consist
_SEPARATOR_LINES = 40  # at the end of the head, where they are data and not titles
_CLOCK_ROWS = 20  # of data, in which a column of clock times shows itself even if its first cells are empty
_SURE_SEPARATORS = frozenset(";\t|")  # unlike a comma and a space, these are never part of a number or a date
_BROKEN_CELL_COST = 0.5  # where a whole value earns 1; it is less, since a label may hold digits too
_CLOCK_TIME_CHARACTERS = len("12:00:00")


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """All that is needed to read the rows of a text table."""

    encoding: str
    separator: str
    decimal_mark: str
    header: Header
    clock_columns: frozenset[int]  # the numbers of the columns that hold times as text


def detect_dialect(source: TextSource) -> Dialect:
    """Examine the head of a table. Raises an `InputError` if it is no text, has no numbers, or is ambiguous."""
    with pa.input_stream(source) as stream:
        head = stream.read(_HEAD_BYTES)
    is_whole_file = len(head) < _HEAD_BYTES
    encoding = cells.detect_encoding(head if is_whole_file else head.rstrip(_NON_ASCII_BYTES))
    text = io.StringIO(head.decode(encoding, "replace"), newline=None)
    lines = list(islice(text, HEAD_LINES))

    # Of separators that score the same, `max` takes the first.
    separator = max(cells.SEPARATORS, key=lambda separator: _separator_score(lines[-_SEPARATOR_LINES:], separator))
    rows = list(cells.split_rows(lines, separator))
    header = find_header(rows)
    data_rows = [row for row in rows[header.rows_before_data :] if any(row)]
    if separator == "," and _has_split_decimals(data_rows, header):
        raise InputError("commas both separate the columns and mark decimals; save it with ; or with decimal points")

    data_columns = zip_longest(*data_rows, fillvalue="")
    return Dialect(
        encoding=encoding,
        separator=separator,
        decimal_mark=cells.detect_decimal_mark(data_columns),
        header=header,
        clock_columns=_clock_columns(data_rows[:_CLOCK_ROWS]),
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


def _clock_columns(data_rows: list[list[str]]) -> frozenset[int]:
    return frozenset(index for row in data_rows for index, cell in enumerate(row) if cells.has_clock_time(cell))

"""Spreadsheets: a sheet that has rows of numbers, read as a text table is."""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import closing
from datetime import datetime, time, timedelta
from itertools import chain, islice
from pathlib import Path

import pyarrow as pa

from judder.errors import InputError
from judder.recordings.columns.selection import find_selected
from judder.recordings.formats.delimited import open_delimited
from judder.recordings.formats.sheets import open_sheets
from judder.recordings.options import ReadOptions
from judder.recordings.table import HEAD_ROWS, Table
from judder.recordings.text.cells import is_value
from judder.recordings.text.head import read_head

_MOST_COVER_ROWS = 16  # with a number in them; a sheet with no more is taken for notes or settings, and passed over
_FEWEST_COLUMN_CELLS = 2  # among the first rows; a cell that stands alone to the right of the table is a stray


def open_table(path: Path, options: ReadOptions) -> Table:
    """Read the sheet that --select names, or else the first with data, or else the last, whose error has the cause."""
    with closing(open_sheets(path)) as sheets:
        if not sheets.names:
            raise InputError("the workbook has no sheets")
        selected = find_selected(sheets.names, options.select) if options.select else None
        for name in [selected] if selected else sheets.names:
            rows = iter(sheets.rows(name))
            first_rows = list(islice(rows, HEAD_ROWS))
            width = _table_width(first_rows)
            if _has_data(row[:width] for row in first_rows):
                break
        text = _tab_separated(row[:width] for row in chain(first_rows, rows))

    table = open_delimited(text, read_head(text))
    table.has_used_select = selected is not None
    if len(sheets.names) > 1:
        table.notes.append(f"of {len(sheets.names)} sheets, {name!r} is read (--select)")
    return table


def _table_width(rows: list[Sequence[object]]) -> int:
    filled_cells = Counter(column for row in rows for column, cell in enumerate(row) if cell not in (None, ""))
    return 1 + max((column for column, cells in filled_cells.items() if cells >= _FEWEST_COLUMN_CELLS), default=0)


def _cell_text(cell: object) -> str:
    if isinstance(cell, datetime | time):
        return cell.isoformat(timespec="microseconds")
    if isinstance(cell, timedelta):
        return f"0:00:{cell.total_seconds():09.6f}"  # as a time of day, whose seconds may pass 60
    return "" if cell is None else str(cell)


def _has_data(rows: Iterable[Sequence[object]]) -> bool:
    return sum(any(is_value(_cell_text(cell)) for cell in row) for row in rows) > _MOST_COVER_ROWS


def _tab_separated(rows: Iterable[Sequence[object]]) -> pa.Buffer:
    """Each row takes a line, so that a message's line numbers are the sheet's row numbers."""
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t")
    widest = 0
    for row in rows:
        cells = list(map(_cell_text, row))
        widest = max(widest, len(cells))
        writer.writerow(cells + [""] * (widest - len(cells)) if any(cells) else ())
    return pa.py_buffer(text.getvalue().encode())

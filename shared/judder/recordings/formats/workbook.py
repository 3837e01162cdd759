"""Spreadsheets: the first sheet that has rows of numbers, read as a text table is."""

import csv
import io
from datetime import datetime, time, timedelta
from pathlib import Path

import pyarrow as pa
from python_calamine import CalamineWorkbook

from judder.errors import InputError
from judder.recordings.cells import is_value
from judder.recordings.dialect import HEAD_LINES
from judder.recordings.formats.delimited import open_text
from judder.recordings.options import ReadOptions
from judder.recordings.table import Table

_MOST_COVER_ROWS = 16  # with a number in them; a sheet with no more is taken for notes or settings, and passed over


def open_table(path: Path, options: ReadOptions) -> Table:
    """Read the first sheet with data. If none has any, the last is read, so that its error names the cause."""
    book = CalamineWorkbook.from_path(path)
    names = book.sheet_names
    for name in names:
        rows = _text_rows(book, name)
        if _has_data(rows) or name == names[-1]:
            table = open_text(_tab_separated(rows))
            if len(names) > 1:
                table.notes.append(f"of {len(names)} sheets, {name!r} is read")
            return table
    raise InputError("the workbook has no sheets")


def _text_rows(book: CalamineWorkbook, sheet_name: str) -> list[list[str]]:
    sheet = book.get_sheet_by_name(sheet_name, load_merged_cells=False)
    rows = sheet.to_python(skip_empty_area=False)  # so that a message's line numbers are the sheet's row numbers
    return [[_cell_text(cell) for cell in row] for row in rows]


def _cell_text(cell: object) -> str:
    if isinstance(cell, datetime | time):
        return cell.isoformat(timespec="microseconds")
    if isinstance(cell, timedelta):
        return f"0:00:{cell.total_seconds():09.6f}"  # as a time of day, whose seconds may pass 60
    return str(cell)


def _has_data(rows: list[list[str]]) -> bool:
    rows_with_values = sum(any(map(is_value, row)) for row in rows[:HEAD_LINES])
    return rows_with_values > _MOST_COVER_ROWS


def _tab_separated(rows: list[list[str]]) -> pa.Buffer:
    text = io.StringIO()
    csv.writer(text, delimiter="\t").writerows(rows)
    return pa.py_buffer(text.getvalue().encode())

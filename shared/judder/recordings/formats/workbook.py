"""Spreadsheets: the first sheet that has rows of numbers, read as any other table is."""

import csv
import io
from datetime import datetime, time, timedelta
from pathlib import Path

import pyarrow as pa
from python_calamine import CalamineWorkbook

from judder.errors import InputError
from judder.recordings.cells import is_value
from judder.recordings.formats.delimited import open_text
from judder.recordings.options import ReadOptions
from judder.recordings.table import Table


def open_table(path: Path, options: ReadOptions) -> Table:
    book = CalamineWorkbook.from_path(path)
    for name in book.sheet_names:
        rows = [
            [_text(cell) for cell in row]
            for row in book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
        ]
        if sum(any(map(is_value, row)) for row in rows[:400]) > 16 or name == book.sheet_names[-1]:
            csv.writer(text := io.StringIO(), delimiter="\t").writerows(rows)
            table = open_text(pa.py_buffer(text.getvalue().encode()))
            table.notes += [f"of {len(book.sheet_names)} sheets, {name!r} is read"] * (len(book.sheet_names) > 1)
            return table
    raise InputError("the workbook has no sheets")


def _text(cell: object) -> str:
    if isinstance(cell, datetime | time):
        return cell.isoformat(timespec="microseconds")
    return str(cell) if not isinstance(cell, timedelta) else f"0:00:{cell.total_seconds():09.6f}"

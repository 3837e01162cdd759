"""The rows of a workbook's sheets, in memory that grows with the cells that are filled.

calamine is quick, but lays out every cell up to the last one. So a workbook with a far-off cell goes to openpyxl.
"""

import re
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Protocol

from python_calamine import CalamineWorkbook

from judder.errors import TooLargeError

_MOST_EMPTY_CELLS = 4_000_000  # that calamine may lay out beside the filled ones; each takes 32 bytes
_SCANNED_BYTES = 1 << 22  # at once
_LETTERS = 26  # in which the columns are counted
_XLSX_SHEET = re.compile(r"xl/worksheets/[^/]+\.xml")
_XLSX_COLUMN = re.compile(rb'c r="([A-Z]+)')
_XLSX_ROW = re.compile(rb'row r="(\d+)')
_ODS_CONTENT = "content.xml"
_ODS_VALUE = b"office:value-type"
_ODS_REPEATED_ROWS = re.compile(rb'number-rows-repeated="(\d+)"')
_ODS_COLUMNS_BEFORE_A_VALUE = re.compile(rb'number-columns-repeated="(\d+)"[^>]*/>\s*<[^>/]*' + _ODS_VALUE)


class Sheets(Protocol):
    """An open workbook."""

    names: list[str]

    def rows(self, name: str) -> Iterator[Sequence[object]]:
        """Yield a sheet's rows from its cell A1 on. An empty cell is None or an empty text."""

    def close(self) -> None:
        """Let go of the file."""


def open_sheets(path: Path) -> Sheets:
    """Open a workbook. Raises a `TooLargeError` for an ODS file that is mostly empty cells."""
    if not zipfile.is_zipfile(path):
        return _DenseSheets(path)
    with zipfile.ZipFile(path) as archive:
        members = archive.namelist()
        if _ODS_CONTENT in members:
            _check_ods(archive.read(_ODS_CONTENT))
        empty_cells = [_empty_xlsx_cells(archive, member) for member in members if _XLSX_SHEET.fullmatch(member)]
    return _SparseSheets(path) if max(empty_cells, default=0) > _MOST_EMPTY_CELLS else _DenseSheets(path)


class _DenseSheets:
    def __init__(self, path: Path) -> None:
        with path.open("rb") as file:
            self._book = CalamineWorkbook.from_filelike(file)
        self.names = self._book.sheet_names

    def rows(self, name: str) -> Iterator[Sequence[object]]:
        sheet = self._book.get_sheet_by_name(name, load_merged_cells=False)
        if sheet.start:
            _, first_column = sheet.start
            for row in sheet.iter_rows():
                yield [""] * first_column + row

    def close(self) -> None:
        self._book.close()


class _SparseSheets:
    def __init__(self, path: Path) -> None:
        import openpyxl

        self._file = path.open("rb")
        self._book = openpyxl.load_workbook(self._file, read_only=True, data_only=True)
        self.names = [sheet.title for sheet in self._book.worksheets]

    def rows(self, name: str) -> Iterator[Sequence[object]]:
        sheet = self._book[name]
        sheet.reset_dimensions()  # or every row would be as wide as the widest
        yield from sheet.iter_rows(values_only=True)

    def close(self) -> None:
        self._file.close()


def _empty_xlsx_cells(archive: zipfile.ZipFile, member: str) -> int:
    """Count the cells between A1 and a sheet's last row and column that the file does not mention."""
    cells = 0
    last_row = 0
    columns = {b"A"}
    with archive.open(member) as sheet:
        while data := sheet.read(_SCANNED_BYTES):
            found_columns = _XLSX_COLUMN.findall(data)
            cells += len(found_columns)
            columns.update(found_columns)
            last_row = max(last_row, *map(int, _XLSX_ROW.findall(data)), 0)
    return last_row * max(map(_column_number, columns)) - cells


def _column_number(letters: bytes) -> int:
    """Return 1 for A, and 27 for AA."""
    number = 0
    for letter in letters:
        number = number * _LETTERS + letter - ord("A") + 1
    return number


def _check_ods(content: bytes) -> None:
    """Empty rows and columns are stored as counts. Those after a sheet's last value cost nothing."""
    for sheet in content.split(b"</table:table>"):
        filled = sheet[: max(0, sheet.rfind(_ODS_VALUE) + len(_ODS_VALUE))]
        rows = filled.count(b"<table:table-row") + sum(map(int, _ODS_REPEATED_ROWS.findall(filled)))
        columns = max(map(int, _ODS_COLUMNS_BEFORE_A_VALUE.findall(filled)), default=0)
        if rows * columns > _MOST_EMPTY_CELLS:
            raise TooLargeError(
                f"a cell far from the table spreads a sheet over {rows} rows and {columns} columns or more; "
                "delete that cell, or save the file as .xlsx or .csv"
            )

"""CSV, TSV and their kin. Arrow parses each regular block; an irregular one is taken row by row."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from judder.errors import InputError
from judder.recordings import cells
from judder.recordings.blocks import Block, TextSource, line_blocks
from judder.recordings.dialect import Dialect, detect_dialect
from judder.recordings.file_errors import quoted
from judder.recordings.options import ReadOptions
from judder.recordings.table import ColumnBlock, Table

_Value = float | str | None  # a number, a time as text, or None for a cell that is not what its column holds


def open_table(path: Path, options: ReadOptions) -> Table:
    """Open a text table, gzipped or not. Only its start is read here."""
    return open_text(path)


def open_text(source: TextSource) -> Table:
    """Like `open_table`, for text that may also be in memory."""
    dialect = detect_dialect(source)
    notes: list[str] = []
    reader = _Reader(source, dialect, notes)
    return Table(dialect.header.names, reader.read, notes=notes)


@dataclass
class _Reader:
    """Reads columns by their numbers: those with clock times as text, and all others as float64."""

    source: TextSource
    dialect: Dialect
    notes: list[str]

    def read(self, indices: Sequence[int]) -> Iterator[ColumnBlock]:
        skip_lines = self.dialect.header.rows_before_data
        for block in line_blocks(self.source, encoding=self.dialect.encoding, skip_lines=skip_lines):
            columns = self._parse_with_arrow(block.data, indices)
            if columns is None:
                columns = self._parse_row_by_row(block, indices)
            yield columns

    def _type_of(self, index: int) -> pa.DataType:
        return pa.string() if index in self.dialect.clock_columns else pa.float64()

    def _parse_with_arrow(self, data: bytes, indices: Sequence[int]) -> ColumnBlock | None:
        """Return the columns, or None if the block is irregular: it has a remark, a short row or an odd number."""
        if self.dialect.separator == " " and _has_padding_spaces(data):
            return None
        column_types = {_arrow_name(index): self._type_of(index) for index in indices}
        try:
            table = arrow_csv.read_csv(
                pa.py_buffer(data),
                arrow_csv.ReadOptions(autogenerate_column_names=True),
                arrow_csv.ParseOptions(delimiter=self.dialect.separator),
                arrow_csv.ConvertOptions(
                    column_types=column_types,
                    include_columns=list(column_types),
                    decimal_point=self.dialect.decimal_mark,
                    null_values=[""],
                    strings_can_be_null=True,
                ),
            )
        except (pa.ArrowInvalid, pa.ArrowKeyError):
            return None
        clock_columns = self.dialect.clock_columns.intersection(indices)
        if any(_has_remark(table[_arrow_name(index)]) for index in clock_columns):
            return None
        return [table[_arrow_name(index)].combine_chunks() for index in indices]

    def _parse_row_by_row(self, block: Block, indices: Sequence[int]) -> ColumnBlock:
        """Return the columns, less the rows with no data. Raises an `InputError` for a word in a row of data."""
        lines = io.StringIO(block.data.decode(errors="replace"), newline=None)
        rows = list(cells.split_rows(lines, self.dialect.separator))
        first_line = block.lines_before + 1
        last_line_of_file = first_line + _last_filled_row(rows) if block.is_last else None

        value_rows = []
        for line, row in enumerate(rows, first_line):
            wanted_cells = [row[index] if index < len(row) else "" for index in indices]
            values = [self._value(cell, index) for cell, index in zip(wanted_cells, indices, strict=True)]
            if all(value is None for value in values) or row[0].startswith("#"):
                continue  # a blank row, a remark, or the header again
            bad_cell = _first_bad_cell(wanted_cells, values)
            if line == last_line_of_file and (bad_cell is not None or len(row) <= max(indices)):
                # The logger was stopped in the middle of this line, or it is a row of totals.
                self.notes.append(f"line {line}, the last, is not a whole row and is left out")
            elif bad_cell is not None:
                raise InputError(f"line {line} has {quoted(bad_cell)} where a number should be")
            else:
                value_rows.append(values)

        return [
            pa.array([values[place] for values in value_rows], self._type_of(index))
            for place, index in enumerate(indices)
        ]

    def _value(self, cell: str, index: int) -> _Value:
        if index in self.dialect.clock_columns:
            return cell if cells.has_clock_time(cell) else None
        return cells.parse_number(cell, self.dialect.decimal_mark)


def _arrow_name(index: int) -> str:
    """Return the name that Arrow gives a column of a file with no header."""
    return f"f{index}"


def _has_padding_spaces(data: bytes) -> bool:
    """Say whether spaces align the columns. Arrow would take each of them for a separator."""
    return b"  " in data or b"\n " in data or data.startswith(b" ")


def _has_remark(clock_column: pa.ChunkedArray) -> bool:
    """Say whether other text stands where a time should. Arrow cannot refuse it, as it does in a column of numbers."""
    all_are_times = pc.all(pc.match_substring(clock_column, ":")).as_py()  # None if every cell is empty
    return all_are_times is False


def _last_filled_row(rows: list[list[str]]) -> int:
    return max((index for index, row in enumerate(rows) if any(row)), default=0)


def _first_bad_cell(row: list[str], values: list[_Value]) -> str | None:
    """Return the first cell that has no value and is no word for a missing one, or None if there is none."""
    for cell, value in zip(row, values, strict=True):
        if value is None and cell.lower() not in cells.MISSING_WORDS:
            return cell
    return None

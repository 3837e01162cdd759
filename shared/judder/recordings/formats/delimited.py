"""CSV, TSV and their kin. Arrow parses each regular block; an irregular one is taken row by row."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from judder.errors import InputError
from judder.recordings import cells
from judder.recordings.blocks import line_blocks
from judder.recordings.header import find_header
from judder.recordings.options import ReadOptions
from judder.recordings.table import Table

_HEAD_BYTES, _HEAD_LINES = 1 << 16, 400


def open_table(path: Path, options: ReadOptions) -> Table:
    return open_text(path)


def open_text(source: Any) -> Table:
    """`source` is a path or an Arrow buffer."""
    with pa.input_stream(source) as stream:
        head = stream.read(_HEAD_BYTES)
    encoding = cells.encoding_of(head if len(head) < _HEAD_BYTES else head.rstrip(bytes(range(128, 256))))
    lines = list(islice(io.StringIO(head.decode(encoding, "replace"), newline=None), _HEAD_LINES))
    separator = max(cells.SEPARATORS, key=lambda separator: _fit(lines, separator))
    rows = list(cells.split(lines, separator))
    names, skip = find_header(rows)
    data = [row for row in rows[skip:] if any(row)]
    doubled = all(len(row) == 2 * sum(map(bool, names)) and all(row) and "." not in "".join(row) for row in data)
    if separator == "," and doubled:
        raise InputError("commas both separate the columns and mark decimals; save it with ; or with decimal points")
    decimal = cells.decimal_mark(zip_longest(*data, fillvalue=""))
    clocks = {i for row in data[:20] for i, cell in enumerate(row) if cells.is_time(cell)}
    notes: list[str] = []
    return Table(names, _Reader(source, encoding, separator, decimal, skip, clocks, notes).read, notes=notes)


def _fit(lines: list[str], separator: str) -> tuple[float, int]:
    """The right separator leaves whole values. Where a comma does too (`1,5 2,5`), it leaves fewer of them whole."""
    found = [cell for line in lines[-40:] for row in cells.split([line], separator) for cell in row if cell]
    values = sum(cells.is_value(cell) and not set(cell) & set(";\t|") for cell in found)
    broken = sum(sum(map(str.isdigit, cell)) > 1 and not cells.is_value(cell) for cell in found)
    dates_split = separator == " " and any(map(cells.is_time, found)) and any("," in cell[8:] for cell in found)
    return values - broken / 2 - dates_split * values, -cells.SEPARATORS.index(separator)


@dataclass
class _Reader:
    source: Any
    encoding: str
    separator: str
    decimal: str
    skip: int
    clocks: set[int]  # columns that hold times as text
    notes: list[str]

    def read(self, indices: Sequence[int]) -> Iterator[Sequence[Any]]:
        for data, line, is_last in line_blocks(self.source, self.encoding, self.skip):
            try:
                columns = self._parse_regular(data, indices)
            except (pa.ArrowInvalid, pa.ArrowKeyError):
                columns = self._parse_irregular(data.decode(errors="replace"), indices, line, is_last=is_last)
            yield columns

    def _types(self, indices: Sequence[int]) -> list[Any]:
        return [pa.string() if index in self.clocks else pa.float64() for index in indices]

    def _parse_regular(self, data: bytes, indices: Sequence[int]) -> Sequence[Any]:
        names = [f"f{index}" for index in indices]
        if self.separator == " " and (b"  " in data or b"\n " in data or data.startswith(b" ")):
            raise pa.ArrowInvalid("runs of spaces are one separator")
        table = arrow_csv.read_csv(
            pa.py_buffer(data),
            arrow_csv.ReadOptions(autogenerate_column_names=True),
            arrow_csv.ParseOptions(delimiter=self.separator),
            arrow_csv.ConvertOptions(
                column_types=dict(zip(names, self._types(indices), strict=True)),
                include_columns=list(dict.fromkeys(names)),
                decimal_point=self.decimal,
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
        if any(pc.all(pc.match_substring(table[f"f{i}"], ":")).as_py() is False for i in self.clocks & set(indices)):
            raise pa.ArrowInvalid("a remark stands where a time should")
        return [table[name].combine_chunks() for name in names]

    def _parse_irregular(self, text: str, indices: Sequence[int], line: int, *, is_last: bool) -> Sequence[Any]:
        rows = list(cells.split(io.StringIO(text, newline=None), self.separator))
        last = max((i for i, row in enumerate(rows) if any(row)), default=0) if is_last else -1
        parsed = []
        for i, row in enumerate(rows):
            wanted = [row[index] if index < len(row) else "" for index in indices]
            values = [self._value(cell, index) for cell, index in zip(wanted, indices, strict=True)]
            if all(value is None for value in values) or row[0].startswith("#"):
                continue  # a blank row, a remark, or the header again
            bad = [
                c for c, value in zip(wanted, values, strict=True) if value is None and c.lower() not in cells.MISSING
            ]
            if i == last and (bad or len(row) <= max(indices)):
                self.notes.append(f"line {line + i + 1}, the last, is not a whole row and is left out")
            elif bad:
                raise InputError(f"line {line + i + 1} has {bad[0][:40]!r} where a number should be")
            else:
                parsed.append(values)
        return [pa.array([row[i] for row in parsed], kind) for i, kind in enumerate(self._types(indices))]

    def _value(self, cell: str, index: int) -> float | str | None:
        if index in self.clocks:
            return cell if cells.is_time(cell) else None
        return cells.number(cell, self.decimal)

"""CSV, TSV and their kin. Arrow parses each regular block; an irregular part of one is taken row by row."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from judder.recordings.file_errors import quoted
from judder.recordings.formats.labelled import open_labelled
from judder.recordings.options import ReadOptions
from judder.recordings.table import ColumnBlock, Heading, Table
from judder.recordings.text import cells
from judder.recordings.text.blocks import Block, TextSource, line_blocks, split_block
from judder.recordings.text.damage import Damage
from judder.recordings.text.dialect import UNPADDED_TIME, Dialect, detect_dialect
from judder.recordings.text.head import MONITOR_PREFIX, MONITOR_TIME, Head, read_head
from judder.recordings.text.labels import has_labels
from judder.recordings.text.preamble import read_facts
from judder.units import NS_PER_MS, NS_PER_S

_PART_BYTES = 1 << 14  # of an irregular block, that Arrow tries again; smaller parts leave it more, and cost more calls
_Value = float | str | None  # a number, text, or None for a cell that is not what its column holds


def open_table(path: Path, options: ReadOptions) -> Table:
    """Open a text table, gzipped or not. Only its start is read here."""
    head = read_head(path)
    return open_labelled(path, head) if has_labels(head.lines) else open_delimited(path, head)


def open_delimited(source: TextSource, head: Head) -> Table:
    """Open text whose values stand in columns. A monitor's times become the last of them."""
    reader = _Reader(source, head, detect_dialect(head.lines), notes=[])
    header = reader.dialect.header
    facts = read_facts(head.lines[: header.rows_before_data])
    headings = [Heading(name, rate_hz=facts.rate_hz) for name in header.names]
    if head.has_monitor_times:
        headings.append(MONITOR_TIME)
    return Table(
        headings,
        reader.read,
        head=reader.first_rows,
        stated_unit=facts.unit,
        losses_column=len(headings),
        notes=reader.notes,
    )


@dataclass
class _Reader:
    """Reads columns by their numbers: those with times or words as text, and all others as float64."""

    source: TextSource
    head: Head
    dialect: Dialect
    notes: list[str]

    def first_rows(self) -> list[pa.Array]:
        cells_by_column = list(zip_longest(*self.dialect.first_rows, fillvalue=""))
        blank = [""] * len(self.dialect.first_rows)
        columns = []
        for index in range(self._column_count):
            column = cells_by_column[index] if index < len(cells_by_column) else blank
            columns.append(pa.array([self._value(cell, index) for cell in column], self._type_of(index)))
        return columns

    def read(self, indices: Sequence[int]) -> Iterator[ColumnBlock]:
        damage = Damage(self.notes)
        wanted = [index for index in indices if index < self._column_count]
        skip_lines = self.dialect.header.rows_before_data
        for block in line_blocks(self.source, encoding=self.head.encoding, skip_lines=skip_lines):
            *columns, losses = self._parse(self._with_monitor_times_as_cells(block), wanted, damage)
            damage.check(is_at_end=block.is_last)
            by_index = dict(zip(wanted, columns, strict=True))
            for index in self.dialect.unpadded_columns & by_index.keys():
                by_index[index] = _seconds_of_unpadded(by_index[index])
            yield [by_index.get(index, losses) for index in indices]

    @property
    def _column_count(self) -> int:
        return len(self.dialect.header.names) + self.head.has_monitor_times

    def _place_of(self, index: int) -> int:
        """Return where in a line a column stands. A monitor's time, which is the last column, stands first."""
        return (index + 1) % self._column_count if self.head.has_monitor_times else index

    def _is_clock(self, index: int) -> bool:
        return index in self.dialect.clock_columns or index == len(self.dialect.header.names)

    def _type_of(self, index: int) -> pa.DataType:
        return pa.string() if self._is_clock(index) or self._is_word(index) else pa.float64()

    def _is_word(self, index: int) -> bool:
        return index in self.dialect.word_columns or index in self.dialect.unpadded_columns

    def _with_monitor_times_as_cells(self, block: Block) -> Block:
        if not self.head.has_monitor_times:
            return block
        text = block.data.decode(errors="replace").rstrip()
        separator = self.dialect.separator
        return block._replace(data=MONITOR_PREFIX.sub(lambda match: (match["time"] or "-") + separator, text).encode())

    def _parse(self, block: Block, indices: list[int], damage: Damage) -> list[pa.Array]:
        """Return the columns, and then the samples that were lost before each row."""
        if columns := self._parse_with_arrow(block, indices, damage):
            return columns
        parts = [
            self._parse_with_arrow(part, indices, damage) or self._parse_row_by_row(part, indices, damage)
            for part in split_block(block, _PART_BYTES)
        ]
        return [pa.concat_arrays(column) for column in zip(*parts, strict=True)]

    def _parse_with_arrow(self, block: Block, indices: list[int], damage: Damage) -> list[pa.Array] | None:
        """Return None if the block is irregular: it has a remark, a row of another width or an odd number."""
        if self.dialect.separator == " " and _has_padding_spaces(block.data):
            return None
        width = self.dialect.header.widths[0] + self.head.has_monitor_times
        column_types = {str(self._place_of(index)): self._type_of(index) for index in indices}
        try:
            table = arrow_csv.read_csv(
                pa.py_buffer(block.data),
                arrow_csv.ReadOptions(column_names=list(map(str, range(width)))),
                arrow_csv.ParseOptions(delimiter=self.dialect.separator),
                arrow_csv.ConvertOptions(
                    column_types=column_types,
                    include_columns=list(column_types),
                    include_missing_columns=True,
                    decimal_point=self.dialect.decimal_mark,
                    null_values=[""],
                    strings_can_be_null=True,
                ),
            )
        except pa.ArrowInvalid:
            return None
        columns = [table[str(self._place_of(index))].combine_chunks() for index in indices]
        if any(_has_remark(column) for index, column in zip(indices, columns, strict=True) if self._is_clock(index)):
            return None
        losses = np.zeros(len(table), np.int32)
        if len(table):
            losses[0] = damage.add_rows(len(table))
        return [*columns, pa.array(losses)]

    def _parse_row_by_row(self, block: Block, indices: list[int], damage: Damage) -> list[pa.Array]:
        lines = io.StringIO(block.data.decode(errors="replace"), newline=None)
        places = [self._place_of(index) for index in indices]
        first_place = self._place_of(0)
        value_rows = []
        for line, row in enumerate(cells.split_rows(lines, self.dialect.separator), block.lines_before + 1):
            own_cells = row[first_place:]
            if not any(own_cells) or own_cells[0].startswith(cells.REMARK_MARKS):
                continue
            wanted_cells = [row[place] if place < len(row) else "" for place in places]
            values = [self._value(cell, index) for cell, index in zip(wanted_cells, indices, strict=True)]
            flaw = self._flaw_of_width(own_cells) or _flaw_of_cells(wanted_cells, values)
            if not flaw:
                value_rows.append([*values, damage.add_rows(1)])
            elif any(map(cells.is_value, own_cells)):  # or else it is a message, or the header again
                samples = -(-len(own_cells) // self.dialect.header.widths[0])  # rounded up
                damage.add_broken(line, flaw, samples=samples)

        kinds = [*map(self._type_of, indices), pa.int32()]
        return [pa.array([values[column] for values in value_rows], kind) for column, kind in enumerate(kinds)]

    def _flaw_of_width(self, row: list[str]) -> str | None:
        """A row that has lost or gained a cell has its values in the wrong columns. Notes at its end do no harm."""
        widths = self.dialect.header.widths
        if len(row) in widths or (len(row) > widths[0] and not any(map(cells.is_value, row[widths[0] :]))):
            return None
        return f"has {len(row)} cells where the others have {widths[0]}"

    def _value(self, cell: str, index: int) -> _Value:
        if self._is_clock(index):
            return cell if cells.has_clock_time(cell) else None
        if self._is_word(index):
            return cell or None
        return cells.parse_number(cell, self.dialect.decimal_mark)


def _seconds_of_unpadded(text: pa.Array) -> pa.Array:
    """Read 53.5 as 53 s and 5 ms. Any other text gives null."""
    seconds, milliseconds = pc.extract_regex(text, UNPADDED_TIME.pattern).flatten()
    return pc.add(seconds.cast(pa.float64()), pc.multiply(milliseconds.cast(pa.float64()), NS_PER_MS / NS_PER_S))


def _has_padding_spaces(data: bytes) -> bool:
    """Say whether spaces align the columns. Arrow would take each of them for a separator."""
    return b"  " in data or b"\n " in data or data.startswith(b" ")


def _has_remark(clock_column: pa.Array) -> bool:
    """Say whether other text stands where a time should. Arrow cannot refuse it, as it does in a column of numbers."""
    return bool(pc.match_substring(clock_column, ":").false_count)


def _flaw_of_cells(row: list[str], values: list[_Value]) -> str | None:
    """Describe the first cell that has no value and is no word for a missing one, if there is any."""
    for cell, value in zip(row, values, strict=True):
        if value is None and cell.lower() not in cells.MISSING_WORDS:
            return f"has {quoted(cell)} where a number should be"
    return None

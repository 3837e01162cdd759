"""The columns of a table that have a role, read as rows of numbers in judder's units."""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from judder.arrays import Array, Floats
from judder.recordings.columns.held import HeldRows
from judder.recordings.columns.layout import choose_layout
from judder.recordings.columns.names import Column
from judder.recordings.options import ReadOptions
from judder.recordings.restarts import refuse_stacked_sensors
from judder.recordings.reversal import oldest_first, runs_backwards
from judder.recordings.scales import AxisScale
from judder.recordings.table import Table
from judder.recordings.times import TimeColumn
from judder.recordings.timing.rows import TimedRows


class CountedRows(NamedTuple):
    """A block of a table with no time column."""

    losses: Array | None  # (n,): the samples that were lost just before each row; None if the table cannot tell
    rows: Floats  # (channels, n)


class Channels:
    """The axes of one sensor and then its conditions.

    Rows are `(axes + conditions, n)`, with the axes in m/s² where their unit is known, and NaN for a missing value.
    Each reading starts at the table's first row, and yields no empty block.
    """

    def __init__(self, table: Table, options: ReadOptions) -> None:
        """Raises an `InputError` if the sensor, or the roles of its columns, cannot be told."""
        self._table = table
        self._options = options
        self._layout = choose_layout(table, options)
        self._axis_columns = list(self._layout.axes.values())
        self.axes = "".join(self._layout.axes)
        self.conditions = list(self._layout.conditions)
        self.has_time = self._layout.time is not None
        self.has_known_units = AxisScale(self._axis_columns, table, options).has_known_units
        self.file_rate_hz = self._axis_columns[0].heading.rate_hz  # what the file states, if anything

    def counted_blocks(self) -> Iterator[CountedRows]:
        """Read the rows, without any time column."""
        for rows, losses in self._blocks(self._table.losses_column):
            yield CountedRows(None if losses is None else np.asarray(losses), rows)

    def timed_blocks(self) -> Iterator[TimedRows]:
        """Read the rows with their int64 stamps, oldest first. The table must have a time column."""
        assert self._layout.time is not None
        blocks = self._timed_as_written(self._layout.time)
        first = next(blocks, None)
        if first is None:
            return
        blocks = chain([first], blocks)
        if runs_backwards(first.times_ns):
            self._table.notes.append("the newest row comes first, so the rows are read from the end")
            blocks = oldest_first(blocks, has_batches=self._table.has_batches)
        yield from self._without_held_rows(blocks) if self._layout.longest_hold_rows else blocks

    def _timed_as_written(self, column: Column) -> Iterator[TimedRows]:
        time_column = self._time_column(column)
        unchecked_keys = self._layout.possible_keys
        last_ns = None
        for rows, times in self._blocks(column.index):
            times_ns = time_column.to_ns(times)
            if unchecked_keys and (np.diff(times_ns, prepend=last_ns or times_ns[0]) < 0).any():
                refuse_stacked_sensors(self._table, unchecked_keys, column, self._time_column(column))
                unchecked_keys = []
            last_ns = times_ns[-1]
            yield TimedRows(times_ns, rows)

    def _time_column(self, column: Column) -> TimeColumn:
        rate_hz = self._options.rate_hz or self.file_rate_hz
        return TimeColumn(column, unit=self._options.time_unit, rate_hz=rate_hz, notes=self._table.notes)

    def _without_held_rows(self, blocks: Iterator[TimedRows]) -> Iterator[TimedRows]:
        self._table.notes.append("rows that were written for another sensor, and only repeat this one, are left out")
        held_rows = HeldRows(self._layout.longest_hold_rows)
        for block in blocks:
            is_sample = held_rows.are_samples(block.rows[: len(self.axes)])
            if is_sample.any():
                yield TimedRows(block.times_ns[is_sample], block.rows[:, is_sample])

    def _blocks(self, extra_index: int | None) -> Iterator[tuple[Floats, pa.Array]]:
        """Yield the rows, each time with the same rows of one more column, or with None if none is asked for."""
        scale = AxisScale(self._axis_columns, self._table, self._options)
        channel_count = len(self.axes) + len(self.conditions)
        for columns in self._with_conditions_held(self._chosen_rows(extra_index)):
            columns = self._without_unusable_rows(columns, channel_count)
            if not len(columns[0]):
                continue
            numbers = [np.asarray(column.cast(pa.float64(), safe=False)) for column in columns[:channel_count]]
            rows = np.empty((channel_count, len(numbers[0])), np.float32)
            # A value too large for float32 becomes infinite, and is counted as such later.
            with np.errstate(over="ignore", invalid="ignore"):
                numbers[: len(self.axes)] = scale.to_ms2(numbers[: len(self.axes)])
                for row, values in zip(rows, numbers, strict=True):
                    row[:] = values
            yield rows, None if extra_index is None else columns[-1]

    def _chosen_rows(self, extra_index: int | None) -> Iterator[list[pa.Array]]:
        layout = self._layout
        indices = [column.index for column in (*self._axis_columns, *layout.conditions.values())]
        if extra_index is not None:
            indices.append(extra_index)
        if layout.rows:
            indices += [key.index for key in layout.rows.keys]
        blocks = (list(map(_as_arrow, block)) for block in self._table.read(indices))
        return layout.rows.rows_of(blocks, self._table.notes) if layout.rows else blocks

    def _with_conditions_held(self, blocks: Iterator[list[pa.Array]]) -> Iterator[list[pa.Array]]:
        """Give each row the last value of a condition that only some rows have, or before that the first."""
        places = [len(self.axes) + self.conditions.index(name) for name in self._layout.sparse_conditions]
        last_values: dict[int, float | None] = {}
        for columns in blocks:
            for place in places if len(columns[0]) else ():
                filled = pc.fill_null_forward(columns[place].cast(pa.float64()))
                last_value = last_values.get(place)
                columns[place] = pc.fill_null_backward(filled) if last_value is None else filled.fill_null(last_value)
                last_values[place] = columns[place][-1].as_py()
            yield columns

    def _without_unusable_rows(self, columns: list[pa.Array], channel_count: int) -> list[pa.Array]:
        """Drop the rows that have no sample on any axis, or no finite value in the column after the channels."""
        extra_columns = columns[channel_count:]
        if any(column.null_count for column in columns):
            is_usable = np.any([np.asarray(column.is_valid()) for column in columns[: len(self.axes)]], axis=0)
            for column in extra_columns:
                is_usable &= np.asarray(column.is_valid())
            columns = [column.filter(is_usable) for column in columns]

        if extra_columns and pa.types.is_floating(columns[-1].type):
            is_finite = np.isfinite(columns[-1])
            if not is_finite.all():
                columns = [column.filter(is_finite) for column in columns]
        return columns


def _as_arrow(column: pa.Array | Array) -> pa.Array:
    return column if isinstance(column, pa.Array) else pa.array(column)

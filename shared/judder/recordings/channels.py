"""The columns of a table that have a role, read as rows of numbers in judder's units."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from judder.arrays import Floats
from judder.recordings.breaks import TimedRows
from judder.recordings.column_names import AXES
from judder.recordings.columns import CONDITIONS, TIME, assign_roles
from judder.recordings.options import ReadOptions
from judder.recordings.table import Table
from judder.recordings.times import TimeColumn
from judder.recordings.units import ACCELERATION_UNITS_MS2, canonical_unit


class Channels:
    """The axes of a table and then its conditions, with the time column if there is one."""

    def __init__(self, table: Table, options: ReadOptions) -> None:
        """Raises an `InputError` if the columns' roles cannot be told."""
        self._table = table
        self._options = options
        self._roles = assign_roles(table.names, options.columns)
        self.axes = "".join(axis for axis in AXES if axis in self._roles)
        self.conditions = [name for name in CONDITIONS if name in self._roles]
        self.has_time = TIME in self._roles

        units = self._axis_units()
        self.has_known_units = all(unit in ACCELERATION_UNITS_MS2 for unit in units)
        axis_factors = [ACCELERATION_UNITS_MS2.get(unit, 1.0) * options.scale for unit in units]
        condition_factors = [1.0] * len(self.conditions)
        self._factors = axis_factors + condition_factors

    def blocks(self) -> Iterator[TimedRows]:
        """Read the table from its start. No block is empty.

        The rows are `(axes + conditions, n)`, with the axes in m/s² where their unit is known and NaN for a missing
        value. The stamps are int64, and empty if there is no time column.
        """
        roles = [*self.axes, *self.conditions]
        time_column = None
        if self.has_time:
            roles.append(TIME)
            time_column = self._time_column()

        for block in self._table.read([self._roles[role].index for role in roles]):
            columns = [column if isinstance(column, pa.Array) else pa.array(column) for column in block]
            columns = self._without_unusable_rows(columns)
            if not len(columns[0]):
                continue
            rows = self._scaled_rows(columns[: len(self._factors)])
            times_ns = time_column.to_ns(columns[-1]) if time_column else np.empty(0)
            yield TimedRows(times_ns, rows)

    def _axis_units(self) -> list[str]:
        """Return each axis' unit, or an empty text. If the axes state one known unit, it holds for those with none."""
        units = [
            canonical_unit(self._options.unit or self._roles[axis].unit or self._table.unit or "") for axis in self.axes
        ]
        known_units = {unit for unit in units if unit in ACCELERATION_UNITS_MS2}
        if len(known_units) != 1:
            return units
        (only_unit,) = known_units
        return [unit or only_unit for unit in units]

    def _time_column(self) -> TimeColumn:
        column = self._roles[TIME]
        unit = canonical_unit(self._options.time_unit or column.unit or "")
        return TimeColumn(column.name or TIME, unit=unit, rate_hz=self._options.rate_hz, notes=self._table.notes)

    def _without_unusable_rows(self, columns: list[pa.Array]) -> list[pa.Array]:
        """Drop the rows that have no sample on any axis, or no finite time. The time, if any, is the last column."""
        if any(column.null_count for column in columns):
            axis_columns = columns[: len(self.axes)]
            is_usable = np.any([np.asarray(column.is_valid()) for column in axis_columns], axis=0)
            if self.has_time:
                is_usable &= np.asarray(columns[-1].is_valid())
            columns = [column.filter(is_usable) for column in columns]

        if self.has_time and pa.types.is_floating(columns[-1].type):
            is_finite = np.isfinite(columns[-1])
            if not is_finite.all():
                columns = [column.filter(is_finite) for column in columns]
        return columns

    def _scaled_rows(self, columns: list[pa.Array]) -> Floats:
        rows = np.empty((len(columns), len(columns[0])), np.float32)
        with np.errstate(over="ignore"):  # a value too large for float32 becomes infinite, and is counted as such later
            for row, column, factor in zip(rows, columns, self._factors, strict=True):
                values = np.asarray(column.cast(pa.float64(), safe=False))
                row[:] = values if factor == 1 else values * factor
        return rows

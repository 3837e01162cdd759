"""A file, read as the frames that its sensor would have sent."""

import csv
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, starmap
from os import PathLike
from pathlib import Path

import numpy as np
import pyarrow as pa

from judder.arrays import Array, Floats
from judder.errors import InputError
from judder.messages.checks import MIN_RATE_HZ, check_rate
from judder.messages.frames import Frame, span_ns
from judder.recordings.clock import Clock, Piece, without_repeats
from judder.recordings.columns import AXES, CONDITIONS, assign_roles
from judder.recordings.formats import open_table
from judder.recordings.options import ReadOptions
from judder.recordings.table import BLOCK_ROWS
from judder.recordings.times import TimeColumn
from judder.recordings.units import ACCELERATION_UNITS, canonical

_RATE_SLACK = 0.05
_SLOW_HZ = 90


class Recording:
    """Iterating reads the file from its start, in bounded memory, and then sets `rows`, `gaps` and `missing_s`.

    `notes` says what was inferred or left out. Every error is an `InputError` that starts with the file's name.
    """

    def __init__(self, path: str | PathLike[str], options: ReadOptions | None = None) -> None:
        self.name, self._options = str(path), options or ReadOptions()
        self.rows, self.gaps, self.missing_s, self.rate_hz, self.origin_ns = 0, 0, 0.0, 0.0, 0
        with self._naming_the_file():
            if not Path(path).stat().st_size:
                raise InputError("the file is empty")
            self._table = open_table(Path(path), self._options)
            self._roles = assign_roles(self._table.names, self._options.columns)
        self.notes = self._table.notes
        self.axes = "".join(axis for axis in AXES if axis in self._roles)
        self._conditions = [name for name in CONDITIONS if name in self._roles]
        units = [canonical(self._options.unit or self._roles[a].unit or self._table.unit or "") for a in self.axes]
        if len(stated := set(units) & ACCELERATION_UNITS.keys()) == 1:
            units = [unit or min(stated) for unit in units]
        self.unit = "m/s2" if all(unit in ACCELERATION_UNITS for unit in units) else None
        self._factors = [ACCELERATION_UNITS.get(unit, 1.0) * self._options.scale for unit in units]
        if self.unit is None:
            self.notes.append("no unit is stated, so values are used as they are and labelled m/s² (--unit, --scale)")

    def __iter__(self) -> Iterator[Frame]:
        self.rows = 0
        with self._naming_the_file():
            for start_ns, first_sample, rows in self._timed_pieces() if "t" in self._roles else self._even_pieces():
                self.origin_ns = self.origin_ns if self.rows else start_ns
                self.rows += rows.shape[1]
                conditions = dict(zip(self._conditions, rows[len(self.axes) :], strict=True))
                yield Frame("file", start_ns, first_sample, self.rate_hz, self.axes, rows[: len(self.axes)], conditions)
            if not self.rows:
                raise InputError("there are no rows of samples")
            if self.rate_hz < _SLOW_HZ:
                self.notes.append(f"{self.rate_hz:.0f} Hz is too slow for vibration work: {self._table.advice}")

    def duration_ns(self) -> int:
        return max(frame.end_ns for frame in self) - self.origin_ns

    def _even_pieces(self) -> Iterator[Piece]:
        if not (rate_hz := self._options.rate_hz or self._table.rate_hz):
            raise InputError("there is no time column; give the sample rate with --rate, or name one with --columns")
        self.rate_hz = check_rate(float(rate_hz))
        if self._table.rate_hz and self._table.rate_hz != rate_hz:
            self.notes.append(f"the file says {self._table.rate_hz:g} Hz, and is read at {rate_hz:g} Hz as told")
        for _, rows in self._blocks():
            yield Piece(span_ns(self.rows, rate_hz), self.rows, rows)

    def _timed_pieces(self) -> Iterator[Piece]:
        blocks, head = starmap(without_repeats, self._blocks()), []
        for block in blocks:
            head.append(block)
            if sum(len(times) for times, _ in head) >= BLOCK_ROWS:
                break
        if not head:
            return
        clock = Clock(np.concatenate([times for times, _ in head]))
        if clock.rate_hz < MIN_RATE_HZ:
            raise InputError(
                f"the timestamps give {clock.rate_hz:g} Hz, too slow; check --time-unit, or {self._table.advice}"
            )
        self.rate_hz = check_rate(clock.rate_hz)
        if (declared := self._options.rate_hz or self._table.rate_hz) and abs(declared / clock.rate_hz - 1) > 0.001:
            conflict = f"the stated rate is {declared:g} Hz, but the timestamps give {clock.rate_hz:g} Hz"
            if abs(declared / clock.rate_hz - 1) > _RATE_SLACK:
                raise InputError(f"{conflict}; leave out --rate, or skip the time column as in --columns _,x,y,z")
            self.notes.append(f"{conflict}, which is used")
        yield from clock.pieces(chain(head, blocks))
        # The odd single sample that is lost makes no gap; more than one in a thousand do.
        rare = clock.single_losses if clock.single_losses < self.rows / 1000 else 0
        self.gaps, self.missing_s = clock.gaps - rare, clock.missing_s
        if clock.missing_s > 0.02 * self.rows / self.rate_hz and clock.gaps * 64 > self.rows:
            share = clock.missing_s / (clock.missing_s + self.rows / self.rate_hz)
            self.notes.append(f"the sampling is uneven: {clock.gaps} gaps lose {share:.0%} of the time")

    def _blocks(self) -> Iterator[tuple[Array, Floats]]:
        """Yield timestamps, empty if there are none, and rows. Rows with no time or no sample at all are dropped."""
        channels = [*self.axes, *self._conditions]
        time, clock = self._roles.get("t"), None
        if time:
            unit = canonical(self._options.time_unit or time.unit or "")
            clock = TimeColumn(time.name or "t", unit, self._options.rate_hz, self.notes)
        for block in self._table.read([self._roles[role].index for role in [*channels, "t"] if role in self._roles]):
            columns = [column if isinstance(column, pa.Array) else pa.array(column) for column in block]
            if any(column.null_count for column in columns):
                keep = np.any([np.asarray(column.is_valid()) for column in columns[: len(self.axes)]], axis=0)
                columns = [
                    column.filter(keep & np.asarray(columns[-1].is_valid()) if time else keep) for column in columns
                ]
            if time and pa.types.is_floating(columns[-1].type) and not np.isfinite(columns[-1]).all():
                columns = [column.filter(np.isfinite(columns[-1])) for column in columns]
            if len(columns[0]):
                rows = np.empty((len(channels), len(columns[0])), np.float32)
                with np.errstate(over="ignore"):
                    for row, column, factor in zip(rows, columns, [*self._factors, 1, 1], strict=False):
                        numbers = np.asarray(column.cast(pa.float64(), safe=False))
                        row[:] = numbers if factor == 1 else numbers * factor
                yield clock.to_ns(columns[-1]) if clock else np.empty(0), rows

    @contextmanager
    def _naming_the_file(self) -> Iterator[None]:
        try:
            yield
        except (InputError, OSError, EOFError, UnicodeError, csv.Error, pa.ArrowException) as error:
            raise InputError(f"{self.name}: {getattr(error, 'strerror', None) or error}") from error

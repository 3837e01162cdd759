"""A file, read as the frames that its sensor would have sent.

The file's format gives a `Table`. `Channels` picks the columns and converts their units. A `Timeline` turns the
timestamps, if there are any, into an even rate and a sample counter.
"""

import csv
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from os import PathLike
from pathlib import Path

import numpy as np
import pyarrow as pa

from judder.errors import InputError
from judder.messages.checks import MAX_RATE_HZ, MIN_RATE_HZ, check_rate
from judder.messages.frames import Frame, span_ns
from judder.recordings.channels import Channels
from judder.recordings.file_errors import named_error, text_of_path
from judder.recordings.formats import open_table
from judder.recordings.options import ReadOptions
from judder.recordings.timing.clock import Piece
from judder.recordings.timing.period import Stamping
from judder.recordings.timing.timeline import Timeline
from judder.recordings.timing.wander import EVEN_ADVICE

_SENSOR = "file"  # the sensor id of every frame
_SLOW_RATE_HZ = 90  # the advice is 100 Hz, and a sensor that is set to that may run a little slow
_NOTED_RATE_ERROR = 0.001  # of a stated rate; a smaller difference from the timestamps is not worth a note
_MOST_RATE_ERROR = 0.05  # a sensor's clock may be a few percent off; beyond that, the rate or the time unit is wrong
_ROWS_PER_RARE_LOSS = 1000  # single lost samples that are rarer than this cannot be told from jitter
_UNEVEN_MISSING_SHARE = 0.02  # of the sampled time; gaps that lose less are not worth a note
_UNEVEN_ROWS_PER_GAP = 64  # longer runs between gaps are taken for bursts, and not for uneven sampling


class Recording:
    """The frames of one file. Each iteration reads the file again from its start.

    Every error is an `InputError` that starts with the file's name.

    Known at once:
        name: The path as it was given, with escapes for any bytes of it that are not text.
        axes: The letters of the axes, in the order of the frames' samples.
        unit: "m/s2", or None if no unit is stated and the values are left as they are.
        device_id: That of the aircraft or the logger, if the file has one.

    Known from the first frame on:
        rate_hz: The sample rate. If it changes, this is in the end the rate of the most samples.
        origin_ns: The time of the first sample. It is Unix time if the file has dates, or a GPS fix.

    Known after the last frame:
        rows: The number of samples on each axis.
        gaps: The number of losses, pauses and jumps of the logger's clock.
        missing_s: The time that the gaps take.
        notes: Sentences for the user on what was inferred or left out. Each iteration may add them again.
    """

    def __init__(self, path: str | PathLike[str], options: ReadOptions | None = None) -> None:
        self.name = text_of_path(path)
        self._options = options or ReadOptions()
        with self._naming_the_file():
            if not Path(path).stat().st_size:
                raise InputError("the file is empty")
            self._table = open_table(Path(path), self._options)
            self._channels = Channels(self._table, self._options)

        self.axes = self._channels.axes
        self.unit = "m/s2" if self._channels.has_known_units else None
        self.device_id = self._table.device_id
        self.rate_hz = 0.0
        self.origin_ns = 0
        self.rows = 0
        self.gaps = 0
        self.missing_s = 0.0
        self.notes = self._table.notes  # the same list, since the table adds to it while it is read
        if self.unit is None:
            self.notes.append(
                "no unit of acceleration is stated, so values are used as they are and labelled m/s² (--unit, --scale)"
            )

    def __iter__(self) -> Iterator[Frame]:
        self.rows = 0
        with self._naming_the_file():
            pieces = self._timed_pieces() if self._channels.has_time else self._even_pieces()
            for piece in pieces:
                if not self.rows:
                    self.origin_ns = piece.start_ns
                    self.rate_hz = piece.rate_hz
                self.rows += piece.rows.shape[1]
                yield self._frame(piece)
            if not self.rows:
                raise InputError("there are no rows of samples")
            if self.rate_hz < _SLOW_RATE_HZ:
                self.notes.append(f"{self.rate_hz:.0f} Hz is too slow for vibration work: {self._table.advice}")

    def duration_ns(self) -> int:
        """Read the whole file, and return the time from its first sample to the end of its last, gaps included."""
        end_ns = max(frame.end_ns for frame in self)
        return end_ns - self.origin_ns

    def _frame(self, piece: Piece) -> Frame:
        axis_count = len(self.axes)
        return Frame(
            sensor=_SENSOR,
            start_ns=piece.start_ns,
            first_sample=piece.first_sample,
            rate_hz=piece.rate_hz,
            axes=self.axes,
            samples=piece.rows[:axis_count],
            conditions=dict(zip(self._channels.conditions, piece.rows[axis_count:], strict=True)),
        )

    @property
    def _stated_rate_hz(self) -> float | None:
        return self._options.rate_hz or self._channels.file_rate_hz

    def _even_pieces(self) -> Iterator[Piece]:
        """Yield the rows of a file with no time column, from time 0 at the stated rate."""
        if not self._stated_rate_hz:
            raise InputError("there is no time column; give the sample rate with --rate, or name one with --columns")
        rate_hz = check_rate(float(self._stated_rate_hz))
        file_hz = self._channels.file_rate_hz
        if file_hz and file_hz != rate_hz:
            self.notes.append(f"the file says {file_hz:g} Hz, and is read at {rate_hz:g} Hz as told")

        gaps = 0
        counter = 0
        for losses, rows in self._channels.counted_blocks():
            starts = [] if losses is None else np.flatnonzero(losses).tolist()
            for start, stop in pairwise(sorted({0, *starts, rows.shape[1]})):
                if losses is not None and losses[start] and self.rows:
                    gaps += 1
                    counter += int(losses[start])
                yield Piece(span_ns(counter, rate_hz), counter, rate_hz, rows[:, start:stop])
                counter += stop - start
        self.gaps = gaps
        self.missing_s = (counter - self.rows) / rate_hz

    def _timed_pieces(self) -> Iterator[Piece]:
        """Yield the rows of a file with a time column, at the rate that its timestamps give."""
        stamping = Stamping(self._stated_rate_hz, self._table.has_batches, self._table.has_sample_times)
        timeline = Timeline(stamping, axis_count=len(self.axes), notes=self.notes)
        checked_hz = None
        for piece in timeline.pieces(self._channels.timed_blocks()):
            if piece.rate_hz != checked_hz:
                self._check_range(piece.rate_hz)
                if checked_hz is None:
                    self._check_against_stated(piece.rate_hz)
                checked_hz = piece.rate_hz
            yield piece
        if self.rows:
            self._take_figures(timeline)

    def _check_range(self, timed_hz: float) -> None:
        if timed_hz < MIN_RATE_HZ:
            advice = self._table.advice
            raise InputError(f"the timestamps give {timed_hz:g} Hz, too slow; check --time-unit, or {advice}")
        if timed_hz > MAX_RATE_HZ:
            raise InputError(f"the timestamps give {timed_hz:g} Hz, too fast; check --time-unit, or {EVEN_ADVICE}")

    def _check_against_stated(self, timed_hz: float) -> None:
        stated_hz = self._stated_rate_hz
        if not stated_hz:
            return
        rate_error = abs(stated_hz / timed_hz - 1)
        conflict = f"the stated rate is {stated_hz:g} Hz, but the timestamps give {timed_hz:g} Hz"
        if rate_error > _MOST_RATE_ERROR and self._options.rate_hz:
            raise InputError(f"{conflict}; leave out --rate, or skip the time column as in --columns _,x,y,z")
        if rate_error > _MOST_RATE_ERROR and self._table.has_batches:
            raise InputError(f"{conflict}; a batch may hold several axes in one array, and needs an array for each")
        if rate_error > _NOTED_RATE_ERROR:
            self.notes.append(f"{conflict}, which is used")

    def _take_figures(self, timeline: Timeline) -> None:
        """Take the figures of a timeline that has seen the whole file."""
        ((self.rate_hz, _),) = timeline.rows_by_rate_hz.most_common(1)
        self.missing_s = timeline.missing_s
        self.gaps = timeline.gaps
        if timeline.single_losses < self.rows / _ROWS_PER_RARE_LOSS:
            self.gaps -= timeline.single_losses

        sampled_s = sum(rows / rate_hz for rate_hz, rows in timeline.rows_by_rate_hz.items())
        loses_much = timeline.missing_s > _UNEVEN_MISSING_SHARE * sampled_s
        has_short_runs = timeline.gaps * _UNEVEN_ROWS_PER_GAP > self.rows
        if loses_much and has_short_runs:
            missing_share = timeline.missing_s / (timeline.missing_s + sampled_s)
            self.notes.append(f"the sampling is uneven: {timeline.gaps} gaps lose {missing_share:.0%} of the time")

    @contextmanager
    def _naming_the_file(self) -> Iterator[None]:
        try:
            yield
        except (InputError, OSError, EOFError, UnicodeError, csv.Error, pa.ArrowException) as error:
            raise named_error(self.name, error) from error

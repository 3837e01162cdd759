"""What the two autopilots' logs have in common: several accelerometers at several rates, and slower conditions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from judder.arrays import Array
from judder.errors import InputError
from judder.messages.conditions import LOW_PASS
from judder.recordings.columns.names import AXES
from judder.recordings.table import ColumnBlock, Heading, Table, row_slices
from judder.recordings.timing.steps import spans_over
from judder.units import NS_PER_US

US_PER_S = 1e6  # both autopilots count time in microseconds since they started

_FEWEST_SAMPLES = 3  # fewer give no sample rate
_RATE_SPAN_SAMPLES = 128  # over which a rate is measured: several messages, and few enough to fit in a burst
_SHORTEST_SPAN_US = 1e-3  # keeps stamps that stand still from dividing by zero
_SAME_BAND_SHARE = 0.9  # of the widest band: streams above it are equally good, so the first IMU is preferred


class Series(NamedTuple):
    """One slow quantity over time."""

    times_us: Array  # (n,)
    values: Array  # (n,)

    def at(self, times_us: Array) -> Array:
        """Interpolate to `(m,)` times."""
        return np.asarray(np.interp(times_us, self.times_us, self.values))


class LowPass(NamedTuple):
    """A filter in the firmware."""

    cutoff_hz: float
    parameter: str  # that sets it, with any caveat


class Stream(NamedTuple):
    """One accelerometer, as one kind of message logs it."""

    name: str  # of the message, as the user's note gives it
    imu: int  # from 0
    times_us: Array  # (n,)
    samples: Array  # (3, n), in m/s²
    low_pass: LowPass | None = None  # that the samples have been through
    has_batches: bool = False  # the samples of a message share its time

    @property
    def rate_hz(self) -> float:
        """A rough sample rate, good enough to choose between streams. Pauses between bursts do not lower it."""
        span_samples = min(_RATE_SPAN_SAMPLES, len(self.times_us) - 1)
        span_us = float(np.median(spans_over(self.times_us, span_samples)))
        return US_PER_S * span_samples / max(span_us, _SHORTEST_SPAN_US)

    @property
    def top_hz(self) -> float:
        """The highest frequency that it shows truly."""
        return min(self.rate_hz / 2, self.low_pass.cutoff_hz) if self.low_pass else self.rate_hz / 2


@dataclass(frozen=True, kw_only=True)
class FlightLog:
    """All that is taken from one log."""

    streams: list[Stream]
    conditions: dict[str, Series]
    aircraft_id: str | None
    boot_unix_us: int | None  # when the autopilot started, if it ever had a GPS fix
    advice: str  # on the parameter that makes the autopilot log its accelerometer, fast and unfiltered

    def as_table(self, imu: int | None) -> Table:
        """Return the stream with the widest true band, of this IMU or of any, with the conditions at its times.

        Raises an `InputError` if there is no stream to choose from.
        """
        usable = [stream for stream in self.streams if len(stream.times_us) >= _FEWEST_SAMPLES]
        if not usable:
            raise InputError(f"the log has no accelerometer data; {self.advice}")
        imus = sorted({stream.imu for stream in usable})
        if imu is not None and imu not in imus:
            raise InputError(f"the log has no IMU {imu}, only {', '.join(map(str, imus))}")
        stream = _widest([stream for stream in usable if imu is None or stream.imu == imu])
        option_hint = " (--imu)" if len(imus) > 1 else ""
        notes = [f"IMU {stream.imu}{option_hint} is read, as {stream.name} has it"]

        conditions = {name: series for name, series in self.conditions.items() if len(series.times_us)}
        if stream.low_pass and stream.low_pass.cutoff_hz < stream.rate_hz / 2:
            cutoff_hz, parameter = stream.low_pass
            conditions[LOW_PASS] = Series(np.zeros(1), np.array([cutoff_hz]))
            notes.append(
                f"{stream.name} has been through a low-pass filter at {cutoff_hz:g} Hz ({parameter}), so the band ends "
                f"there and faster vibration reads far too low; {self.advice}"
            )
        return self._table(stream, conditions, notes)

    def _table(self, stream: Stream, conditions: dict[str, Series], notes: list[str]) -> Table:
        headings = [Heading("time", unit="ns"), *map(Heading, AXES), *map(Heading, conditions)]
        series = list(conditions.values())
        boot_unix_ns = (self.boot_unix_us or 0) * NS_PER_US

        def column(index: int, rows: slice) -> Array:
            times_us = stream.times_us[rows]
            if index == 0:
                return np.asarray(np.rint(times_us * float(NS_PER_US)).astype(np.int64) + boot_unix_ns)
            if index <= len(AXES):
                return np.asarray(stream.samples[index - 1, rows])
            return series[index - 1 - len(AXES)].at(times_us)

        def read(indices: Sequence[int]) -> Iterator[ColumnBlock]:
            for rows in row_slices(len(stream.times_us)):
                yield [column(index, rows) for index in indices]

        return Table(
            headings,
            read,
            unit="m/s2",
            has_batches=stream.has_batches,
            has_sample_times=True,
            device_id=self.aircraft_id,
            notes=notes,
            advice=self.advice,
        )


def _widest(streams: list[Stream]) -> Stream:
    highest_hz = max(stream.top_hz for stream in streams)
    about_as_wide = [stream for stream in streams if stream.top_hz > _SAME_BAND_SHARE * highest_hz]
    return min(about_as_wide, key=lambda stream: (stream.imu, -stream.rate_hz))

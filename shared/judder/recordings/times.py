"""Time columns, whatever their kind, as nanoseconds."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from judder.arrays import Array
from judder.errors import InputError
from judder.recordings.file_errors import quoted
from judder.recordings.units import TIME_UNITS_NS
from judder.units import HOUR_NS, MINUTE_S, NS_PER_MS, NS_PER_S

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?P<zone>Z|[+-]\d\d(?::?\d\d)?)?")
_TIME_OF_DAY = r"(?:(?P<hours>\d+):)?(?P<minutes>\d+):(?P<seconds>\d\d+(?:[.,]\d+)?)"
_MINUTES_PER_HOUR = 60  # by definition
_HALF_DAY_NS = 12 * HOUR_NS  # a time of day wraps by this on a 12-hour clock, and by twice this on a 24-hour one
_LEAST_WRAP_NS = HOUR_NS  # a smaller step backwards is jitter, or a clock that was set back
_LARGEST_TIME_NS = 2.0**62  # a corrupt stamp is clipped to this, so that it fits in 64 bits

# Inferring a unit that is not stated.
_INFERRED_UNITS = ("s", "ms", "us", "ns")
_STEP_SPAN_ROWS = 64  # over which the step is measured, so that coarse stamps and batches even out
_MOST_RATE_RATIO = 10  # between the stated rate and a unit's; units lie a factor of 1000 apart, so only one can fit
_EARLIEST_UNIX_NS = 0.95e18  # the year 2000
_LATEST_UNIX_NS = 4.1e18  # about the year 2100
_LONGEST_UNIX_STEP_NS = 200 * NS_PER_MS  # twice the period of the slowest rate that judder takes
_LONGEST_STEP_IN_SECONDS = 0.1  # that period itself; in any smaller unit, such a step would mean over 10 kHz


class TimeColumn:
    """Converts one time column, block after block. What it has to infer, it infers from the first block."""

    def __init__(self, name: str, *, unit: str | None, rate_hz: float | None, notes: list[str]) -> None:
        """`unit` and `rate_hz` are what the file or the user states, if anything. `notes` gets an inferred unit."""
        self._name = name
        self._unit = unit if unit in TIME_UNITS_NS else None
        self._rate_hz = rate_hz
        self._notes = notes
        self._last_time_of_day_ns: int | None = None  # of the block before, unwrapped

    def to_ns(self, values: pa.Array) -> Array:
        """Map the next `(n,)` times, none of them null, to int64. They may be Arrow's own times, text or numbers.

        Raises an `InputError` for text that is no time, and for numbers whose unit cannot be inferred.
        """
        kind = values.type
        if pa.types.is_timestamp(kind) or pa.types.is_duration(kind) or pa.types.is_time64(kind):
            counts = np.asarray(values.cast(pa.int64()))
            return np.asarray(counts * TIME_UNITS_NS[kind.unit])
        if pa.types.is_string(kind) or pa.types.is_large_string(kind):
            return self._from_text(values)
        return self._from_numbers(np.asarray(values))

    def _from_numbers(self, numbers: Array) -> Array:
        if self._unit is None:
            self._unit = self._infer_unit(numbers)
            self._notes.append(
                f"the time column {self._name!r} states no unit and is read as {self._unit} (--time-unit)"
            )
        unit_ns = TIME_UNITS_NS[self._unit]
        if numbers.dtype.kind in "iu":  # as floats, Unix nanoseconds would lose digits
            return numbers.astype(np.int64) * unit_ns
        times_ns = np.rint(numbers.astype(np.float64) * unit_ns)
        return np.asarray(np.clip(times_ns, -_LARGEST_TIME_NS, _LARGEST_TIME_NS).astype(np.int64))

    def _infer_unit(self, numbers: Array) -> str:
        """Return the largest unit in which the steps fit the stated rate, or the numbers are Unix time or seconds."""
        step = _typical_step(numbers)
        median = float(np.median(numbers))
        for unit in _INFERRED_UNITS:
            step_ns = step * TIME_UNITS_NS[unit]
            is_in_unix_range = _EARLIEST_UNIX_NS < median * TIME_UNITS_NS[unit] < _LATEST_UNIX_NS
            # A count of microseconds since boot can lie in the range of Unix seconds, but its steps are then too long.
            is_unix_time = is_in_unix_range and step_ns < _LONGEST_UNIX_STEP_NS
            is_seconds = unit == "s" and 0 < step < _LONGEST_STEP_IN_SECONDS
            if self._fits_stated_rate(step_ns) or is_unix_time or is_seconds:
                return unit
        raise InputError(f"the time column {self._name!r} steps by {step:g} and states no unit; give --time-unit")

    def _fits_stated_rate(self, step_ns: float) -> bool:
        if not self._rate_hz:
            return False
        step_periods = step_ns * self._rate_hz / NS_PER_S
        return 1 / _MOST_RATE_RATIO < step_periods < _MOST_RATE_RATIO

    def _from_text(self, values: pa.Array) -> Array:
        """Read ISO 8601 in full. Of any other date only the time of day is read, so that 01/02 need not be guessed."""
        text = pc.replace_substring(pc.utf8_trim_whitespace(values), ",", ".")
        iso_date = _ISO_DATE.fullmatch(text[0].as_py())
        if not iso_date:
            return self._unwrapped(self._times_of_day_ns(text))
        zone = "UTC" if iso_date["zone"] else None
        try:
            return np.asarray(text.cast(pa.timestamp("ns", zone)).cast(pa.int64()))
        except pa.ArrowInvalid as error:
            raise InputError(f"the time column {self._name!r} mixes formats: {error}") from error

    def _times_of_day_ns(self, text: pa.Array) -> Array:
        matches = pc.extract_regex(text, _TIME_OF_DAY)
        if matches.null_count:
            first_bad = text.filter(matches.is_null())[0].as_py()
            raise InputError(f"the time column {self._name!r} holds {quoted(first_bad)}, which is not a time")
        hours, minutes, seconds = map(_numbers_or_zero, matches.flatten())
        total_s = (hours * _MINUTES_PER_HOUR + minutes) * MINUTE_S + seconds
        return np.asarray(np.rint(total_s * NS_PER_S).astype(np.int64))

    def _unwrapped(self, times_ns: Array) -> Array:
        """Make times of day count on where they wrap: at midnight, and on a 12-hour clock at noon too."""
        previous_ns = times_ns[0] if self._last_time_of_day_ns is None else self._last_time_of_day_ns
        steps_ns = np.diff(times_ns, prepend=previous_ns)
        half_days_back = -(steps_ns // _HALF_DAY_NS)  # rounded up
        wrapped_half_days = np.where(steps_ns < -_LEAST_WRAP_NS, half_days_back, 0)
        unwrapped_ns: Array = times_ns + np.cumsum(wrapped_half_days) * _HALF_DAY_NS
        self._last_time_of_day_ns = int(unwrapped_ns[-1])
        return unwrapped_ns


def _typical_step(numbers: Array) -> float:
    """Return the median step of `(n,)` numbers, or 0 if there is only one."""
    if len(numbers) < 2:
        return 0.0
    span_rows = min(_STEP_SPAN_ROWS, len(numbers) // 2)
    spans = numbers[span_rows:].astype(float) - numbers[:-span_rows]
    return float(np.median(spans)) / span_rows


def _numbers_or_zero(digits: pa.Array) -> Array:
    """Read text as floats. An empty text, such as the hours of 59:30, is 0."""
    return np.asarray(pc.utf8_lpad(digits, 1, "0").cast(pa.float64()))

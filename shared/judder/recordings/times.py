"""Time columns, whatever their kind, as nanoseconds."""

import math

import numpy as np
import pyarrow as pa

from judder.arrays import Array
from judder.errors import InputError
from judder.messages.checks import MIN_RATE_HZ
from judder.recordings.columns.names import Column
from judder.recordings.text_times import TextTimes
from judder.recordings.units import TIME_UNITS_NS, canonical_unit
from judder.units import DAY_S, NS_PER_MS, NS_PER_S

_LARGEST_TIME_NS = 2.0**62  # a corrupt stamp is clipped to this, so that it fits in 64 bits

# Inferring a unit that is not stated.
_INFERRED_UNITS = ("s", "ms", "us", "ns")
_STEP_SPAN_ROWS = 64  # over which the step is measured, so that coarse stamps and batches even out
_MOST_RATE_RATIO = 10  # between the stated rate and a unit's; units lie a factor of 1000 apart, so only one can fit
_CLOSE_RATE_RATIO = 1.1  # a unit that fits this well counts for more than numbers that look like Unix time
_EARLIEST_UNIX_NS = 0.95e18  # the year 2000
_LATEST_UNIX_NS = 4.1e18  # about the year 2100
_LONGEST_UNIX_STEP_NS = 200 * NS_PER_MS  # twice the period of the slowest rate that judder takes
_LONGEST_STEP_IN_SECONDS = 1 / 45  # a longer one may as well be in ms: 25 Hz is no likelier than 25 kHz
_ANALYSER_RATES_KHZ = (48, 51.2, 65.536, 96, 102.4)  # faster ones that are as common in kHz as in Hz
_EARLIEST_DAY = 36_526  # the year 2000, as a spreadsheet counts
_SAME_RATE_SHARE = 0.002  # allows for stamps that are printed with few digits


class TimeColumn:
    """Converts one time column, block after block. What it has to infer, it infers from the first block."""

    def __init__(self, column: Column, *, unit: str | None, rate_hz: float | None, notes: list[str]) -> None:
        """`unit` and `rate_hz` are what the user or the format states, if anything. `notes` gets what is inferred."""
        self._name = column.label or "t"
        stated_units = (canonical_unit(text) for text in (unit or column.unit or "", *column.words))
        self._unit = next((unit for unit in stated_units if unit in TIME_UNITS_NS), None)
        self._rate_hz = rate_hz
        self._notes = notes
        self._text_times: TextTimes | None = None
        self._first_day: float | None = None  # if the numbers count days

    def to_ns(self, values: pa.Array) -> Array:
        """Map the next `(n,)` times, none of them null, to int64. They may be Arrow's own times, text or numbers.

        Raises an `InputError` for text that is no time, and for numbers whose unit cannot be inferred.
        """
        kind = values.type
        if pa.types.is_timestamp(kind) or pa.types.is_duration(kind) or pa.types.is_time64(kind):
            counts = np.asarray(values.cast(pa.int64()))
            return np.asarray(counts * TIME_UNITS_NS[kind.unit])
        if pa.types.is_string(kind) or pa.types.is_large_string(kind):
            self._text_times = self._text_times or TextTimes(self._name, values, self._notes)
            return self._text_times.to_ns(values)
        return self._from_numbers(np.asarray(values))

    def _from_numbers(self, numbers: Array) -> Array:
        if self._unit is None and self._first_day is None and _are_days(numbers):
            self._first_day = float(np.floor(np.median(numbers)))
            self._notes.append(f"the time column {self._name!r} is read as a spreadsheet's count of days")
        if self._first_day is not None:
            return _whole_ns(numbers - self._first_day, DAY_S * NS_PER_S)
        if self._unit is None:
            self._unit = self._infer_unit(numbers)
            self._notes.append(
                f"the time column {self._name!r} states no unit and is read as {self._unit} (--time-unit)"
            )
        unit_ns = TIME_UNITS_NS[self._unit]
        if numbers.dtype.kind in "iu":  # as floats, Unix nanoseconds would lose digits
            return numbers.astype(np.int64) * unit_ns
        return _whole_ns(numbers, unit_ns)

    def _infer_unit(self, numbers: Array) -> str:
        """Return the unit in which the steps fit the stated rate, or in which the numbers are Unix time or seconds."""
        step = _typical_step(numbers)
        median = float(np.median(numbers))
        if unit := self._unit_for_stated_rate(step, within_ratio=_CLOSE_RATE_RATIO):
            return unit
        for unit in _INFERRED_UNITS:
            is_in_unix_range = _EARLIEST_UNIX_NS < median * TIME_UNITS_NS[unit] < _LATEST_UNIX_NS
            # A count of microseconds since boot can lie in the range of Unix seconds, but its steps are then too long.
            is_step_plausible = step * TIME_UNITS_NS[unit] < _LONGEST_UNIX_STEP_NS or _is_mostly_still(numbers)
            if is_in_unix_range and is_step_plausible:
                return unit
        if unit := self._unit_for_stated_rate(step, within_ratio=_MOST_RATE_RATIO):
            return unit
        if _are_surely_seconds(step):
            return "s"
        readings = f", so the rate may be {1 / step:.4g} Hz or {1 / step:.4g} kHz" if 0 < step < 1 else ""
        raise InputError(
            f"the time column {self._name!r} steps by {step:g} and states no unit{readings}; give --time-unit"
        )

    def _unit_for_stated_rate(self, step: float, *, within_ratio: float) -> str | None:
        for unit in _INFERRED_UNITS:
            step_periods = step * TIME_UNITS_NS[unit] * (self._rate_hz or 0) / NS_PER_S
            if 1 / within_ratio < step_periods < within_ratio:
                return unit
        return None


def _whole_ns(numbers: Array, unit_ns: float) -> Array:
    times_ns = np.multiply(numbers, unit_ns, dtype=np.float64)
    np.rint(times_ns, out=times_ns)
    np.clip(times_ns, -_LARGEST_TIME_NS, _LARGEST_TIME_NS, out=times_ns)
    return np.asarray(times_ns.astype(np.int64))


def _are_days(numbers: Array) -> bool:
    """Say whether numbers are large, and step too finely for any other unit."""
    return bool(np.median(numbers) > _EARLIEST_DAY and 0 < _typical_step(numbers) < 1 / (MIN_RATE_HZ * DAY_S))


def _are_surely_seconds(step: float) -> bool:
    if not 0 < step < _LONGEST_STEP_IN_SECONDS:
        return False
    return not any(math.isclose(1 / step, rate_khz, rel_tol=_SAME_RATE_SHARE) for rate_khz in _ANALYSER_RATES_KHZ)


def _is_mostly_still(numbers: Array) -> bool:
    """Say whether many rows share each stamp, so that the steps say nothing of the rate."""
    return bool(np.count_nonzero(np.diff(numbers)) < len(numbers) / _STEP_SPAN_ROWS)


def _typical_step(numbers: Array) -> float:
    """Return the usual size of a step of `(n,)` numbers, forward or back, or 0 if they do not move."""
    if len(numbers) < 2:
        return 0.0
    moves = max(1, int(np.count_nonzero(np.diff(numbers))))
    span_rows = min(_STEP_SPAN_ROWS * len(numbers) // moves, len(numbers) // 2)
    spans = numbers[span_rows:].astype(float) - numbers[:-span_rows]
    return abs(float(np.median(spans))) / span_rows

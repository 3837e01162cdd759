"""Time columns, whatever their kind, as nanoseconds."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from judder.arrays import Array
from judder.errors import InputError
from judder.recordings.units import TIME_UNITS

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(Z|[+-]\d\d(?::?\d\d)?)?")
_CLOCK = r"(?:(?P<h>\d+):)?(?P<m>\d+):(?P<s>\d\d+(?:[.,]\d+)?)"
_HALF_DAY_NS = 12 * 3600 * 10**9


class TimeColumn:
    """Converts block after block. What it has to infer, it infers from the first, and says in `notes`."""

    def __init__(self, name: str, unit: str | None, rate_hz: float | None, notes: list[str]) -> None:
        self._name, self._rate_hz, self._notes = name, rate_hz, notes
        self._unit = unit if unit in TIME_UNITS else None
        self._last_ns: int | None = None

    def to_ns(self, values: Any) -> Array:
        if pa.types.is_timestamp(values.type) or pa.types.is_duration(values.type) or pa.types.is_time64(values.type):
            return np.asarray(np.asarray(values.cast(pa.int64())) * TIME_UNITS[values.type.unit])
        if pa.types.is_string(values.type) or pa.types.is_large_string(values.type):
            return self._from_text(pc.replace_substring(pc.utf8_trim_whitespace(values), ",", "."))
        numbers = np.asarray(values)
        self._unit = self._unit or self._infer_unit(numbers)
        if numbers.dtype.kind in "iu":
            return numbers.astype(np.int64) * TIME_UNITS[self._unit]
        nanoseconds = np.rint(numbers.astype(np.float64) * TIME_UNITS[self._unit])
        return np.asarray(np.clip(nanoseconds, -(2.0**62), 2.0**62).astype(np.int64))

    def _infer_unit(self, numbers: Array) -> str:
        lag = max(1, min(64, len(numbers) // 2))
        step = float(np.median(numbers[lag:].astype(float) - numbers[:-lag])) / lag if len(numbers) > 1 else 0
        for unit in "s", "ms", "us", "ns":
            is_unix = 0.95e18 < float(np.median(numbers)) * TIME_UNITS[unit] < 4.1e18
            fits_rate = self._rate_hz and 0.1 < step * TIME_UNITS[unit] * self._rate_hz / 1e9 < 10
            # A count of microseconds since boot can pass for Unix seconds, but not with steps this small.
            if fits_rate or (is_unix and step * TIME_UNITS[unit] < 2e8) or (unit == "s" and 0 < step < 0.1):
                self._notes.append(f"the time column {self._name!r} states no unit and is read as {unit} (--time-unit)")
                return unit
        raise InputError(f"the time column {self._name!r} steps by {step:g} and states no unit; give --time-unit")

    def _from_text(self, text: Any) -> Array:
        try:
            if iso := _ISO_DATE.fullmatch(text[0].as_py()):
                return np.asarray(text.cast(pa.timestamp("ns", "UTC" if iso[1] else None)).cast(pa.int64()))
        except pa.ArrowInvalid as error:
            raise InputError(f"the time column {self._name!r} mixes formats: {error}") from error
        parts = pc.extract_regex(text, _CLOCK)
        if parts.null_count:
            bad = text.filter(parts.is_null())[0].as_py()
            raise InputError(f"the time column {self._name!r} holds {bad[:40]!r}, which is not a time")
        hours, minutes, seconds = (
            np.asarray(pc.utf8_lpad(part, 1, "0").cast(pa.float64())) for part in parts.flatten()
        )
        times = np.rint(((hours * 60 + minutes) * 60 + seconds) * 1e9).astype(np.int64)
        # Only the time of day is read, so that 01/02 need not be guessed at. It wraps at midnight, or at noon too.
        steps = np.diff(times, prepend=times[0] if self._last_ns is None else self._last_ns)
        times += np.cumsum(np.where(steps < -_HALF_DAY_NS // 12, -(steps // _HALF_DAY_NS), 0)) * _HALF_DAY_NS
        self._last_ns = int(times[-1])
        return np.asarray(times)

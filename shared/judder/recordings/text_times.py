"""Times that are written as text, as nanoseconds."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from judder.arrays import Array
from judder.errors import InputError
from judder.recordings.file_errors import quoted
from judder.units import HOUR_NS, MINUTE_S, NS_PER_S

# The patterns are Arrow's, which has no lookaround.
_ISO_DATE = r"^\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d{1,9})?"
_ZONE = r"(Z|[+-]\d\d(:?\d\d)?)$"
_TIME_OF_DAY = r"(?:^|[^\d:.])(?:(?P<hours>\d{1,3}):)?(?P<minutes>\d+):(?P<seconds>\d+(?:\.\d+)?)(?:$|[ A-Za-z+\-\]])"
_COLON_BEFORE_FRACTION = r"((?:^|[ T])\d\d?:\d\d?:\d\d?):(\d+)"  # as in 10:59:53:250
_COLON_BEFORE_MILLISECONDS = r"^(\d+:\d\d):(\d{3})$"  # as in 59:53:250
_FRACTION = r":\d+\.(?P<digits>\d+)"
_LONE_DIGIT_AFTER_COLON = r":(\d)($|\D)"
_LONE_DIGIT_OF_HOURS = r"([ T])(\d:)"

_FRACTION_DIGITS = (3, 6, 9)  # of milliseconds, microseconds and nanoseconds
_EXAMINED_ROWS = 1 << 14  # that show how a column is written; they span a second at all but the highest rates
_MOST_BAD_SHARE = 0.05  # of a block's cells may be garbled, as of a text table's lines
_MINUTES_PER_HOUR = 60  # by definition
_HALF_DAY_NS = 12 * HOUR_NS  # a time of day wraps by this on a 12-hour clock, and by twice this on a 24-hour one
_LEAST_WRAP_NS = HOUR_NS  # a smaller step is jitter, a pause, or a clock that was set back


class TextTimes:
    """Converts one column, block after block. How it is written is inferred from the first block.

    ISO 8601 is read in full. Of any other date only the time of day is read, so that 01/02 need not be guessed.
    """

    def __init__(self, name: str, first_block: pa.Array, notes: list[str]) -> None:
        self._name = name
        self._last_time_of_day_ns: int | None = None  # of the block before, unwrapped
        first = _tidied(first_block[:_EXAMINED_ROWS])
        self._has_colon_fractions = _is_common(first, f"{_COLON_BEFORE_FRACTION}|{_COLON_BEFORE_MILLISECONDS}")
        first = self._with_decimal_points(first)
        self._is_iso = _is_common(_with_two_digits(first), f"{_ISO_DATE}($|{_ZONE})")
        self._has_zone = self._is_iso and _is_common(first, rf":\d+(\.\d+)?{_ZONE}")

        self._fraction_digits = _unpadded_fraction_digits(first)
        if self._fraction_digits:
            example = "5".rjust(self._fraction_digits, "0")
            notes.append(f"the times in {name!r} leave out the zeros after the seconds, so .5 is read as .{example}")
        times_ns = _times_of_day_ns(_padded(first, self._fraction_digits))
        self._runs_backwards = _steps_back(times_ns) > _steps_back(-times_ns)

    def to_ns(self, values: pa.Array) -> Array:
        """Map the next `(n,)` texts, none of them null, to int64. A garbled one gets the time of the row before.

        Raises an `InputError` if more than a few are no times.
        """
        text = _padded(self._with_decimal_points(_tidied(values)), self._fraction_digits)
        if not self._is_iso:
            times_ns = pa.array(_times_of_day_ns(text), from_pandas=True)
            return self._unwrapped(np.rint(self._filled(times_ns, values)).astype(np.int64))
        kind = pa.timestamp("ns", "UTC" if self._has_zone else None)
        try:
            return np.asarray(text.cast(kind).cast(pa.int64()))
        except pa.ArrowInvalid:
            text = _with_two_digits(text)
        is_sound = pc.match_substring_regex(text, _ISO_DATE + (_ZONE if self._has_zone else "$"))
        try:
            return self._filled(pc.if_else(is_sound, text, None).cast(kind).cast(pa.int64()), values)
        except pa.ArrowInvalid as error:
            raise InputError(f"the time column {self._name!r} holds a date that does not exist: {error}") from error

    def _with_decimal_points(self, text: pa.Array) -> pa.Array:
        if self._has_colon_fractions:
            text = pc.replace_substring_regex(text, _COLON_BEFORE_FRACTION, r"\1.\2")
            text = pc.replace_substring_regex(text, _COLON_BEFORE_MILLISECONDS, r"\1.\2")
        return text

    def _filled(self, times_ns: pa.Array, values: pa.Array) -> Array:
        if times_ns.null_count > _MOST_BAD_SHARE * len(times_ns):
            first_bad = values.filter(times_ns.is_null())[0].as_py()
            raise InputError(
                f"the time column {self._name!r} holds {quoted(first_bad)}, which is not a time like the rest"
            )
        return np.asarray(pc.fill_null_backward(pc.fill_null_forward(times_ns)))

    def _unwrapped(self, times_ns: Array) -> Array:
        """Make times of day count on where they wrap: at midnight, and on a 12-hour clock at noon too."""
        direction = -1 if self._runs_backwards else 1
        previous_ns = times_ns[0] if self._last_time_of_day_ns is None else self._last_time_of_day_ns
        steps_ns = direction * np.diff(times_ns, prepend=previous_ns)
        half_days_back = -(steps_ns // _HALF_DAY_NS)  # rounded up
        wrapped_half_days = np.where(steps_ns < -_LEAST_WRAP_NS, half_days_back, 0)
        unwrapped_ns: Array = times_ns + direction * np.cumsum(wrapped_half_days) * _HALF_DAY_NS
        self._last_time_of_day_ns = int(unwrapped_ns[-1])
        return unwrapped_ns


def _tidied(values: pa.Array) -> pa.Array:
    return pc.replace_substring(pc.utf8_trim_whitespace(values), ",", ".")


def _is_common(text: pa.Array, pattern: str) -> bool:
    return bool(pc.match_substring_regex(text, pattern).true_count > len(text) / 2)


def _with_two_digits(text: pa.Array) -> pa.Array:
    """Write 9:5:3 as 09:05:03."""
    for _ in ("minutes", "seconds"):  # their matches overlap, so one pass finds only the first
        text = pc.replace_substring_regex(text, _LONE_DIGIT_AFTER_COLON, r":0\1\2")
    return pc.replace_substring_regex(text, _LONE_DIGIT_OF_HOURS, r"\10\2")


def _unpadded_fraction_digits(text: pa.Array) -> int:
    """Return how many digits the fractions should have if they lack leading zeros, or 0 if they are true decimals.

    A logger that prints its milliseconds as a number writes .5, .10 and .100. One that drops trailing zeros writes
    .005, .01 and .1. Under the wrong reading, time keeps stepping back.
    """
    lengths = pc.utf8_length(pc.struct_field(pc.extract_regex(text, _FRACTION), "digits"))
    shortest, longest = pc.min_max(lengths).as_py().values()
    if shortest == longest:
        return 0
    digits = next((digits for digits in _FRACTION_DIGITS if digits >= longest), 0)
    as_written_ns = _times_of_day_ns(text)
    padded_ns = _times_of_day_ns(_padded(text, digits))
    return digits if _disorder(padded_ns) < _disorder(as_written_ns) else 0


def _disorder(times_ns: Array) -> int:
    return min(_steps_back(times_ns), _steps_back(-times_ns))


def _steps_back(times_ns: Array) -> int:
    return int(np.count_nonzero(np.diff(times_ns) < 0))


def _padded(text: pa.Array, digits: int) -> pa.Array:
    """Give each fraction of a second leading zeros, up to this many digits."""
    for length in range(1, digits):
        zeros = "0" * (digits - length)
        text = pc.replace_substring_regex(text, rf"(:\d+)\.(\d{{{length}}})($|\D)", rf"\1.{zeros}\2\3")
    return text


def _times_of_day_ns(text: pa.Array) -> Array:
    """Map `(n,)` texts to floats, with NaN for one that holds no time."""
    hours, minutes, seconds = map(_numbers_or_zero, pc.extract_regex(text, _TIME_OF_DAY).flatten())
    return np.asarray(((hours * _MINUTES_PER_HOUR + minutes) * MINUTE_S + seconds) * NS_PER_S)


def _numbers_or_zero(digits: pa.Array) -> Array:
    """Read text as floats. An empty text, such as the hours of 59:30, is 0."""
    return np.asarray(pc.utf8_lpad(digits, 1, "0").cast(pa.float64()))

"""The limits on names, times and rates that hold in every message and every file."""

import re

from judder.errors import InputError
from judder.units import NS_PER_S

MIN_RATE_HZ = 10.0  # slower data shows motion, not vibration
MAX_RATE_HZ = 500_000.0  # above any accelerometer's; a higher rate comes from a wrong unit of time
_EARLIEST_NS = 946_684_800 * NS_PER_S  # the year 2000: an earlier time is in another unit, or counts from boot
_LATEST_NS = 4_102_444_800 * NS_PER_S  # the year 2100
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")  # safe in a file name, a label and a URL


def check_name(name: str, what: str = "sensor id") -> str:
    """Return the name if it is allowed, or raise an `InputError` that calls it `what`."""
    if not _NAME.fullmatch(name):
        raise InputError(f"bad {what} {name[:80]!r}: use 1 to 64 of A-Z a-z 0-9 . _ -, starting with a letter or digit")
    return name


def is_unix_time(time_ns: int) -> bool:
    """Say whether a time can be Unix nanoseconds."""
    return _EARLIEST_NS <= time_ns < _LATEST_NS


def check_start(start_ns: int) -> int:
    """Return the time if it can be Unix nanoseconds, or raise an `InputError`."""
    if not is_unix_time(start_ns):
        raise InputError(
            f"timestamp start_ns={start_ns} is not Unix time in nanoseconds between the years 2000 and 2100"
        )
    return start_ns


def check_rate(rate_hz: float) -> float:
    """Return the sample rate if it is within the limits, or raise an `InputError`."""
    if not MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ:
        raise InputError(f"a sample rate of {rate_hz:g} Hz is outside {MIN_RATE_HZ:g} to {MAX_RATE_HZ:g} Hz")
    return rate_hz

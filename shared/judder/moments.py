"""Points in time, as users type and read them."""

import re
import time
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from judder.errors import InputError

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_UNITS_S = {"s": 1, "m": 60, "h": 3600, "d": 86400}


class Span(NamedTuple):
    """From `start_ns` up to `end_ns`, in Unix time."""

    start_ns: int
    end_ns: int

    def overlaps(self, other: "Span") -> bool:
        return self.start_ns < other.end_ns and other.start_ns < self.end_ns

    def widened(self, seconds: float) -> "Span":
        return Span(self.start_ns - round(seconds * 1e9), self.end_ns + round(seconds * 1e9))


ALL_TIME = Span(0, 2**62)


def parse_moment(text: str) -> int:
    """Return Unix nanoseconds for ISO 8601 (UTC unless it says otherwise), Unix seconds, `now`, or an age like `7d`."""
    if age := re.fullmatch(r"now|-?(\d+(?:\.\d+)?)([smhd])", text):
        return time.time_ns() - (round(float(age[1]) * _UNITS_S[age[2]] * 1e9) if age[1] else 0)
    if re.fullmatch(r"\d{9,10}(\.\d+)?", text):
        return round(float(text) * 1e6) * 1000
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise InputError(
            f"{text!r} is not a time; write 2027-01-31T08:00:00Z, Unix seconds, or an age like 7d"
        ) from None
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1) * 1000


def format_moment(unix_ns: int) -> str:
    return f"{_EPOCH + timedelta(microseconds=unix_ns // 1000):%Y-%m-%dT%H:%M:%SZ}"

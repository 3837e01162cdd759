"""Points in time, as users type and read them, and spans between them."""

import re
import time
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from judder.errors import InputError
from judder.units import DAY_S, HOUR_S, MINUTE_S, NS_PER_S, NS_PER_US

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)  # of Unix time
_AGE_UNITS_S = {"s": 1, "m": MINUTE_S, "h": HOUR_S, "d": DAY_S}  # the letters that may end an age
_AGE = re.compile(r"-?(?P<count>\d+(?:\.\d+)?)(?P<unit>[smhd])")  # 7d and -7d both mean a week ago
_UNIX_SECONDS = re.compile(r"\d{9,10}(\.\d+)?")  # eight digits would be a date, as in 20270131


class Span(NamedTuple):
    """From `start_ns` up to but not including `end_ns`, in Unix time."""

    start_ns: int
    end_ns: int

    def overlaps(self, other: "Span") -> bool:
        """Say whether the two share some time. Spans that only touch do not."""
        return self.start_ns < other.end_ns and other.start_ns < self.end_ns

    def widened(self, seconds: float) -> "Span":
        """Return the span that starts this much earlier and ends this much later."""
        margin_ns = round(seconds * NS_PER_S)
        return Span(self.start_ns - margin_ns, self.end_ns + margin_ns)


ALL_TIME = Span(0, 2**62)  # until the year 2116, which leaves room in 64 bits to add to it


def parse_moment(text: str) -> int:
    """Return the Unix nanoseconds that a user means, or raise an `InputError`.

    The text is `now`, an age such as `7d`, Unix seconds, or ISO 8601, which is in UTC unless it names a zone.
    """
    if text == "now":
        return time.time_ns()
    if age := _AGE.fullmatch(text):
        age_s = float(age["count"]) * _AGE_UNITS_S[age["unit"]]
        return time.time_ns() - round(age_s * NS_PER_S)
    if _UNIX_SECONDS.fullmatch(text):
        unix_us = round(float(text) * (NS_PER_S // NS_PER_US))  # a float holds Unix time to about a microsecond
        return unix_us * NS_PER_US
    return _parse_iso_ns(text)


def _parse_iso_ns(text: str) -> int:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        advice = "write 2027-01-31T08:00:00Z, Unix seconds, or an age like 7d"
        raise InputError(f"{text!r} is not a time; {advice}") from None
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=UTC)
    unix_us = (moment - _EPOCH) // timedelta(microseconds=1)
    return unix_us * NS_PER_US


def format_moment(unix_ns: int) -> str:
    """Return the time in UTC, cut to whole seconds, as in 2027-01-31T08:00:00Z."""
    moment = _EPOCH + timedelta(microseconds=unix_ns // NS_PER_US)
    return f"{moment:%Y-%m-%dT%H:%M:%SZ}"

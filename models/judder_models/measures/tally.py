"""How long something must last to count, and when it is said to have begun."""

import msgspec

from judder.messages.features import Window

_FULL_WINDOW_S = 0.9  # the shortest that a window of about 1.28 s comes out as

URGENT_SCORE = 2.0  # a steady window with this much counts twice


class Tally(msgspec.Struct):
    """Windows that show something, less those that do not. It never falls below zero."""

    windows: float = 0.0
    since_ns: int = 0  # when it last left zero

    def add(self, windows: float, onset_ns: int) -> None:
        if not self.windows:
            self.since_ns = onset_ns
        self.windows += windows

    def remove(self, windows: float) -> None:
        self.windows = max(0.0, self.windows - windows)


class Starts(msgspec.Struct):
    """An episode is known by its start, in milliseconds. A clock that restarts could give two the same one."""

    latest_ns: int = 0
    steps_back: int = 0

    def unused(self, start_ns: int) -> int:
        if start_ns > self.latest_ns:
            self.latest_ns = start_ns
            return start_ns
        self.steps_back += 1
        return start_ns + self.steps_back * 10**6


def weight_of(window: Window) -> float:
    """Return how many windows this one counts as. A fast sensor's short windows count by the time that they add."""
    return min(1.0, window.duration_s / _FULL_WINDOW_S) if window.follows else 1.0

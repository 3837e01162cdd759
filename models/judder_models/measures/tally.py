"""How long something must last to count, and when it is said to have begun."""

import msgspec

from judder.messages.features import Window
from judder.units import NS_PER_MS

URGENT_SCORE = 2.0  # twice the limit's amplitude: a steady window that scores this much counts twice
_FULL_WINDOW_S = 0.9  # the shortest that a window of about 1.28 s is, once its samples are rounded to a power of two


class Tally(msgspec.Struct):
    """Counts the windows that show something, less those that do not. It never falls below zero."""

    windows: float = 0.0
    since_ns: int = 0  # when it last left zero

    def add(self, windows: float, onset_ns: int) -> None:
        """Count up. `onset_ns` is kept only if the tally stood at zero."""
        if not self.windows:
            self.since_ns = onset_ns
        self.windows += windows

    def remove(self, windows: float) -> None:
        """Count down, to zero at the lowest."""
        self.windows = max(0.0, self.windows - windows)


class UniqueStarts(msgspec.Struct):
    """Keeps the starts of a sensor's incidents, or of its notices, apart.

    An id is made from the start in milliseconds, and a clock that restarts could give two the same one.
    """

    latest_ns: int = 0
    steps_back: int = 0  # how many starts were no later than the latest

    def claim(self, start_ns: int) -> int:
        """Return the start to use: this one, or some milliseconds later if the clock has gone back."""
        if start_ns > self.latest_ns:
            self.latest_ns = start_ns
            return start_ns
        self.steps_back += 1
        return start_ns + self.steps_back * NS_PER_MS


def episode_id(sensor: str, start_ns: int) -> str:
    """Return the id of the incident or the notice that starts then."""
    return f"{sensor}-{start_ns // NS_PER_MS}"


def weight_of(window: Window) -> float:
    """Return how many windows this one counts as. A fast sensor's short windows count by the time that they add."""
    if not window.follows:
        return 1.0
    return min(1.0, window.duration_s / _FULL_WINDOW_S)

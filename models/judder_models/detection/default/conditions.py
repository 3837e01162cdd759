"""The operating condition: what it is measured by, which values the baseline covers, and the shaft speed at each."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from judder.arrays import Array, Floats
from judder.messages.features import Features, Window
from judder.windowing.profile import Profile
from judder_models.detection.default import shaft

KINDS = ("none", "throttle", "rpm", "shaft_hz")
_KNOT_WIDTH, _KNOT_WINDOWS = 0.07, 8  # the width is a share of the highest value
_REACH = 0.08  # beyond the values seen, as a share of the highest
_SPEED_SLACK = 0.08
_BETTER_BY = 10.0
_SLOW_SHAFT_HZ = 20  # a window too short to resolve this would take a harmonic for the shaft


class Point(NamedTuple):
    """Where a window is. `low` and `high` bound the condition during it, or are all that is covered."""

    value: float | None
    low: float
    high: float
    shaft_bin: float  # 0 if unknown


@dataclass
class Conditions:
    kind: str
    knots: Array  # rising values of the condition
    covered: tuple[float, float]
    shaft_bins: Array  # at each knot; zeros if no shaft was found
    bin_hz: float

    @classmethod
    def learn(cls, features: Sequence[Features], profile: Profile) -> "Conditions":
        bin_hz = profile.rate_hz / profile.window_samples
        contours = [shaft.contour(item.arrays["spectrum"].astype(np.float32)) for item in features]
        for kind in "rpm", "throttle":
            values = np.array([item.window.conditions.get(kind, 0.0) for item in features])
            if np.mean(values > 0) > 0.8:
                knots = _knots(values[values > 0])
                by_knot: list[list[Floats]] = [[] for _ in knots]
                for contour, value in zip(contours, values, strict=True):
                    by_knot[np.abs(knots - value).argmin()].append(contour)
                speeds = knots / 60 / bin_hz if kind == "rpm" else shaft.learn_speeds(by_knot, knots)
                covered = float(values[values > 0].min()), float(values.max())
                return cls(kind, knots, covered, np.zeros(len(knots)) if speeds is None else speeds, bin_hz)

        nothing = cls("none", np.zeros(1), (0.0, 0.0), np.zeros(1), bin_hz)
        if shaft.LOWEST_BIN * bin_hz > _SLOW_SHAFT_HZ:
            return nothing
        found = np.array([shaft.search(contour) for contour in contours])
        steps = np.abs(np.diff(np.log(found)))
        if np.mean(steps < 0.03) < 0.7 or not shaft.is_clear(contours, found):  # a real shaft does not leap about
            return nothing
        values = found[1:-1][(steps[1:] < 0.03) & (steps[:-1] < 0.03)] * bin_hz
        knots = _knots(values)
        low, high = np.quantile(values, [0.01, 0.99])
        return cls("shaft_hz", knots, (float(min(low, knots[0])), float(max(high, knots[-1]))), knots / bin_hz, bin_hz)

    @classmethod
    def from_arrays(cls, arrays: dict[str, Array], profile: Profile) -> "Conditions":
        kind, low, high = arrays["condition"].tolist()
        bin_hz = profile.rate_hz / profile.window_samples
        return cls(KINDS[int(kind)], arrays["knots"], (low, high), arrays["shaft_bins"], bin_hz)

    def as_arrays(self) -> dict[str, Array]:
        condition = np.array([KINDS.index(self.kind), *self.covered])
        return {"condition": condition, "knots": self.knots, "shaft_bins": self.shaft_bins}

    def covers(self, value: float) -> bool:
        reach = _REACH * self.covered[1]
        return self.covered[0] - reach <= value <= self.covered[1] + reach

    def locate(self, window: Window, spectrum: Floats) -> Point:
        value = window.conditions.get(self.kind)
        if not self.shaft_bins[0]:
            return Point(None, *self.covered, 0.0) if value is None else self._around(window, value, 0.0)
        if self.kind == "rpm" and value:
            slack, expected = 0.02, value / 60 / self.bin_hz
        elif value is not None:
            slack, expected = _SPEED_SLACK, float(np.interp(value, self.knots, self.shaft_bins))
        else:
            return self._from_signal(shaft.contour(spectrum))
        found, _ = shaft.track(shaft.contour(spectrum), expected * (1 - slack), expected * (1 + slack))
        return self._around(window, value, found)

    def _around(self, window: Window, value: float, shaft_bin: float) -> Point:
        return Point(value, *window.ranges.get(self.kind, (value, value)), shaft_bin)

    def _from_signal(self, contour: Floats) -> Point:
        low, high = self.shaft_bins.min() * (1 - _SPEED_SLACK), self.shaft_bins.max() * (1 + _SPEED_SLACK)
        found, score = shaft.track(contour, low, high)
        # A speed outside the baseline is believed only if it fits far better, as a fault's new lines do not.
        elsewhere, better = shaft.track(contour, low / 1.6, high * 1.6)
        if better > 2 * score + _BETTER_BY and not low <= elsewhere <= high:
            nearest = 0 if elsewhere < low else -1
            value = float(self.knots[nearest] * elsewhere / self.shaft_bins[nearest])
            return Point(value, value, value, elsewhere)
        speeds = found * np.array([1, 0.96, 1.04])
        value, least, most = np.interp(speeds, np.maximum.accumulate(self.shaft_bins), self.knots).tolist()
        return Point(value, least, most, found)


def _knots(values: Array) -> Array:
    """Gather neighbouring values until they span a knot's width and are enough to learn from."""
    ordered, width = np.sort(values), _KNOT_WIDTH * values.max()
    knots, start = [], 0
    while start < len(ordered):
        stop = int(np.searchsorted(ordered, ordered[start] + width, side="right"))
        if stop - start >= _KNOT_WINDOWS:
            knots.append(np.median(ordered[start:stop]))
        start = stop if stop - start >= _KNOT_WINDOWS else start + 1
    return np.array(knots or [np.median(ordered)])

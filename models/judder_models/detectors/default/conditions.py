"""The operating condition: what it is measured by, which values the baseline covers, and the shaft speed at each."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from judder.arrays import Array
from judder.messages.features import DRIVES, Features, Window
from judder_models.detectors.default import shaft
from judder_models.detectors.default.shaft import Contour
from judder_models.measures.subject import ROTOR_SPREAD, order_spectrum

KINDS = ("none", "throttle", "rpm", "shaft_hz")
_KNOT_WIDTH = 0.07  # as a share of the highest value
_KNOT_WINDOWS = 8  # the fewest that limits are learnt from
_GIVEN_SHARE = 0.8  # of the windows must carry a condition for the baseline to go by it
_THROTTLE_SLACK = 0.08  # by how much the speed at one throttle varies with the battery and the load
_RPM_SLACK = 0.02  # of a tachometer, or an induction motor's slip
_FOUND_SLACK = 0.04  # of a speed that was read off the spectrum
_SEARCH_REACH = 1.6  # beyond the baseline's speeds; an octave would find the same lines again
_BETTER_BY_DB = 10.0  # in the comb's score
_STEADY_STEP = 0.03  # a real shaft does not leap by more from window to window
_STEADY_SHARE = 0.7
_SLOW_SHAFT_HZ = 20  # a spectrum too coarse to resolve this would take a harmonic for the shaft
_COARSER = 1.3  # than the baseline's, a spectrum has too much noise under each order to compare with it


class Point(NamedTuple):
    """Where a window is. `low` and `high` bound the condition during it, or are all that is covered."""

    value: float | None
    low: float
    high: float
    shaft_hz: float | None


@dataclass
class Conditions:
    kind: str
    knots: Array  # rising values of the condition
    covered: tuple[float, float]
    speeds_hz: Array  # of the shaft at each knot; zeros if none was found
    bin_hz: float  # the usual resolution of the spectra in which orders were measured
    spread: float = ROTOR_SPREAD  # and how far to either side of each they reached

    @classmethod
    def learn(cls, features: Sequence[Features]) -> "Conditions":
        bin_hz = float(np.median([spectrum.bin_hz for item in features if (spectrum := item.finest_spectrum)]))
        contours = [_contour(item, bin_hz) for item in features]
        for kind in DRIVES:
            values = np.array([item.window.conditions.get(kind, 0.0) for item in features])
            if np.mean(values > 0) > _GIVEN_SHARE:
                return cls._learn_given(kind, values, contours, bin_hz)
        values = _steady_speeds([contour for contour in contours if contour])
        if not len(values):
            return cls("none", np.zeros(1), (0.0, 0.0), np.zeros(1), bin_hz)
        knots = _knots(values)
        low, high = np.quantile(values, [0.01, 0.99])
        return cls("shaft_hz", knots, (float(min(low, knots[0])), float(max(high, knots[-1]))), knots, bin_hz)

    @classmethod
    def _learn_given(cls, kind: str, values: Array, contours: Sequence[Contour | None], bin_hz: float) -> "Conditions":
        knots = _knots(values[values > 0])
        covered = float(values[values > 0].min()), float(values.max())
        if kind == "rpm":
            return cls(kind, knots, covered, knots / 60, bin_hz)
        by_knot: list[list[Contour]] = [[] for _ in knots]
        for contour, value in zip(contours, values, strict=True):
            if contour:
                by_knot[np.abs(knots - value).argmin()].append(contour)
        speeds_hz = shaft.learn_speeds(by_knot, knots)
        return cls(kind, knots, covered, np.zeros(len(knots)) if speeds_hz is None else speeds_hz, bin_hz)

    @property
    def knows_shaft(self) -> bool:
        return bool(self.speeds_hz[0])

    def resolves_orders(self, item: Features) -> bool:
        """False for the first windows of a stretch, until enough seconds lie behind them."""
        return item.finest_spectrum is not None and item.finest_spectrum.bin_hz <= _COARSER * self.bin_hz

    def locate(self, item: Features, *, even: bool = True) -> Point:
        """A window that is not `even` has no spectrum to go by."""
        window = item.window
        value = window.conditions.get(self.kind)
        spectrum = item.finest_spectrum if even else None
        if given_hz := window.given_shaft_hz:
            shaft_hz = _refined(item, given_hz, _RPM_SLACK) if spectrum else given_hz
            if value is None and self.knows_shaft:
                return self._at_speed(shaft_hz)
            return self._at_value(window, value, shaft_hz)
        if not self.knows_shaft or not spectrum or self._is_too_coarse(spectrum.bin_hz):
            return self._at_value(window, value, None)
        if value is None:
            return self._from_signal(item)
        nearest = min(max(value, self.knots[0]), self.knots[-1])
        expected_hz = float(np.interp(value, self.knots, self.speeds_hz))
        if not 1 / _SEARCH_REACH < value / nearest < _SEARCH_REACH:
            return self._at_value(window, value, None)
        # Beyond the knots, speed follows throttle at most in proportion.
        low_hz = expected_hz * min(1, value / nearest) * (1 - _THROTTLE_SLACK)
        high_hz = expected_hz * max(1, value / nearest) * (1 + _THROTTLE_SLACK)
        return self._at_value(window, value, _contour_for(item, high_hz).track(low_hz, high_hz)[0])

    def _is_too_coarse(self, bin_hz: float) -> bool:
        return bin_hz > max(_COARSER * self.bin_hz, float(self.speeds_hz.min()) / shaft.LOWEST_BIN)

    def _at_value(self, window: Window, value: float | None, shaft_hz: float | None) -> Point:
        if value is None:
            return Point(None, *self.covered, shaft_hz)
        return Point(value, *window.ranges.get(self.kind, (value, value)), shaft_hz)

    def _at_speed(self, shaft_hz: float) -> Point:
        speeds_hz = np.maximum.accumulate(self.speeds_hz)
        near_hz = shaft_hz * np.array([1, 1 - _FOUND_SLACK, 1 + _FOUND_SLACK])
        beyond = shaft_hz / min(max(shaft_hz, speeds_hz[0]), speeds_hz[-1])
        value, low, high = (beyond * np.interp(near_hz, speeds_hz, self.knots)).tolist()
        return Point(value, low, high, shaft_hz)

    def _from_signal(self, item: Features) -> Point:
        low_hz = self.speeds_hz.min() * (1 - _THROTTLE_SLACK)
        high_hz = self.speeds_hz.max() * (1 + _THROTTLE_SLACK)
        contour = _contour_for(item, high_hz)
        found_hz, score = contour.track(low_hz, high_hz)
        # A speed outside the baseline is believed only if it fits far better, as a fault's new lines do not.
        elsewhere_hz, better = contour.track(low_hz / _SEARCH_REACH, high_hz * _SEARCH_REACH)
        return self._at_speed(elsewhere_hz if better > 2 * score + _BETTER_BY_DB else found_hz)


def _contour(item: Features, usual_bin_hz: float) -> Contour | None:
    spectrum = item.finest_spectrum
    return Contour.of(spectrum) if spectrum and spectrum.bin_hz <= _COARSER * usual_bin_hz else None


def _contour_for(item: Features, shaft_hz: float) -> Contour:
    spectrum = order_spectrum(item, shaft_hz)
    assert spectrum is not None
    return Contour.of(spectrum)


def _refined(item: Features, shaft_hz: float, slack: float) -> float:
    """Return the speed within `slack` of a given one that fits the spectrum best. The given one is never overruled."""
    contour = _contour_for(item, shaft_hz)
    slowest_hz, fastest_hz = contour.searchable_hz
    if not slowest_hz <= shaft_hz <= 2 * fastest_hz:
        return shaft_hz
    found_hz, score = contour.track(shaft_hz * (1 - slack), shaft_hz * (1 + slack))
    return found_hz if score > _BETTER_BY_DB else shaft_hz


def _steady_speeds(contours: Sequence[Contour]) -> Array:
    """Return the shaft's speed in each window in which it is steady, or nothing if no line behaves like a shaft's."""
    if len(contours) < 3 or contours[len(contours) // 2].searchable_hz[0] > _SLOW_SHAFT_HZ:
        return np.empty(0)
    found_hz = [contour.search() for contour in contours]
    steady = np.abs(np.diff(np.log(found_hz))) < _STEADY_STEP
    if steady.mean() < _STEADY_SHARE or not shaft.is_clear(contours, found_hz):
        return np.empty(0)
    return np.asarray(np.array(found_hz)[1:-1][steady[1:] & steady[:-1]])


def _knots(values: Array) -> Array:
    """Gather neighbouring values until they span a knot's width and are enough to learn from."""
    ordered = np.sort(values)
    width = _KNOT_WIDTH * values.max()
    knots = []
    start = 0
    while start < len(ordered):
        stop = int(np.searchsorted(ordered, ordered[start] + width, side="right"))
        if stop - start >= _KNOT_WINDOWS:
            knots.append(np.median(ordered[start:stop]))
            start = stop
        else:
            start += 1
    return np.array(knots or [np.median(ordered)])

"""The operating condition: what it is measured by, which values the baseline covers, and where a window lies."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from judder.arrays import Array
from judder.messages.features import Features, Window
from judder_models.detectors.default.shaft import LOWEST_SHAFT_BIN, SmoothedSpectrum
from judder_models.measures.measurements import ROTOR_SPREAD_SHARE, order_spectrum

NO_CONDITION = "none"
FOUND_SPEED = "shaft_hz"  # no condition is given, so the shaft's speed is read off the spectrum and serves as one
KINDS = (NO_CONDITION, "throttle", "rpm", FOUND_SPEED)  # a bundle stores a kind as its place in this order

COARSEST_BIN_RATIO = 1.3  # to the baseline's bins; with wider ones, too much noise lies under each order to compare
_THROTTLE_SLACK_SHARE = 0.08  # by how much the speed at one throttle varies with the battery and the load
_RPM_SLACK_SHARE = 0.02  # the error of a tachometer, or an induction motor's slip
_FOUND_SLACK_SHARE = 0.04  # the error of a speed that was read off the spectrum
_SEARCH_RATIO = 1.6  # how far beyond the baseline's speeds the shaft is sought; an octave would find the same lines
_CONVINCING_SCORE_DB = 10.0  # of the comb, which is about zero for noise: one tall line, or several clear ones
_BETTER_FIT_RATIO = 2  # a speed outside the baseline must score this many times more, since a fault adds lines too


class OperatingPoint(NamedTuple):
    """Where a window lies in the baseline's condition."""

    value: float | None  # None if the window does not show it
    low: float  # the lowest value during the window; without a value, the lowest that the baseline covers
    high: float  # likewise the highest
    shaft_hz: float | None


@dataclass(frozen=True, kw_only=True)
class Conditions:
    """The condition that a baseline goes by. Its values are in the unit of `kind`: percent, rpm or Hz."""

    kind: str  # one of `KINDS`
    setpoints: Array  # the rising values at which the baseline was learnt; a single zero for `NO_CONDITION`
    lowest: float  # of the values in the healthy data
    highest: float
    speeds_hz: Array  # of the shaft at each setpoint; zeros if none was found
    bin_hz: float  # the usual resolution of the spectra in which orders were measured
    spread_share: float = ROTOR_SPREAD_SHARE  # and how far to either side of each order the measurement reached

    @property
    def knows_shaft(self) -> bool:
        """Whether the baseline has a shaft speed, and so has limits for its orders."""
        return bool(self.speeds_hz[0])

    def covers(self, value: float, *, within_ratio: float) -> bool:
        """Say whether a value lies in the healthy data's range, once both ends are moved out by this ratio."""
        return self.lowest / within_ratio <= value <= self.highest * within_ratio

    def resolves_orders(self, item: Features) -> bool:
        """Say whether the spectrum is as fine as the baseline's. It is not until enough seconds lie behind a window."""
        spectrum = item.finest_spectrum
        return spectrum is not None and spectrum.bin_hz <= COARSEST_BIN_RATIO * self.bin_hz

    def locate(self, item: Features, *, is_uneven: bool = False) -> OperatingPoint:
        """Find the window's condition and shaft speed: from its `rpm`, its throttle or its spectrum, in that order.

        The spectrum of a window whose samples are unevenly spaced is not used.
        """
        window = item.window
        value = window.conditions.get(self.kind)
        spectrum = None if is_uneven else item.finest_spectrum
        if given_hz := window.given_shaft_hz:
            shaft_hz = _refined_hz(item, given_hz) if spectrum else given_hz
            if value is None and self.knows_shaft:
                return self._point_at_speed(shaft_hz)
            return self._point_at_value(window, value, shaft_hz)
        if not self.knows_shaft or not spectrum or self._is_too_coarse(spectrum.bin_hz):
            return self._point_at_value(window, value, None)
        if value is None:
            return self._point_at_speed(self._speed_from_spectrum_hz(item))
        return self._point_at_value(window, value, self._speed_at_value_hz(item, value))

    def _is_too_coarse(self, bin_hz: float) -> bool:
        """Say whether bins are both wider than the baseline's, and too wide for the comb to find its slowest speed."""
        return bin_hz > max(COARSEST_BIN_RATIO * self.bin_hz, float(self.speeds_hz.min()) / LOWEST_SHAFT_BIN)

    def _point_at_value(self, window: Window, value: float | None, shaft_hz: float | None) -> OperatingPoint:
        if value is None:
            return OperatingPoint(None, self.lowest, self.highest, shaft_hz)
        low, high = window.ranges.get(self.kind, (value, value))
        return OperatingPoint(value, low, high, shaft_hz)

    def _point_at_speed(self, shaft_hz: float) -> OperatingPoint:
        """Infer the condition from the speed. Beyond the learnt speeds, the two are taken to be proportional."""
        rising_hz = np.maximum.accumulate(self.speeds_hz)
        nearest_learnt_hz = min(max(shaft_hz, rising_hz[0]), rising_hz[-1])
        possible_hz = shaft_hz * np.array([1, 1 - _FOUND_SLACK_SHARE, 1 + _FOUND_SLACK_SHARE])
        values = shaft_hz / nearest_learnt_hz * np.interp(possible_hz, rising_hz, self.setpoints)
        value, low, high = values.tolist()
        return OperatingPoint(value, low, high, shaft_hz)

    def _speed_at_value_hz(self, item: Features, value: float) -> float | None:
        """Seek the shaft near its learnt speed at this throttle. Return None if that is far from any learnt one."""
        nearest_learnt = min(max(value, self.setpoints[0]), self.setpoints[-1])
        beyond_ratio = value / nearest_learnt
        if not 1 / _SEARCH_RATIO < beyond_ratio < _SEARCH_RATIO:
            return None
        # Beyond the setpoints, speed follows throttle at most in proportion.
        expected_hz = float(np.interp(value, self.setpoints, self.speeds_hz))
        low_hz = expected_hz * min(1, beyond_ratio) * (1 - _THROTTLE_SLACK_SHARE)
        high_hz = expected_hz * max(1, beyond_ratio) * (1 + _THROTTLE_SLACK_SHARE)
        return _spectrum_for(item, high_hz).find_shaft(low_hz, high_hz).shaft_hz

    def _speed_from_spectrum_hz(self, item: Features) -> float:
        """Seek the shaft among the learnt speeds. One outside them is taken only if it fits far better."""
        low_hz = self.speeds_hz.min() * (1 - _THROTTLE_SLACK_SHARE)
        high_hz = self.speeds_hz.max() * (1 + _THROTTLE_SLACK_SHARE)
        spectrum = _spectrum_for(item, high_hz)
        inside = spectrum.find_shaft(low_hz, high_hz)
        wider = spectrum.find_shaft(low_hz / _SEARCH_RATIO, high_hz * _SEARCH_RATIO)
        fits_far_better = wider.score_db > _BETTER_FIT_RATIO * inside.score_db + _CONVINCING_SCORE_DB
        return wider.shaft_hz if fits_far_better else inside.shaft_hz


def _spectrum_for(item: Features, shaft_hz: float) -> SmoothedSpectrum:
    """Return the spectrum in which to seek a shaft of about this speed. The window must be whole."""
    spectrum = order_spectrum(item, shaft_hz)
    assert spectrum is not None
    return SmoothedSpectrum.of(spectrum)


def _refined_hz(item: Features, given_hz: float) -> float:
    """Return the speed close to a given one that fits the spectrum best, or the given one if none fits well."""
    spectrum = _spectrum_for(item, given_hz)
    if not spectrum.slowest_shaft_hz <= given_hz <= spectrum.top_hz:
        return given_hz
    estimate = spectrum.find_shaft_near(given_hz, _RPM_SLACK_SHARE)
    return estimate.shaft_hz if estimate.score_db > _CONVINCING_SCORE_DB else given_hz

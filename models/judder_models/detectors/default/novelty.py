"""How unlike the baseline the latest windows are: a Mahalanobis distance on the autoencoder's residual.

A residual has a figure for each axis and scalogram row, in natural logarithms of amplitude. Here it is flattened to
`(axes * rows,)`. The distance is that of an exponentially weighted running mean, as in a multivariate EWMA chart.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from judder.arrays import Array, Floats
from judder.dsp import row_frequencies
from judder.messages.features import Features
from judder.windowing.profile import Profile
from judder_models.detectors.default.setpoints import interpolate, remoteness
from judder_models.detectors.interface import Memory, bands_db

_NEW_WINDOW_SHARE = 0.2  # of the running mean, which so spans about six seconds
SETTLED_VARIANCE_SHARE = _NEW_WINDOW_SHARE / (2 - _NEW_WINDOW_SHARE)  # of one window's, that a long mean keeps
_BETWEEN_SETPOINTS_RATIO = 2.0  # times the distance between two: a line that passes a resonance differs from both


class RunningMean(NamedTuple):
    """The running mean of the deviations, after one more window."""

    distance: float  # its length
    variance_share: float  # of one window's variance that it keeps: 1 at first, and falling as it settles


@dataclass(frozen=True, kw_only=True)
class Novelty:
    """What the residual is like on the healthy machine, and how far it may stray from that."""

    setpoints: Array
    residuals: Floats  # (setpoints, axes * rows): the usual residual
    whitening: Floats  # makes the length of a deviation its distance; zero for an axis that does not count
    limits: Array  # (setpoints,): on the distance of the settled running mean
    first_window_ratio: float  # by how much the limit for one window alone is higher
    bands_db: Floats  # (setpoints, axes, rows): the usual scalogram rows, in dB re 1 m/s²

    @cached_property
    def counts_any_axis(self) -> bool:
        """False if the sensor is too coarse on every axis, so that there is no novelty to measure."""
        return bool(self.whitening.any())

    def measure(self, residual: Floats, value: float | None, memory: Memory) -> float:
        """Add an `(axes, rows)` residual to the running mean, and return the novelty, with its limit at 1.

        `value` is the window's operating condition. Without one, the setpoint that fits best is taken.
        """
        whitened = residual.reshape(-1) @ self.whitening
        deviation = self._least_deviation(whitened) if value is None else self._deviation_at(whitened, value)
        mean = extend_running_mean(memory, deviation)
        # The limit falls from that for one window to that for a settled mean.
        unsettled_share = (mean.variance_share - SETTLED_VARIANCE_SHARE) / (1 - SETTLED_VARIANCE_SHARE)
        limit = math.sqrt(1 + (self.first_window_ratio**2 - 1) * unsettled_share)
        return mean.distance / limit

    def usual_bands_db(self, value: float | None) -> Floats:
        """Return the healthy `(axes, rows)` at this value of the condition, or for None the setpoints' mean."""
        if value is None:
            return np.asarray(self.bands_db.mean(axis=0))
        return interpolate(self.bands_db, self.setpoints, value)

    def describe_change(self, item: Features, profile: Profile, value: float | None, memory: Memory) -> str:
        """Of the large differences in the latest `changed` windows, name the one that adds most to the distance."""
        change_db = bands_db(item, profile) - self.usual_bands_db(value)
        if memory.change_db is not None:
            change_db = _NEW_WINDOW_SHARE * change_db + (1 - _NEW_WINDOW_SHARE) * memory.change_db
        memory.change_db = change_db

        # How fast the distance grows with each row's level. It is zero for an axis that does not count.
        gradient = np.zeros_like(change_db)
        if memory.deviation is not None:
            gradient = (self.whitening @ memory.deviation).reshape(change_db.shape)
        sizes_db = np.where(gradient != 0, np.abs(change_db), 0)
        is_large = sizes_db >= sizes_db.max() / 2
        contributions = np.where(is_large, gradient * change_db, -np.inf)
        axis, row = np.unravel_index(contributions.argmax(), change_db.shape)
        place = f"near {row_frequencies(rate_hz=profile.rate_hz)[row]:.0f} Hz on axis {profile.axes[axis]}"
        return f"unlike the baseline, most of all {change_db[axis, row]:+.0f} dB {place}"

    def _least_deviation(self, whitened: Array) -> Array:
        """Return the deviation from the nearest of the setpoints' residuals, in multiples of that one's limit."""
        deviations = (whitened - self._whitened_residuals) / self.limits[:, None].astype(np.float32)
        return np.asarray(deviations[np.square(deviations).sum(axis=1).argmin()])

    def _deviation_at(self, whitened: Array, value: float) -> Array:
        """Return the deviation from the usual residual at this value, in multiples of the limit there."""
        # Far from any setpoint, the baseline is known only as well as its neighbours agree.
        gap = self._gaps[self.setpoints.searchsorted(value)]
        uncertainty = _BETWEEN_SETPOINTS_RATIO * gap * remoteness(self.setpoints, value, 0.0)
        limit = math.hypot(np.interp(value, self.setpoints, self.limits), uncertainty)
        usual = interpolate(self._whitened_residuals, self.setpoints, value)
        return np.asarray((whitened - usual) / np.float32(limit))

    @cached_property
    def _whitened_residuals(self) -> Floats:
        return np.asarray(self.residuals @ self.whitening)

    @cached_property
    def _gaps(self) -> Array:
        """`(setpoints + 1,)`: the distance between each two neighbours. Beyond either end, the nearest gap serves."""
        gaps = np.linalg.norm(np.diff(self._whitened_residuals, axis=0), axis=1)
        return np.pad(gaps, 1, "edge") if len(gaps) else np.zeros(2)


def extend_running_mean(memory: Memory, deviation: Array) -> RunningMean:
    """Add one window's whitened deviation to the mean in `memory`."""
    kept_share = 1 - _NEW_WINDOW_SHARE
    if memory.deviation is None:
        memory.deviation = np.zeros_like(deviation)
        memory.deviation_windows = 0
    memory.deviation = _NEW_WINDOW_SHARE * deviation + kept_share * memory.deviation
    memory.deviation_windows += 1
    # The mean starts from zero, so the weight of the windows before the first is missing from it.
    missing_share = kept_share**memory.deviation_windows
    distance = math.sqrt(memory.deviation @ memory.deviation) / (1 - missing_share)
    variance_share = SETTLED_VARIANCE_SHARE * (1 + missing_share) / (1 - missing_share)
    return RunningMean(distance, variance_share)

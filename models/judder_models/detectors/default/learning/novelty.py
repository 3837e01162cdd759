"""Learns the usual residual at each setpoint, its covariance, and the limits on the distance from it.

Residuals are flattened to `(windows, axes * rows)`, in nepers.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from judder.arrays import Array, Floats
from judder.messages.features import Features
from judder.window_figures import Level
from judder.windowing.features import select_axes
from judder.windowing.profile import Profile
from judder_models.detectors.decibels import DB_PER_NEPER
from judder_models.detectors.default.learning.windows import HealthyWindows, usual_step_ms2
from judder_models.detectors.default.novelty import SETTLED_VARIANCE_SHARE, Novelty, extend_running_mean
from judder_models.detectors.interface import Memory, bands_db
from judder_models.measures.mahalanobis import shrunk_covariance, whitening_from_covariance

_LIMIT_QUANTILE = 0.97  # of the healthy distances; a higher one would rest on a handful of windows
_HEADROOM_RATIO = 1.2  # over that quantile; trades slight changes that are missed against false `changed` windows
_LEAST_LIMIT = 1e-9  # keeps a baseline in which nothing varies from dividing by zero
_HALF_TRUST_WINDOWS = 30  # with this many at a setpoint, its own limit counts as much as that of all setpoints
_MOST_AVERAGED_WINDOWS = 200  # at each setpoint, for the usual scalogram rows; bounds the time that they take

# What weather, load and temperature do to any healthy machine, whether or not its baseline saw it.
_GAIN_DB = 1.0  # on everything alike
_TILT_DB = 0.5  # on parts of the spectrum
_TILT_ROWS = 12  # over which such a part reaches: a little more than an octave
_SHIFT_ROWS = 2 / 3  # by which lines and resonances move: 5% of their frequency
_PEAK_ROWS = 3  # that move together, since one line covers that many


class _Fit(NamedTuple):
    """A Gaussian model of the residuals."""

    means: Array  # (setpoints, axes * rows)
    whitening: Array  # for the covariance that all setpoints share


class _Distances(NamedTuple):
    """The distances of healthy windows, `(windows,)`, each from a fit that did not see its fold."""

    alone: Array  # of the window by itself
    settled: Array  # of the running mean that ends with it, scaled as if that mean had settled


def resolved_axes(windows: HealthyWindows, profile: Profile) -> Array:
    """Return an `(axes,)` mask of those whose RMS is at least one of the sensor's steps, at every setpoint.

    Any other axis has the spectrum of its rounding, which changes as its offset drifts.
    """
    is_resolved = np.ones(len(profile.axes), bool)
    for features in windows.features_by_setpoint():
        rms_ms2 = [
            select_axes(item.levels[:, Level.RMS], item.window.axes, profile.axes, dimension=0) for item in features
        ]
        is_resolved &= np.median(rms_ms2, axis=0) >= usual_step_ms2(features)
    return is_resolved


def learn_novelty(
    windows: HealthyWindows, profile: Profile, *, setpoints: Array, counted_axes: Array, sensitivity: float
) -> Novelty:
    """Learn from the axes that an `(axes,)` mask marks, and divide the limits by `sensitivity`."""
    usual_bands_db = np.array([_usual_bands_db(features, profile) for features in windows.features_by_setpoint()])
    fitter = _Fitter(windows, usual_bands_db, counted_axes)
    distances = fitter.cross_validate()

    is_held_out = windows.folds == windows.folds.max()
    pooled_limit = _limit_of(distances.settled, is_held_out)
    limits = []
    for mask in windows.setpoint_masks():
        own_limit = _limit_of(distances.settled[mask], is_held_out[mask])
        trust = mask.sum() / (mask.sum() + _HALF_TRUST_WINDOWS)
        limits.append(own_limit**trust * pooled_limit ** (1 - trust))

    fit = fitter.fit(np.ones(len(windows.features), bool))
    return Novelty(
        setpoints=setpoints,
        residuals=fit.means.astype(np.float32),
        whitening=np.ascontiguousarray(fit.whitening, np.float32),
        limits=np.array(limits) / sensitivity,
        first_window_ratio=max(1.0, _limit_of(distances.alone, is_held_out) / pooled_limit),
        bands_db=usual_bands_db,
    )


class _Fitter:
    """Fits the residuals of any part of the healthy windows."""

    def __init__(self, windows: HealthyWindows, usual_bands_db: Floats, counted_axes: Array) -> None:
        _, _, rows = usual_bands_db.shape
        self._windows = windows
        self._residuals = windows.residuals.reshape(len(windows.residuals), -1).astype(float)
        self._drift_covariance = _drift_covariance(usual_bands_db)
        self._is_counted = np.repeat(counted_axes, rows)

    def fit(self, is_used: Array) -> _Fit:
        """Fit the windows that a `(windows,)` mask marks."""
        means = self._means(is_used)
        whitening = np.zeros_like(self._drift_covariance)
        if self._is_counted.any():
            block = np.ix_(self._is_counted, self._is_counted)
            deviations = self._deviations(means)[is_used][:, self._is_counted]
            whitening[block] = whitening_from_covariance(shrunk_covariance(deviations) + self._drift_covariance[block])
        return _Fit(means, whitening)

    def cross_validate(self) -> _Distances:
        """Measure each fold against a fit of the others, as scoring would. A lone fold is measured against itself."""
        folds = self._windows.folds
        alone = np.zeros(len(folds))
        settled = np.zeros(len(folds))
        for fold in np.unique(folds):
            is_tested = folds == fold
            fit = self.fit(is_tested if is_tested.all() else ~is_tested)
            deviations = self._deviations(fit.means)[is_tested] @ fit.whitening
            memory = Memory()
            for number, deviation in zip(np.flatnonzero(is_tested), deviations, strict=True):
                if self._windows.is_after_gap[number]:
                    memory = Memory()
                mean = extend_running_mean(memory, deviation)
                alone[number] = np.linalg.norm(deviation)
                settled[number] = mean.distance * math.sqrt(SETTLED_VARIANCE_SHARE / mean.variance_share)
        return _Distances(alone, settled)

    def _means(self, is_used: Array) -> Array:
        """Return each setpoint's mean over the marked windows or, if it has none of them, over all of its own."""
        means = []
        for at_setpoint in self._windows.setpoint_masks():
            used_at_setpoint = at_setpoint & is_used
            members = used_at_setpoint if used_at_setpoint.any() else at_setpoint
            means.append(self._residuals[members].mean(axis=0))
        return np.array(means)

    def _deviations(self, means: Array) -> Array:
        """Return each window's residual less the mean at its setpoint."""
        return np.asarray(self._residuals - means[self._windows.setpoint_numbers])


def _limit_of(distances: Array, is_held_out: Array) -> float:
    """Return a limit that covers all of these windows, and also those alone that the network never saw."""
    quantile = float(np.quantile(distances, _LIMIT_QUANTILE))
    if is_held_out.any():
        quantile = max(quantile, float(np.quantile(distances[is_held_out], _LIMIT_QUANTILE)))
    return max(_HEADROOM_RATIO * quantile, _LEAST_LIMIT)


def _usual_bands_db(features: Sequence[Features], profile: Profile) -> Floats:
    stride = len(features) // _MOST_AVERAGED_WINDOWS + 1
    return np.asarray(np.median([bands_db(item, profile) for item in features[::stride]], axis=0))


def _drift_covariance(usual_bands_db: Floats) -> Array:
    """Return the covariance of the changes that any healthy machine shows, from its `(setpoints, axes, rows)`."""
    setpoints, axes, rows = usual_bands_db.shape
    row_numbers = np.tile(np.arange(rows), axes)
    rows_apart = row_numbers[:, None] - row_numbers
    gain = _GAIN_DB**2
    tilt = _TILT_DB**2 * _gaussian_correlation(rows_apart, _TILT_ROWS)
    # A spectrum that moves a little changes by its slope times the distance.
    shifts_db = _SHIFT_ROWS * np.gradient(usual_bands_db, axis=-1).reshape(setpoints, -1)
    shift = shifts_db.T @ shifts_db / setpoints * _gaussian_correlation(rows_apart, _PEAK_ROWS)
    return np.asarray((gain + tilt + shift) / DB_PER_NEPER**2)


def _gaussian_correlation(rows_apart: Array, width_rows: float) -> Array:
    return np.asarray(np.exp(-0.5 * (rows_apart / width_rows) ** 2))

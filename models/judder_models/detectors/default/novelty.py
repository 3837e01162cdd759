"""How unlike the baseline the latest windows are: a Mahalanobis distance on the autoencoder's residual.

A residual has a figure for each axis and scalogram row, in natural logarithms of amplitude. Here it is flat.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from judder.arrays import Array, Floats
from judder.dsp import row_frequencies
from judder.messages.features import Features
from judder.windowing.profile import Profile
from judder_models.detectors.default.knots import interpolate, remoteness
from judder_models.detectors.interface import Memory, bands_db
from judder_models.measures.mahalanobis import shrunk_covariance, whitening_for

_RECENT_SHARE = 0.2  # of each new window in the running mean, which so spans about six seconds
_SETTLED_NOISE = _RECENT_SHARE / (2 - _RECENT_SHARE)  # the share of one window's variance that the mean keeps
_QUANTILE = 0.97
_HEADROOM = 1.2
_TRUSTED_WINDOWS = 30  # with this many at a knot, its own limit counts as much as that of all knots
_BETWEEN_KNOTS = 2.0  # times the distance between two knots: a line that passes a resonance differs from both
_DB = 20 / math.log(10)
# What weather, load and temperature do to any healthy machine, whether or not its baseline saw it.
_GAIN_DB = 1.0  # on everything alike
_TILT_DB = 0.5  # on parts of the spectrum
_TILT_ROWS = 12  # over which such a part reaches: a little more than an octave
_SHIFT_ROWS = 2 / 3  # by which lines and resonances move: 5% of their frequency
_PEAK_ROWS = 3  # that move together


@dataclass
class Novelty:
    residuals: Floats  # (knots, axes * rows): the usual residual
    whitening: Floats  # makes the length of a deviation its distance
    limits: Array  # (knots,): for the settled running mean
    first_window_ratio: float  # by how much the limit for one window alone is higher
    bands_db: Floats  # (knots, axes, rows): the usual scalogram rows

    @classmethod
    def learn(
        cls, residuals: Floats, usual_bands_db: Floats, knot: Array, folds: Array, *, fresh: Array, resolved: Array
    ) -> "Novelty":
        """The limits come from each fold as the other folds see it. The network never saw the last fold either.

        `fresh` marks the windows at which the running mean starts afresh. Only the `resolved` axes count.
        """
        flat = residuals.reshape(len(residuals), -1).astype(float)
        allowed = _healthy_drift(usual_bands_db)
        counted = np.repeat(resolved, usual_bands_db.shape[2])
        alone = np.zeros(len(flat))
        running = np.zeros(len(flat))
        for fold in np.unique(folds):
            tested = folds == fold
            means, whitening = _fit(flat, knot, ~tested if not tested.all() else tested, allowed, counted)
            memory = Memory()
            for i, deviation in zip(np.flatnonzero(tested), (flat - means[knot])[tested] @ whitening, strict=True):
                memory = Memory() if fresh[i] else memory
                distance, noise = _extend_mean(memory, deviation)
                alone[i] = np.linalg.norm(deviation)
                running[i] = distance * math.sqrt(_SETTLED_NOISE / noise)

        unseen = folds == folds.max()
        pooled = _limit(running, unseen)
        limits = []
        for members in (knot == k for k in range(knot.max() + 1)):
            trust = members.sum() / (members.sum() + _TRUSTED_WINDOWS)
            limits.append(_limit(running[members], unseen[members]) ** trust * pooled ** (1 - trust))
        means, whitening = _fit(flat, knot, np.ones(len(flat), bool), allowed, counted)
        return cls(
            residuals=means.astype(np.float32),
            whitening=np.ascontiguousarray(whitening, np.float32),
            limits=np.array(limits),
            first_window_ratio=max(1.0, _limit(alone, unseen) / pooled),
            bands_db=usual_bands_db,
        )

    @cached_property
    def counts_any_axis(self) -> bool:
        return bool(self.whitening.any())

    @cached_property
    def _usual(self) -> Floats:
        return np.asarray(self.residuals @ self.whitening)

    @cached_property
    def _steps(self) -> Array:
        """The distance across each stretch between two knots, and beyond either end."""
        steps = np.linalg.norm(np.diff(self._usual, axis=0), axis=1)
        return np.pad(steps, 1, "edge") if len(steps) else np.zeros(2)

    def measure(self, residual: Floats, knots: Array, value: float | None, memory: Memory) -> float:
        """Return the distance from what is usual at this value of the condition, with the limit at 1."""
        whitened = residual.reshape(-1) @ self.whitening
        if value is None:
            candidates = (whitened - self._usual) / self.limits[:, None].astype(np.float32)
            deviation = candidates[np.square(candidates).sum(axis=1).argmin()]
        else:
            # Far from any knot, the baseline is known only as well as its neighbours agree.
            doubt = _BETWEEN_KNOTS * self._steps[knots.searchsorted(value)] * remoteness(knots, value, 0.0)
            limit = math.hypot(np.interp(value, knots, self.limits), doubt)
            deviation = (whitened - interpolate(self._usual, knots, value)) / np.float32(limit)
        distance, noise = _extend_mean(memory, deviation)
        unsettled = (noise - _SETTLED_NOISE) / (1 - _SETTLED_NOISE)
        return distance / math.sqrt(1 + (self.first_window_ratio**2 - 1) * unsettled)

    def usual_bands_db(self, knots: Array, value: float | None) -> Floats:
        return self.bands_db.mean(axis=0) if value is None else interpolate(self.bands_db, knots, value)

    def describe(self, item: Features, profile: Profile, knots: Array, value: float | None, memory: Memory) -> str:
        """Of the large differences in the latest `changed` windows, name the one that adds most to the distance."""
        change_db = bands_db(item, profile) - self.usual_bands_db(knots, value)
        if memory.change_db is not None:
            change_db = _RECENT_SHARE * change_db + (1 - _RECENT_SHARE) * memory.change_db
        memory.change_db = change_db
        pull = 0 if memory.deviation is None else (self.whitening @ memory.deviation).reshape(change_db.shape)
        sizes_db = np.abs(change_db) * (pull != 0)
        is_large = sizes_db >= sizes_db.max() / 2
        axis, row = np.unravel_index(np.where(is_large, pull * change_db, -np.inf).argmax(), change_db.shape)
        place = f"near {row_frequencies(rate_hz=profile.rate_hz)[row]:.0f} Hz on axis {profile.axes[axis]}"
        return f"unlike the baseline, most of all {change_db[axis, row]:+.0f} dB {place}"


def _extend_mean(memory: Memory, deviation: Array) -> tuple[float, float]:
    """Add a window to the running mean. Return its length, and the share of one window's variance that it keeps."""
    kept = 1 - _RECENT_SHARE
    if memory.deviation is None:
        memory.deviation = np.zeros_like(deviation)
        memory.deviation_windows = 0
    memory.deviation = _RECENT_SHARE * deviation + kept * memory.deviation
    memory.deviation_windows += 1
    missing = kept**memory.deviation_windows  # of the weights, for the windows before the first
    length = math.sqrt(memory.deviation @ memory.deviation) / (1 - missing)
    return length, _SETTLED_NOISE * (1 + missing) / (1 - missing)


def _limit(distances: Array, unseen: Array) -> float:
    samples = [distances, distances[unseen]] if unseen.any() else [distances]
    return max(_HEADROOM * max(float(np.quantile(sample, _QUANTILE)) for sample in samples), 1e-9)


def _fit(flat: Array, knot: Array, used: Array, allowed: Array, counted: Array) -> tuple[Array, Array]:
    """Return each knot's mean, and the whitening that all knots share. It is zero where a figure is not `counted`."""
    members = [knot == k for k in range(knot.max() + 1)]
    means = np.array([flat[mask & used if (mask & used).any() else mask].mean(axis=0) for mask in members])
    whitening = np.zeros_like(allowed)
    if counted.any():
        block = np.ix_(counted, counted)
        whitening[block] = whitening_for(shrunk_covariance((flat - means[knot])[used][:, counted]) + allowed[block])
    return means, whitening


def _healthy_drift(usual_bands_db: Floats) -> Array:
    """Return the covariance of the changes that any healthy machine shows, from its `(knots, axes, rows)`."""
    knots, axes, rows = usual_bands_db.shape
    row = np.tile(np.arange(rows), axes)
    rows_apart = row[:, None] - row
    shifts_db = _SHIFT_ROWS * np.gradient(usual_bands_db, axis=-1).reshape(knots, -1)
    tilt = _TILT_DB**2 * np.exp(-0.5 * (rows_apart / _TILT_ROWS) ** 2)
    shift = shifts_db.T @ shifts_db / knots * np.exp(-0.5 * (rows_apart / _PEAK_ROWS) ** 2)
    return np.asarray((_GAIN_DB**2 + tilt + shift) / _DB**2)

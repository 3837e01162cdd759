"""Shaft speed from the spectrum: the frequency whose harmonics stand highest above the valleys between them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d

from judder.arrays import Array, Floats
from judder.dsp.jit import kernel
from judder.messages.features import Spectrum

LOWEST_BIN = 6.0  # harmonics that lie closer together have no valleys
_BEYOND_BIN = 1e6
_HARMONICS = 8
_GRID_STEP = 0.004  # in natural logarithms of frequency
_UNIT_SPREAD = 0.04  # of the speed at one throttle, between units
_CHANCE_DB = 4.0  # what noise alone reaches on the best axis; it would favour half the speed, with more orders
_CLEAR_DB = 8.0
_CONTOURS_A_KNOT = 48
_DEEPEST_DB, _TALL_DB = -5.0, 15.0  # no one valley or foreign tone can outvote the other harmonics


class Contour(NamedTuple):
    """Each axis' spectrum in dB, smoothed over three bins."""

    heights: Floats
    bin_hz: float

    @classmethod
    def of(cls, spectrum: Spectrum) -> "Contour":
        return cls(np.log10(_smoothed_power(spectrum.amplitudes)) * np.float32(10), spectrum.bin_hz)

    @property
    def searchable_hz(self) -> tuple[float, float]:
        """The slowest shaft whose harmonics have valleys between them, and the fastest that has a harmonic."""
        return LOWEST_BIN * self.bin_hz, self.heights.shape[1] / 2 * self.bin_hz

    def track(self, low_hz: float, high_hz: float) -> tuple[float, float]:
        """Return the likeliest shaft frequency in this range, and its score."""
        shaft_bin, score = _track(self.heights, low_hz / self.bin_hz, high_hz / self.bin_hz)
        return shaft_bin * self.bin_hz, score

    def search(self) -> float:
        return self.track(*self.searchable_hz)[0]


@kernel
def _smoothed_power(spectrum: Floats) -> Floats:
    power = np.full(spectrum.shape, 1e-20, np.float32)
    for line, out in zip(spectrum, power):  # noqa: B905
        for k in range(len(line) - 2):
            out[k + 1] += line[k] ** 2 + np.float32(2) * line[k + 1] ** 2 + line[k + 2] ** 2
    return power


@kernel
def _height(heights: Floats, axis: int, at: float) -> float:
    k = int(at)
    return float(heights[axis, k] + (at - k) * (heights[axis, k + 1] - heights[axis, k]))


@kernel
def _prominence(heights: Floats, shaft_bin: float, order: int) -> float:
    """In dB, on the axis that shows it best; 0 for an order that lies beyond the spectrum."""
    (axes, bins), at = heights.shape, order * shaft_bin
    if at + 2 >= bins:
        return 0.0
    below = at - shaft_bin / 2
    above = at + shaft_bin / 2 if at + shaft_bin / 2 + 2 < bins else below
    best = _DEEPEST_DB
    for axis in range(axes):
        best = max(
            best, _height(heights, axis, at) - (_height(heights, axis, below) + _height(heights, axis, above)) / 2
        )
    return best


@kernel
def _comb(heights: Floats, grid: Array) -> Array:
    scores = np.zeros(len(grid))
    for order in range(1, _HARMONICS + 1):
        for i, shaft_bin in enumerate(grid):
            height = _prominence(heights, shaft_bin, order)
            if height:
                scores[i] += (min(height, _TALL_DB + (height - _TALL_DB) / 8) - _CHANCE_DB) / np.sqrt(order)
    return scores


@kernel
def _grid(low_bin: float, high_bin: float) -> Array:
    low, high = min(max(low_bin, 2.0), _BEYOND_BIN), min(max(high_bin, 2.0), _BEYOND_BIN)
    grid: Array = np.exp(np.arange(np.log(low), np.log(high) + _GRID_STEP, _GRID_STEP))
    return grid


@kernel
def _sharpened(heights: Floats, shaft_bin: float) -> float:
    """Return the speed that the crests of the first orders give.

    The comb is flat on top, since its tall lines count alike, so its maximum wanders by half a bin with the noise.
    """
    weighted = weights = 0.0
    for order in range(1, 5):
        k = round(order * shaft_bin)
        reach = min(order + 1, int(shaft_bin / 3))
        if k + reach + 2 >= heights.shape[1] or _prominence(heights, shaft_bin, order) < _CLEAR_DB:
            continue
        near = heights[:, k - reach : k + reach + 1]
        axis, place = divmod(int(near.argmax()), near.shape[1])
        if 0 < place < 2 * reach:
            below, at, above = near[axis, place - 1], near[axis, place], near[axis, place + 1]
            crest = k - reach + place + (above - below) / (2 * max(2 * at - below - above, 1e-6))
            weighted += order * crest
            weights += order**2
    return weighted / weights if weights else shaft_bin


@kernel
def _track(heights: Floats, low_bin: float, high_bin: float) -> tuple[float, float]:
    """Return the likeliest shaft frequency in this range, in bins, and its score."""
    grid = _grid(low_bin, high_bin)
    scores = _comb(heights, grid)
    return min(max(_sharpened(heights, grid[scores.argmax()]), grid[0]), grid[-1]), scores.max()


def is_clear(contours: Sequence[Contour], speeds_hz: Sequence[float]) -> bool:
    """One line could be anything. A shaft shows its first order and a higher one, or three of its orders.

    Where the band ends below the third, a resonance at half of a true shaft's speed would pass for that shaft.
    """
    if np.median([3 * hz / (c.heights.shape[1] * c.bin_hz) for c, hz in zip(contours, speeds_hz, strict=True)]) > 1:
        return False
    orders = [
        [_prominence(contour.heights, shaft_hz / contour.bin_hz, order) for order in range(1, 5)]
        for contour, shaft_hz in zip(contours, speeds_hz, strict=True)
    ]
    clear = np.median(orders, axis=0) > _CLEAR_DB
    return bool(clear.sum() >= 3 - clear[0])


def learn_speeds(contours_by_knot: Sequence[Sequence[Contour]], throttles: Array) -> Array | None:
    """Return the shaft frequency, in Hz, at each throttle; None if no line behaves like a shaft's.

    Speed must rise with throttle, and no faster than in proportion. That rules out octave slips and mains hum.
    """
    if not all(contours_by_knot):
        return None
    samples = [contours[:: len(contours) // _CONTOURS_A_KNOT + 1] for contours in contours_by_knot]
    coarsest = max((contour for contours in samples for contour in contours), key=lambda contour: contour.bin_hz)
    grid = _grid(*(hz / coarsest.bin_hz for hz in coarsest.searchable_hz)) * coarsest.bin_hz
    reach = 2 * round(_UNIT_SPREAD / _GRID_STEP) + 1
    combs = [np.array([_comb(c.heights, grid / c.bin_hz) for c in contours]) for contours in samples]
    scores = [maximum_filter1d(comb, reach, axis=1).mean(axis=0) + comb.mean(axis=0) for comb in combs]
    rises = np.log(grid[:, None] / grid)
    total, choices = scores[0], []
    for score, growth in zip(scores[1:], np.diff(np.log(np.maximum(throttles, 1e-3))), strict=True):
        allowed = np.where((rises > -_UNIT_SPREAD / 2) & (rises < growth + _UNIT_SPREAD), total, -np.inf)
        total = score + allowed.max(axis=1)
        choices.append(allowed.argmax(axis=1))
    path = [int(total.argmax())]
    for choice in reversed(choices):
        path.insert(0, choice[path[0]])
    speeds = grid[path]
    if throttles[-1] > 1.25 * throttles[0] and speeds[-1] < (1 + _UNIT_SPREAD) * speeds[0]:
        return None
    tracked = [
        contour.track(shaft_hz * (1 - _UNIT_SPREAD), shaft_hz * (1 + _UNIT_SPREAD))[0]
        for contours, shaft_hz in zip(samples, speeds, strict=True)
        for contour in contours
    ]
    return np.asarray(speeds) if is_clear([c for contours in samples for c in contours], tracked) else None

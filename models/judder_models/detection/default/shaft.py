"""Shaft speed from the spectrum: the frequency whose harmonics stand highest above the valleys between them."""

import numpy as np
from scipy.ndimage import maximum_filter1d

from judder.arrays import Array, Floats
from judder.dsp.jit import kernel

LOWEST_BIN = 6.0  # harmonics that lie closer together have no valleys
_BEYOND_BIN = 1e6
_HARMONICS = 8
_GRID_STEP = 0.004  # in natural logarithms of frequency
_UNIT_SPREAD = 0.04  # of the speed at one throttle, between units
_CHANCE_DB = 4.0  # what noise alone reaches on the best axis; it would favour half the speed, with more orders
_CLEAR_DB = 8.0
_DEEPEST_DB, _TALL_DB = -5.0, 15.0  # no one valley or foreign tone can outvote the other harmonics


def contour(spectrum: Floats) -> Floats:
    """Return each axis' spectrum in dB, smoothed over three bins."""
    return np.log10(_smoothed_power(spectrum)) * np.float32(10)


@kernel
def _smoothed_power(spectrum: Floats) -> Floats:
    power = np.full(spectrum.shape, 1e-12, np.float32)
    for line, out in zip(spectrum, power):  # noqa: B905
        for k in range(len(line) - 2):
            out[k + 1] += line[k] ** 2 + np.float32(2) * line[k + 1] ** 2 + line[k + 2] ** 2
    return power


@kernel
def _height(heights: Floats, axis: int, at: float) -> float:
    k = int(at)
    return float(heights[axis, k] + (at - k) * (heights[axis, k + 1] - heights[axis, k]))


@kernel
def prominence(heights: Floats, shaft_bin: float, order: int) -> float:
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
            height = prominence(heights, shaft_bin, order)
            if height:
                scores[i] += (min(height, _TALL_DB + (height - _TALL_DB) / 8) - _CHANCE_DB) / np.sqrt(order)
    return scores


@kernel
def _grid(low_bin: float, high_bin: float) -> Array:
    low, high = min(max(low_bin, 2.0), _BEYOND_BIN), min(max(high_bin, 2.0), _BEYOND_BIN)
    grid: Array = np.exp(np.arange(np.log(low), np.log(high) + _GRID_STEP, _GRID_STEP))
    return grid


@kernel
def track(heights: Floats, low_bin: float, high_bin: float) -> tuple[float, float]:
    """Return the likeliest shaft frequency in this range, in bins, and its score."""
    grid = _grid(low_bin, high_bin)
    scores = _comb(heights, grid)
    return grid[scores.argmax()], scores.max()


def search(heights: Floats) -> float:
    return track(heights, LOWEST_BIN, heights.shape[1] / 2)[0]


def is_clear(contours: list[Floats], shaft_bins: Array) -> bool:
    """One line could be anything. A shaft shows its first order and a higher one, or three of its orders."""
    orders = [[prominence(c, at, order) for order in range(1, 5)] for c, at in zip(contours, shaft_bins, strict=True)]
    clear = np.median(orders, axis=0) > _CLEAR_DB
    return bool(clear.sum() >= 3 - clear[0])


def learn_speeds(contours_by_knot: list[list[Floats]], throttles: Array) -> Array | None:
    """Return the shaft frequency, in bins, at each throttle; None if no line behaves like a shaft's.

    Speed must rise with throttle, and no faster than in proportion. That rules out octave slips and mains hum.
    """
    grid = _grid(LOWEST_BIN, contours_by_knot[0][0].shape[1] / 2)
    reach = 2 * round(_UNIT_SPREAD / _GRID_STEP) + 1
    combs = [np.array([_comb(c, grid) for c in contours[:: len(contours) // 48 + 1]]) for contours in contours_by_knot]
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
    contours = [
        (c, at) for knot, at in zip(contours_by_knot, speeds, strict=True) for c in knot[:: len(knot) // 48 + 1]
    ]
    tracked = np.array([track(c, at * (1 - _UNIT_SPREAD), at * (1 + _UNIT_SPREAD))[0] for c, at in contours])
    return np.asarray(speeds) if is_clear([c for c, _ in contours], tracked) else None

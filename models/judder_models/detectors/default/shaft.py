"""Shaft speed from the spectrum: the frequency whose harmonics stand highest above the valleys between them.

This is a harmonic comb. Each candidate speed scores the sum of its orders' prominences, with less weight on the higher
orders. Frequencies inside the kernels are in bins.
"""

from typing import NamedTuple

import numpy as np

from judder.arrays import Array, Floats
from judder.dsp.jit import kernel
from judder.messages.features import Spectrum
from judder_models.measures.measurements import ORDERS

LOWEST_SHAFT_BIN = 6.0  # harmonics that lie closer together have no valleys between them
GRID_STEP_SHARE = 0.004  # between candidate speeds; at the highest order of the comb, that is 3% of the shaft's speed
CLEAR_PROMINENCE_DB = 8.0  # twice what noise alone reaches
_CHANCE_PROMINENCE_DB = 4.0  # what noise reaches on the best axis; it would favour half the speed, with more orders
_COMB_ORDERS = 8  # more would add little, since each has less weight than the one before
_DEEPEST_VALLEY_DB = -5.0  # so that one missing order cannot outweigh the others
_TALL_LINE_DB = 15.0  # so that one foreign tone cannot either, a line counts in full only up to this
_TALL_LINE_COMPRESSION = 8  # dB above that count as one
_LOWEST_GRID_BIN = 2.0  # lower bins hold what is left of gravity and drift
_HIGHEST_GRID_BIN = 1e6  # beyond any spectrum; bounds the grid if a given speed is absurd
_SILENT_POWER = 1e-20  # keeps the logarithm of an empty bin finite
_LEAST_CURVATURE_DB = 1e-6  # keeps a flat crest from dividing by zero


class ShaftEstimate(NamedTuple):
    """A shaft speed, and the comb's score for it."""

    shaft_hz: float
    score_db: float


class SmoothedSpectrum(NamedTuple):
    """Each axis' power spectrum, smoothed over three bins. `heights_db` is `(axes, bins)`."""

    heights_db: Floats
    bin_hz: float

    @classmethod
    def of(cls, spectrum: Spectrum) -> "SmoothedSpectrum":
        """Smooth a line spectrum, and take it to dB."""
        return cls(np.log10(_smoothed_power(spectrum.amplitudes)) * np.float32(10), spectrum.bin_hz)

    @property
    def top_hz(self) -> float:
        """Where the last bin ends."""
        return int(self.heights_db.shape[1]) * self.bin_hz

    @property
    def slowest_shaft_hz(self) -> float:
        """The slowest shaft whose harmonics have valleys between them."""
        return LOWEST_SHAFT_BIN * self.bin_hz

    @property
    def fastest_shaft_hz(self) -> float:
        """The fastest shaft that has a harmonic in the spectrum."""
        return self.top_hz / 2

    def find_shaft(self, low_hz: float, high_hz: float) -> ShaftEstimate:
        """Return the likeliest shaft speed in this range. There always is one, however poor its score."""
        shaft_bin, score_db = _find_shaft(self.heights_db, low_hz / self.bin_hz, high_hz / self.bin_hz)
        return ShaftEstimate(shaft_bin * self.bin_hz, score_db)

    def find_shaft_near(self, expected_hz: float, slack_share: float) -> ShaftEstimate:
        """Return the likeliest shaft speed that differs from the expected one by at most this share of it."""
        return self.find_shaft(expected_hz * (1 - slack_share), expected_hz * (1 + slack_share))

    def candidates_hz(self) -> Array:
        """Return all shaft speeds that this spectrum can show, on a logarithmic grid."""
        return _grid(self.slowest_shaft_hz / self.bin_hz, self.fastest_shaft_hz / self.bin_hz) * self.bin_hz

    def comb_scores_db(self, candidates_hz: Array) -> Array:
        """Return the comb's score for each of `(candidates,)` shaft speeds."""
        return _comb_scores_db(self.heights_db, candidates_hz / self.bin_hz)

    def prominences_db(self, shaft_hz: float) -> list[float]:
        """Return by how much each of the first orders of this shaft stands over the valleys beside it."""
        return [_prominence_db(self.heights_db, shaft_hz / self.bin_hz, order) for order in range(1, ORDERS + 1)]


@kernel
def _smoothed_power(amplitudes: Floats) -> Floats:
    """Weigh each bin's power and its neighbours' by 1, 2 and 1. The first and the last bin are left empty."""
    powers = np.full(amplitudes.shape, _SILENT_POWER, np.float32)
    for spectrum, power in zip(amplitudes, powers):  # noqa: B905 (numba's zip has no `strict`)
        for k in range(len(spectrum) - 2):
            power[k + 1] += spectrum[k] ** 2 + np.float32(2) * spectrum[k + 1] ** 2 + spectrum[k + 2] ** 2
    return powers


@kernel
def _height_db(heights_db: Floats, axis: int, at_bin: float) -> float:
    """Interpolate between two bins."""
    k = int(at_bin)
    return float(heights_db[axis, k] + (at_bin - k) * (heights_db[axis, k + 1] - heights_db[axis, k]))


@kernel
def _prominence_db(heights_db: Floats, shaft_bin: float, order: int) -> float:
    """Return an order's height over its two valleys, on the axis that shows it best; 0 if it is beyond the spectrum."""
    axes, bins = heights_db.shape
    order_bin = order * shaft_bin
    if order_bin + 2 >= bins:
        return 0.0
    below_bin = order_bin - shaft_bin / 2
    above_bin = order_bin + shaft_bin / 2
    if not above_bin + 2 < bins:
        above_bin = below_bin
    best_db = _DEEPEST_VALLEY_DB
    for axis in range(axes):
        line_db = _height_db(heights_db, axis, order_bin)
        valleys_db = (_height_db(heights_db, axis, below_bin) + _height_db(heights_db, axis, above_bin)) / 2
        best_db = max(best_db, line_db - valleys_db)
    return best_db


@kernel
def _comb_scores_db(heights_db: Floats, shaft_bins: Array) -> Array:
    scores_db = np.zeros(len(shaft_bins))
    for order in range(1, _COMB_ORDERS + 1):
        for number, shaft_bin in enumerate(shaft_bins):
            prominence_db = _prominence_db(heights_db, shaft_bin, order)
            if prominence_db:
                compressed_db = _TALL_LINE_DB + (prominence_db - _TALL_LINE_DB) / _TALL_LINE_COMPRESSION
                scores_db[number] += (min(prominence_db, compressed_db) - _CHANCE_PROMINENCE_DB) / np.sqrt(order)
    return scores_db


@kernel
def _grid(low_bin: float, high_bin: float) -> Array:
    """Return candidates from `low_bin` to at least `high_bin`, each a fixed share above the one before."""
    first_bin = min(max(low_bin, _LOWEST_GRID_BIN), _HIGHEST_GRID_BIN)
    last_bin = min(max(high_bin, _LOWEST_GRID_BIN), _HIGHEST_GRID_BIN)
    grid: Array = np.exp(np.arange(np.log(first_bin), np.log(last_bin) + GRID_STEP_SHARE, GRID_STEP_SHARE))
    return grid


@kernel
def _fit_to_crests(heights_db: Floats, shaft_bin: float) -> float:
    """Return the speed that fits the crests of the first clear orders best, by least squares.

    The comb is flat on top, since its tall lines count alike, so its maximum wanders by half a bin with the noise.
    """
    weighted_bins = 0.0
    weights = 0.0
    for order in range(1, ORDERS + 1):
        centre = round(order * shaft_bin)
        reach = min(order + 1, int(shaft_bin / 3))  # the error grows with the order; stay clear of the valleys
        if centre + reach + 2 >= heights_db.shape[1]:
            continue
        if _prominence_db(heights_db, shaft_bin, order) < CLEAR_PROMINENCE_DB:
            continue
        near_db = heights_db[:, centre - reach : centre + reach + 1]
        axis, place = divmod(int(near_db.argmax()), near_db.shape[1])
        if 0 < place < 2 * reach:
            # The crest is the vertex of the parabola through the highest bin and its neighbours.
            below_db = near_db[axis, place - 1]
            top_db = near_db[axis, place]
            above_db = near_db[axis, place + 1]
            curvature_db = max(2 * top_db - below_db - above_db, _LEAST_CURVATURE_DB)
            crest_bin = centre - reach + place + (above_db - below_db) / (2 * curvature_db)
            weighted_bins += order * crest_bin
            weights += order**2
    return weighted_bins / weights if weights else shaft_bin


@kernel
def _find_shaft(heights_db: Floats, low_bin: float, high_bin: float) -> tuple[float, float]:
    """Return the likeliest shaft speed in this range, in bins, and its score."""
    grid = _grid(low_bin, high_bin)
    scores_db = _comb_scores_db(heights_db, grid)
    fitted_bin = _fit_to_crests(heights_db, grid[scores_db.argmax()])
    return min(max(fitted_bin, grid[0]), grid[-1]), scores_db.max()

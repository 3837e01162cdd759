"""What indicators are computed from: one window's levels, and the powers in its floor, bands and orders."""

import numpy as np

from judder.arrays import Array, Floats
from judder.dsp.jit import kernel
from judder.dsp.spectra import HANN_BANDWIDTH, band_power
from judder.messages.features import Features, Spectrum
from judder.windowing.features import select_axes
from judder.windowing.stretch import RATE_TOLERANCE

ORDERS = 4  # of the shaft that are measured one by one
ROTOR_SPREAD = 0.08  # of the shaft's speed, either side of an order: an aircraft's rotors turn at different speeds
_LINE_BINS = 4  # the width of one line under a Hann taper
_RESOLVED_BIN = 4.0  # a slower shaft's orders run into each other
_ROOMY_BIN = 12  # a lower line has the next order at its side
_FLOOR_PARTS = 16
BAND_EDGES_HZ = 1000 * 2 ** (np.arange(-13, 17) / 2)  # half octaves from 11 Hz, where manoeuvres end
_NARROWEST_BAND_BINS = 4  # the level of fewer is mostly chance
_SPEED_SLACK = 1.08  # by how much a healthy line may move while the condition stays the same


class Subject:
    """One window, as the indicators see it: on these axes, and up to half of `rate_hz`.

    Powers are in (m/s²)², with the axes last. NaN stands for what this window cannot show.

    Limits are learnt from `generous` subjects, so that a healthy line which drifts is no rise. Each band is then the
    loudest of itself and its copies a little higher and lower, and each order loses only the noise under it.
    """

    def __init__(
        self,
        item: Features,
        axes: str,
        rate_hz: float,
        shaft_hz: float | None,
        *,
        spread: float = ROTOR_SPREAD,
        generous: bool = False,
    ) -> None:
        self._own_axes = item.window.axes
        self.axes = axes
        self.levels = self._ordered(item.levels)
        self.vibration = self._ordered(item.vibration)
        self.velocity_band_hz = item.velocity_band_hz
        self.top_hz = min(rate_hz, item.window.rate_hz) / 2
        self.is_full_band = item.window.rate_hz >= (1 - RATE_TOLERANCE) * rate_hz
        self.nothing = np.full(len(axes), np.nan)
        self.floor = self.nothing  # (m/s²)² for each Hz
        self.bands = np.full((len(BAND_EDGES_HZ) - 1, len(axes)), np.nan)
        self.orders = np.full((ORDERS, len(axes)), np.nan)
        self.standing_orders = self.orders  # by how much each stands out from its sides
        self.faintest_order = self.nothing  # a line cannot be known to be fainter than the floor under it
        self.shaft_hz = shaft_hz
        self.order_bands_hz = np.empty((0, 2))
        if item.spectrum:
            self._measure_spectrum(item.spectrum, _SPEED_SLACK if generous else 1.0)
        if shaft_hz and (spectrum := order_spectrum(item, shaft_hz)):
            self._measure_orders(spectrum, shaft_hz, spread, generous)

    def _ordered(self, array: Floats) -> Floats:
        return select_axes(array, self._own_axes, self.axes, dimension=0)

    def _measure_spectrum(self, spectrum: Spectrum, slack: float) -> None:
        lines = self._ordered(spectrum.amplitudes)
        bins = min(lines.shape[1], round(self.top_hz / spectrum.bin_hz) + 1)
        self.floor = _floor_densities(lines, bins, spectrum.bin_hz)
        self.bands = _band_powers(lines, bins, BAND_EDGES_HZ / spectrum.bin_hz, slack)

    def _measure_orders(self, spectrum: Spectrum, shaft_hz: float, spread: float, generous: bool) -> None:
        lines = self._ordered(spectrum.amplitudes)
        bins = min(lines.shape[1], round(self.top_hz / spectrum.bin_hz) + 1)
        edges, self.orders, sides = _order_powers(lines, bins, shaft_hz / spectrum.bin_hz, spread)
        self.order_bands_hz = (edges - 0.5) * spectrum.bin_hz
        # The sides are twice as wide as the order. Taking off all they hold leaves nothing of a hump that wanders past.
        standing = np.maximum(self.orders - (sides / 2 if generous else sides), 0)
        self.faintest_order = self.floor * (_LINE_BINS * spectrum.bin_hz)
        self.standing_orders = standing + self.faintest_order


def order_spectrum(item: Features, shaft_hz: float) -> Spectrum | None:
    """Return the finest spectrum that reaches over this shaft's orders."""
    view = item.long_view
    return view.spectrum if view and (ORDERS + 0.25) * shaft_hz < view.spectrum.top_hz else item.spectrum


@kernel
def _floor_densities(lines: Floats, bins: int, bin_hz: float) -> Array:
    """The level of the quieter half of the spectrum's sixteenths. Averaging square roots keeps lines out of it."""
    densities = np.full(len(lines), np.nan)
    if bins <= _FLOOR_PARTS:
        return densities
    parts = np.empty(_FLOOR_PARTS)
    for axis, line in enumerate(lines):
        for part in range(_FLOOR_PARTS):
            piece = line[1 + part * (bins - 1) // _FLOOR_PARTS : 1 + (part + 1) * (bins - 1) // _FLOOR_PARTS]
            total = np.float32(0)
            for k in range(len(piece)):
                total += np.sqrt(piece[k])
            parts[part] = total / len(piece)
        parts.sort()
        densities[axis] = parts[: _FLOOR_PARTS // 2].mean() ** 4 / (2 * HANN_BANDWIDTH * bin_hz)
    return densities


@kernel
def _band_powers(lines: Floats, bins: int, edges: Array, slack: float) -> Array:
    """Return `(bands, axes)` for edges given in bins."""
    powers = np.full((len(edges) - 1, len(lines)), np.nan)
    for band in range(len(powers)):
        low = edges[band]
        high = edges[band + 1]
        if min(high, bins) - low < _NARROWEST_BAND_BINS:
            continue
        for axis in range(len(lines)):
            line = lines[axis, :bins]
            power = band_power(line, low, high)
            if slack > 1:
                power = max(power, band_power(line, low / slack, high / slack))
                power = max(power, band_power(line, low * slack, high * slack))
            powers[band, axis] = power
    return powers


@kernel
def _order_powers(lines: Floats, bins: int, shaft_bin: float, spread: float) -> tuple[Array, Array, Array]:
    """Return each order's first bin and the one past its last; then its power and that at its sides, for each axis."""
    edges = np.zeros((ORDERS, 2))
    powers = np.full((ORDERS, len(lines)), np.nan)
    sides = np.zeros_like(powers)
    reach = max(_LINE_BINS // 2, int(spread * shaft_bin))
    for row in range(ORDERS):
        centre = (row + 1) * shaft_bin
        first = int(centre) + 1 - reach
        stop = int(centre) + 1 + reach
        if shaft_bin < _RESOLVED_BIN or centre + _LINE_BINS / 2 + 1 >= bins:
            break
        edges[row, 0] = first
        edges[row, 1] = min(stop, bins)
        for axis in range(len(lines)):
            line = lines[axis, :bins]
            powers[row, axis] = band_power(line, first, stop)
            if shaft_bin >= _ROOMY_BIN:
                sides[row, axis] += band_power(line, first - 1 - 2 * reach, first - 1)
                sides[row, axis] += band_power(line, stop + 1, stop + 1 + 2 * reach)
    return edges, powers, sides

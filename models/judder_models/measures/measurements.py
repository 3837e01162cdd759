"""What indicators are computed from: one window's levels, and the powers in its floor, bands and orders."""

import numpy as np

from judder.arrays import Array, Floats
from judder.dsp.jit import kernel
from judder.dsp.spectra import HANN_BANDWIDTH, band_power
from judder.messages.features import Features, Spectrum
from judder.windowing.features import select_axes
from judder.windowing.stretch import RATE_TOLERANCE

ORDERS = 4  # of the shaft that are measured one by one; imbalance and misalignment show in these
ROTOR_SPREAD_SHARE = 0.08  # of the shaft's speed, either side of an order: a craft's rotors turn at different speeds
BAND_EDGES_HZ = 1000 * 2 ** (np.arange(-13, 17) / 2)  # half octaves from 11 Hz, where manoeuvres end
_ROOM_ABOVE_ORDERS = 0.25  # in orders: a spectrum must also hold what lies beside the highest one
_LINE_BINS = 4  # the width of one line under a Hann taper
_LOWEST_SHAFT_BIN = 4.0  # a slower shaft's orders are closer than a line is wide, and run into each other
_LOWEST_SHAFT_BIN_FOR_SIDES = 12  # beside a slower shaft's order lies the next order, and not noise
_FLOOR_PARTS = 16  # of the spectrum; with fewer, a resonance would lift a larger share of them
_NARROWEST_BAND_BINS = 4  # the level of fewer is mostly chance
_DRIFT_RATIO = 1.08  # by which a healthy line's frequency may move while the condition stays the same


class Measurements:
    """One window, on the given axes and up to half of `rate_hz`. Its orders need `shaft_hz`.

    Powers are in (m/s²)², with the axes last. NaN stands for what this window cannot show.

    Limits are learnt with `allow_drift`, so that a healthy line which moves a little is no rise. Each band is then the
    loudest of itself and its copies a little higher and lower, and each order loses only the noise under it.
    """

    def __init__(
        self,
        item: Features,
        *,
        axes: str,
        rate_hz: float,
        shaft_hz: float | None,
        spread_share: float = ROTOR_SPREAD_SHARE,
        allow_drift: bool = False,
    ) -> None:
        self.features = item
        self.axes = axes
        self.shaft_hz = shaft_hz
        self.top_hz = min(rate_hz, item.window.rate_hz) / 2
        self.is_full_band = item.window.rate_hz >= (1 - RATE_TOLERANCE) * rate_hz
        self.levels = self._on_axes(item.levels)  # (axes, Level)
        self.vibration = self._on_axes(item.vibration)  # (axes, Vibration)
        self.unmeasured = np.full(len(axes), np.nan)

        self.floor_density = self.unmeasured  # (axes,), in (m/s²)² for each Hz
        self.bands = np.full((len(BAND_EDGES_HZ) - 1, len(axes)), np.nan)
        if item.spectrum:
            self._measure_floor_and_bands(item.spectrum, allow_drift=allow_drift)

        self.orders = np.full((ORDERS, len(axes)), np.nan)
        self.prominent_orders = self.orders  # by how much each stands out from its sides, and at least the floor
        self.floor_under_a_line = self.unmeasured  # (axes,): a line cannot be known to be fainter than this
        self.order_bands_hz = np.empty((0, 2))  # (orders, 2): the edges between which each was measured
        if shaft_hz:
            self._measure_orders(shaft_hz, spread_share, allow_drift=allow_drift)

    def _on_axes(self, array: Floats) -> Floats:
        return select_axes(array, self.features.window.axes, self.axes, dimension=0)

    def _bins_in_band(self, spectrum: Spectrum) -> int:
        return min(int(spectrum.amplitudes.shape[1]), round(self.top_hz / spectrum.bin_hz) + 1)

    def _measure_floor_and_bands(self, spectrum: Spectrum, *, allow_drift: bool) -> None:
        amplitudes = self._on_axes(spectrum.amplitudes)
        bins = self._bins_in_band(spectrum)
        drift_ratio = _DRIFT_RATIO if allow_drift else 1.0
        self.floor_density = _floor_densities(amplitudes, bins, spectrum.bin_hz)
        self.bands = _band_powers(amplitudes, bins, BAND_EDGES_HZ / spectrum.bin_hz, drift_ratio)

    def _measure_orders(self, shaft_hz: float, spread_share: float, *, allow_drift: bool) -> None:
        spectrum = order_spectrum(self.features, shaft_hz)
        if not spectrum:
            return
        amplitudes = self._on_axes(spectrum.amplitudes)
        bins = self._bins_in_band(spectrum)
        edge_bins, orders, sides = _order_powers(amplitudes, bins, shaft_hz / spectrum.bin_hz, spread_share)
        self.orders = orders
        self.order_bands_hz = (edge_bins - 0.5) * spectrum.bin_hz  # a bin starts half a bin below its centre
        self.floor_under_a_line = self.floor_density * (_LINE_BINS * spectrum.bin_hz)
        # The sides are twice as wide as the order, so half of their power is the noise under it. Taking off all of it
        # leaves nothing of a broad hump that wanders past.
        background = sides / 2 if allow_drift else sides
        self.prominent_orders = np.maximum(orders - background, 0) + self.floor_under_a_line


def order_spectrum(item: Features, shaft_hz: float) -> Spectrum | None:
    """Return the finest spectrum that reaches over this shaft's orders, or None for a window that is not whole."""
    if item.long_view and (ORDERS + _ROOM_ABOVE_ORDERS) * shaft_hz < item.long_view.spectrum.top_hz:
        return item.long_view.spectrum
    return item.spectrum


@kernel
def _floor_densities(amplitudes: Floats, bins: int, bin_hz: float) -> Array:
    """Return `(axes,)`: the power density in the quieter half of the spectrum's parts.

    It averages the square roots of the amplitudes, on which a tall line has little effect.
    """
    densities = np.full(len(amplitudes), np.nan)
    if bins <= _FLOOR_PARTS:
        return densities
    mean_roots = np.empty(_FLOOR_PARTS)
    for axis, spectrum in enumerate(amplitudes):
        for part in range(_FLOOR_PARTS):
            first = 1 + part * (bins - 1) // _FLOOR_PARTS
            stop = 1 + (part + 1) * (bins - 1) // _FLOOR_PARTS
            piece = spectrum[first:stop]
            total = np.float32(0)
            for k in range(len(piece)):
                total += np.sqrt(piece[k])
            mean_roots[part] = total / len(piece)
        mean_roots.sort()
        squared_amplitude = mean_roots[: _FLOOR_PARTS // 2].mean() ** 4
        densities[axis] = squared_amplitude / (2 * HANN_BANDWIDTH * bin_hz)
    return densities


@kernel
def _band_powers(amplitudes: Floats, bins: int, edge_bins: Array, drift_ratio: float) -> Array:
    """Return `(bands, axes)`. With a `drift_ratio` over 1, each band is also tried that much lower and higher."""
    powers = np.full((len(edge_bins) - 1, len(amplitudes)), np.nan)
    for band in range(len(powers)):
        low_bin = edge_bins[band]
        high_bin = edge_bins[band + 1]
        if min(high_bin, bins) - low_bin < _NARROWEST_BAND_BINS:
            continue
        for axis in range(len(amplitudes)):
            spectrum = amplitudes[axis, :bins]
            power = band_power(spectrum, low_bin, high_bin)
            if drift_ratio > 1:
                power = max(power, band_power(spectrum, low_bin / drift_ratio, high_bin / drift_ratio))
                power = max(power, band_power(spectrum, low_bin * drift_ratio, high_bin * drift_ratio))
            powers[band, axis] = power
    return powers


@kernel
def _order_powers(amplitudes: Floats, bins: int, shaft_bin: float, spread_share: float) -> tuple[Array, Array, Array]:
    """Return three arrays with a row for each order.

    They are its first bin and the one past its last; its power on each axis; and the power at its two sides together.
    """
    edge_bins = np.zeros((ORDERS, 2))
    powers = np.full((ORDERS, len(amplitudes)), np.nan)
    sides = np.zeros_like(powers)
    reach_bins = max(_LINE_BINS // 2, int(spread_share * shaft_bin))
    width_bins = 2 * reach_bins
    for row in range(ORDERS):
        centre = (row + 1) * shaft_bin
        first = int(centre) + 1 - reach_bins
        stop = int(centre) + 1 + reach_bins
        if shaft_bin < _LOWEST_SHAFT_BIN or centre + _LINE_BINS / 2 + 1 >= bins:
            break
        edge_bins[row, 0] = first
        edge_bins[row, 1] = min(stop, bins)
        for axis in range(len(amplitudes)):
            spectrum = amplitudes[axis, :bins]
            powers[row, axis] = band_power(spectrum, first, stop)
            if shaft_bin >= _LOWEST_SHAFT_BIN_FOR_SIDES:  # each side lies one bin clear of the order
                sides[row, axis] += band_power(spectrum, first - 1 - width_bins, first - 1)
                sides[row, axis] += band_power(spectrum, stop + 1, stop + 1 + width_bins)
    return edge_bins, powers, sides

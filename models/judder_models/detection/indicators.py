"""The physical quantities that rise when a machine gets worse.

To add one, write its function and give it a line in `_FIXED`. Baselines, verdicts and readings take it from there.
A baseline that was learnt without it has no limit for it.

Each function returns, for each axis, the square of its quantity (kurtosis is a power already), or NaN.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from judder.arrays import Array, Floats
from judder.dsp.jit import kernel
from judder.dsp.spectra import HANN_BANDWIDTH, band_power
from judder.dsp.velocity import Band
from judder.messages.features import Features, Level, Spectrum, Vibration
from judder.windowing.features import select_axes
from judder.windowing.stretch import RATE_TOLERANCE

ORDERS = 4  # of the shaft that are measured one by one
ROTOR_SPREAD = 0.08  # of the shaft's speed, either side of an order: an aircraft's rotors turn at different speeds
_LINE_BINS = 4  # the width of one line under a Hann taper
_RESOLVED_BIN = 4.0  # a slower shaft's orders run into each other
_ROOMY_BIN = 12  # a lower line has the next order at its side
_FLOOR_PARTS = 16
_GAUSSIAN_KURTOSIS = 3.0
_BAND_EDGES_HZ = 1000 * 2 ** (np.arange(-13, 17) / 2)  # half octaves from 11 Hz, where manoeuvres end
_NARROWEST_BAND_BINS = 4  # the level of fewer is mostly chance
_SPEED_SLACK = 1.08  # by how much a healthy line may move while the condition stays the same


class Subject:
    """One window, as the indicators see it: on these axes, and up to half of `rate_hz`.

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
        self.bands = np.full((len(_BAND_EDGES_HZ) - 1, len(axes)), np.nan)
        self.orders = self.standing_orders = self.bands[:ORDERS]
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
        self.bands = _band_powers(lines, bins, _BAND_EDGES_HZ / spectrum.bin_hz, slack)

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


@dataclass(frozen=True, kw_only=True)
class Indicator:
    name: str  # in baselines and readings, so it never changes
    words: str  # in a sentence
    unit: str
    measure: Callable[[Subject], Array]
    # The least rise that is a fault, however tight the baseline. 3 dB doubles the energy; 4 and 8 dB are the
    # narrowest and the widest step between the zones of ISO 20816. Infinite for what only serves as evidence.
    least_rise_db: float = math.inf
    band_hz: Band | None = None  # if it is the level in a fixed band
    order: int | None = None  # if it is the level at one order of the shaft
    is_shape: bool = False  # it describes the waveform, not its size, and falls again as damage spreads
    is_robust: bool = False  # neither a knock nor lost samples move it
    turns: bool = False  # its force turns with the shaft, and how the axes share it is up to the mounting
    db_per_decade: float = 20.0  # of its value


def _first_order(subject: Subject) -> Array:
    return np.asarray(subject.standing_orders[0])


def _harmonics(subject: Subject) -> Array:
    """The geometric mean of the higher orders, since any one of them may sit on a resonance.

    One that has left the band counts as the floor, so that the mean does not leap as the shaft speeds up.
    """
    return _geometric_mean(subject.standing_orders[1:], subject.faintest_order)


def _overall(subject: Subject) -> Array:
    return np.square(subject.vibration[:, Vibration.MEDIAN_RMS])


def _velocity(subject: Subject) -> Array:
    return np.square(subject.levels[:, Level.VELOCITY_RMS]) if subject.velocity_band_hz else subject.nothing


def _floor(subject: Subject) -> Array:
    """What the whole band would hold without its lines and humps."""
    return subject.floor * subject.top_hz if subject.is_full_band else subject.nothing


def _kurtosis(subject: Subject) -> Array:
    """Less than noise has only means that a tone prevails."""
    kurtosis = np.maximum(subject.vibration[:, Vibration.KURTOSIS], _GAUSSIAN_KURTOSIS)
    return kurtosis if subject.is_full_band else subject.nothing


def _modulation(subject: Subject) -> Array:
    return np.square(subject.vibration[:, Vibration.MODULATION]) if subject.is_full_band else subject.nothing


def _order(order: int, subject: Subject) -> Array:
    return np.asarray(subject.orders[order - 1])


def _band(number: int, subject: Subject) -> Array:
    return np.asarray(subject.bands[number])


FIRST_ORDER = Indicator(name="first_order", words="1x", unit="m/s2", measure=_first_order, least_rise_db=3, turns=True)
HARMONICS = Indicator(  # they swing with any resonance that they pass
    name="harmonics", words="shaft harmonics", unit="m/s2", measure=_harmonics, least_rise_db=8, turns=True
)
OVERALL = Indicator(
    name="overall", words="overall vibration", unit="m/s2", measure=_overall, least_rise_db=4, is_robust=True
)
VELOCITY = Indicator(name="velocity", words="velocity RMS", unit="mm/s", measure=_velocity, least_rise_db=4)
FLOOR = Indicator(name="floor", words="noise floor", unit="m/s2", measure=_floor, least_rise_db=4)
KURTOSIS = Indicator(
    name="kurtosis", words="impacts", unit="1", measure=_kurtosis, least_rise_db=3, is_shape=True, db_per_decade=10
)
MODULATION = Indicator(
    name="modulation", words="repeating impacts", unit="1", measure=_modulation, least_rise_db=6, is_shape=True
)
_FIXED = (FIRST_ORDER, HARMONICS, OVERALL, VELOCITY, FLOOR, KURTOSIS, MODULATION)
_LEAST_BAND_RISE_DB = 6.0  # twice the amplitude; with a dozen bands, one of them often rises by less


@lru_cache(maxsize=64)
def indicators_at(rate_hz: float) -> tuple[Indicator, ...]:
    """Return the indicators that this sample rate has: the fixed ones, each order, and the bands, lowest first."""
    orders = [
        Indicator(name=f"order_{k}x", words=f"{k}x", unit="m/s2", measure=partial(_order, k), order=k)
        for k in range(1, ORDERS + 1)
    ]
    bands = [
        Indicator(
            name=f"band_{low_hz:.0f}_{high_hz:.0f}",
            words="band level",
            unit="m/s2",
            measure=partial(_band, number),
            least_rise_db=_LEAST_BAND_RISE_DB,
            band_hz=(low_hz, min(high_hz, rate_hz / 2)),
        )
        for number, (low_hz, high_hz) in enumerate(
            zip(_BAND_EDGES_HZ.tolist(), _BAND_EDGES_HZ[1:].tolist(), strict=False)
        )
        if low_hz < rate_hz / 2
    ]
    return (*_FIXED, *orders, *bands)


class Table:
    """The indicators of one sample rate. Their arrays are `(indicators, axes + 1)`, the last column for all axes."""

    def __init__(self, rate_hz: float) -> None:
        self.indicators = indicators_at(rate_hz)
        self.shapes = self.mask(lambda indicator: indicator.is_shape)
        self.robust = self.mask(lambda indicator: indicator.is_robust)
        self.turning = self.mask(lambda indicator: indicator.turns)
        self.bands = self.mask(lambda indicator: indicator.band_hz is not None)
        self.accelerations = self.mask(lambda indicator: indicator.unit == "m/s2")

    def mask(self, test: Callable[[Indicator], bool]) -> Array:
        return np.array([test(indicator) for indicator in self.indicators])

    def row(self, indicator: Indicator) -> int:
        return self.indicators.index(indicator)

    def powers(self, subject: Subject) -> Array:
        """Return `(indicators, axes)`."""
        return np.array([indicator.measure(subject) for indicator in self.indicators], float)

    def decibels(self, powers: Array) -> Floats:
        """Add the column for all axes, and return dB re 1 of each unit. Levels add up; shapes are averaged."""
        return _decibels(powers, self.shapes)


table_at = lru_cache(maxsize=64)(Table)


@kernel
def _decibels(powers: Array, shapes: Array) -> Floats:
    rows, axes = powers.shape
    decibels = np.full((rows, axes + 1), np.nan, np.float32)
    for row in range(rows):
        total = 0.0
        for axis in range(axes):
            total += max(powers[row, axis], 0.0) if powers[row, axis] == powers[row, axis] else np.nan
            if powers[row, axis] > 0:
                decibels[row, axis] = 10 * np.log10(powers[row, axis])
        if total > 0:
            decibels[row, axes] = 10 * np.log10(total / axes if shapes[row] else total)
    return decibels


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


@kernel
def _geometric_mean(powers: Array, stand_in: Array) -> Array:
    """Over the rows. `stand_in` takes the place of any but the first that was not measured."""
    product = powers[0].copy()
    for row in powers[1:]:
        product *= stand_in if np.isnan(row[0]) else row
    mean: Array = product ** (1 / len(powers))
    return mean

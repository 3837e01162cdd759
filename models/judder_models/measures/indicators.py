"""The physical quantities that rise when a machine gets worse.

To add one, write its function and give it a line in `_FIXED`. Baselines, verdicts and readings take it from there.
A baseline that was learnt without it has no limit for it.

Each function returns, for each axis, the square of its quantity (kurtosis is a power already), or NaN.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import pairwise

import numpy as np

from judder.arrays import Array, Floats
from judder.dsp.jit import kernel
from judder.dsp.velocity import Band
from judder.window_figures import Level, Vibration
from judder_models.measures.subject import BAND_EDGES_HZ, ORDERS, Subject

_GAUSSIAN_KURTOSIS = 3.0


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
        for number, (low_hz, high_hz) in enumerate(pairwise(BAND_EDGES_HZ.tolist()))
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
        self.orders = self.mask(lambda indicator: indicator.order is not None)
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
def _geometric_mean(powers: Array, stand_in: Array) -> Array:
    """Over the rows. `stand_in` takes the place of any but the first that was not measured."""
    product = powers[0].copy()
    for row in powers[1:]:
        product *= stand_in if np.isnan(row[0]) else row
    mean: Array = product ** (1 / len(powers))
    return mean

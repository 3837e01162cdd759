"""The physical quantities that rise when a machine gets worse.

To add one, write its function and give it a line in `_FIXED`. Baselines, verdicts and readings take it from there.
A baseline that was learnt without it has no limit for it.

Each function returns `(axes,)` powers: the square of its quantity, or NaN if the window cannot show it. Kurtosis is a
ratio of powers already, and is not squared.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import pairwise

import numpy as np

from judder.arrays import Array
from judder.dsp.jit import kernel
from judder.dsp.velocity import Band
from judder.window_figures import Level, Vibration
from judder_models.measures.measurements import BAND_EDGES_HZ, ORDERS, Measurements

ACCELERATION_UNIT = "m/s2"
_GAUSSIAN_KURTOSIS = 3.0  # that of noise
_LEAST_BAND_RISE_DB = 6.0  # twice the amplitude; with a dozen bands, one of them often rises by less


@dataclass(frozen=True, kw_only=True)
class Indicator:
    """One quantity: what it is called, how it is measured, and how it behaves."""

    name: str  # in baselines and readings, so it never changes
    words: str  # in a sentence
    unit: str
    measure: Callable[[Measurements], Array]
    least_rise_db: float = math.inf  # that is a fault, however tight the baseline; infinite for what is only evidence
    band_hz: Band | None = None  # if it is the level in a fixed band
    order: int | None = None  # if it is the level at one order of the shaft
    is_shape: bool = False  # it describes the waveform, not its size, and falls again as damage spreads
    is_robust: bool = False  # neither a knock nor lost samples move it
    is_rotating: bool = False  # its force turns with the shaft, so the mounting decides how the axes share it
    db_per_decade: float = 20.0  # of its value: 20 for an amplitude, 10 for a power

    @property
    def low_hz(self) -> float:
        """The lower edge of its band. It is NaN if there is no fixed band, so that any comparison is false."""
        low_hz, _ = self.band_hz or (math.nan, math.nan)
        return low_hz

    @property
    def high_hz(self) -> float:
        """The upper edge of its band, or NaN as for `low_hz`."""
        _, high_hz = self.band_hz or (math.nan, math.nan)
        return high_hz


def _first_order(window: Measurements) -> Array:
    return np.asarray(window.prominent_orders[0])


def _harmonics(window: Measurements) -> Array:
    """The geometric mean of the higher orders, since any one of them may sit on a resonance.

    One that has left the band counts as the floor, so that the mean does not leap as the shaft speeds up.
    """
    return _geometric_mean(window.prominent_orders[1:], window.floor_under_a_line)


def _overall(window: Measurements) -> Array:
    return np.square(window.vibration[:, Vibration.MEDIAN_RMS])


def _velocity(window: Measurements) -> Array:
    if not window.features.velocity_band_hz:
        return window.unmeasured
    return np.square(window.levels[:, Level.VELOCITY_RMS])


def _floor(window: Measurements) -> Array:
    """What the whole band would hold without its lines and humps."""
    if not window.is_full_band:
        return window.unmeasured
    return np.asarray(window.floor_density * window.top_hz)


def _kurtosis(window: Measurements) -> Array:
    """A kurtosis under that of noise only means that a tone prevails, so it counts as that of noise."""
    if not window.is_full_band:
        return window.unmeasured
    return np.maximum(window.vibration[:, Vibration.KURTOSIS], _GAUSSIAN_KURTOSIS)


def _modulation(window: Measurements) -> Array:
    if not window.is_full_band:
        return window.unmeasured
    return np.square(window.vibration[:, Vibration.MODULATION])


def _order(order: int, window: Measurements) -> Array:
    return np.asarray(window.orders[order - 1])


def _band(number: int, window: Measurements) -> Array:
    return np.asarray(window.bands[number])


FIRST_ORDER = Indicator(
    name="first_order",
    words="1x",
    unit=ACCELERATION_UNIT,
    measure=_first_order,
    least_rise_db=3,  # twice the energy
    is_rotating=True,
)
HARMONICS = Indicator(
    name="harmonics",
    words="shaft harmonics",
    unit=ACCELERATION_UNIT,
    measure=_harmonics,
    least_rise_db=8,  # the widest step between the zones of ISO 20816, since they swing as they pass a resonance
    is_rotating=True,
)
OVERALL = Indicator(
    name="overall",
    words="overall vibration",
    unit=ACCELERATION_UNIT,
    measure=_overall,
    least_rise_db=4,  # the narrowest step between the zones of ISO 20816
    is_robust=True,
)
VELOCITY = Indicator(
    name="velocity",
    words="velocity RMS",
    unit="mm/s",
    measure=_velocity,
    least_rise_db=4,  # the narrowest step between the zones of ISO 20816
)
FLOOR = Indicator(
    name="floor",
    words="noise floor",
    unit=ACCELERATION_UNIT,
    measure=_floor,
    least_rise_db=4,  # the narrowest step between the zones of ISO 20816
)
KURTOSIS = Indicator(
    name="kurtosis",
    words="impacts",
    unit="1",
    measure=_kurtosis,
    least_rise_db=3,  # a kurtosis of 6, where noise has 3
    is_shape=True,
    db_per_decade=10,
)
MODULATION = Indicator(
    name="modulation",
    words="repeating impacts",
    unit="1",
    measure=_modulation,
    least_rise_db=6,  # twice the depth
    is_shape=True,
)
_FIXED = (FIRST_ORDER, HARMONICS, OVERALL, VELOCITY, FLOOR, KURTOSIS, MODULATION)


@lru_cache(maxsize=64)
def indicators_at(rate_hz: float) -> tuple[Indicator, ...]:
    """Return the indicators that this sample rate has: the fixed ones, each order, and the bands, lowest first."""
    orders = [_order_indicator(order) for order in range(1, ORDERS + 1)]
    return (*_FIXED, *orders, *_band_indicators(top_hz=rate_hz / 2))


def _order_indicator(order: int) -> Indicator:
    return Indicator(
        name=f"order_{order}x",
        words=f"{order}x",
        unit=ACCELERATION_UNIT,
        measure=partial(_order, order),
        order=order,
    )


def _band_indicators(*, top_hz: float) -> list[Indicator]:
    bands = []
    for number, (low_hz, high_hz) in enumerate(pairwise(BAND_EDGES_HZ.tolist())):
        if low_hz < top_hz:
            band = Indicator(
                name=f"band_{low_hz:.0f}_{high_hz:.0f}",
                words="band level",
                unit=ACCELERATION_UNIT,
                measure=partial(_band, number),
                least_rise_db=_LEAST_BAND_RISE_DB,
                band_hz=(low_hz, min(high_hz, top_hz)),
            )
            bands.append(band)
    return bands


@kernel
def _geometric_mean(powers: Array, substitute: Array) -> Array:
    """Map `(rows, axes)` to `(axes,)`. `substitute` takes the place of any row but the first that was not measured."""
    product = powers[0].copy()
    for row in powers[1:]:
        product *= substitute if np.isnan(row[0]) else row
    mean: Array = product ** (1 / len(powers))
    return mean

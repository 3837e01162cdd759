"""Takes from the indicators all that something other than damage could have added.

Powers are `(indicators, axes)`, and the healthy levels `(indicators, channels)` in dB.
"""

import numpy as np

from judder.arrays import Array, Floats
from judder.dsp.jit import kernel
from judder.window_figures import Vibration
from judder_models.measures.health import Health
from judder_models.measures.indicator_table import ALL_AXES, IndicatorTable
from judder_models.measures.indicators import HARMONICS
from judder_models.measures.measurements import BAND_EDGES_HZ, Measurements

_MENDING_ERROR_RATIO = 2.0  # a guess that is unrelated to the true sample is off by twice the signal's power
_LINE_GONE_SHARE = 0.1  # with less than this share of a band's healthy power, the band's main line is absent
_MOVED_LINE_GAIN = 4.0  # in power: the next band is 1.41 times the speed, and force grows with its square


def rounding_power(step_ms2: float) -> float:
    """Return the power of the quantisation noise of a sensor with steps of this size, in (m/s²)²."""
    return step_ms2**2 / 12


def corrected_powers(
    powers: Array, healthy_max_db: Floats, *, table: IndicatorTable, window: Measurements, health: Health
) -> Array:
    """Return a copy of `powers` that holds only what the machine itself must have added.

    A figure of zero or less shows no rise, and NaN stands for one that cannot be trusted at all.
    """
    corrected = _less_moved_lines(powers, healthy_max_db, table.is_band)
    if window.shaft_hz:
        gain = _foreign_lines_gain(powers, healthy_max_db, table.is_order, table.is_band, window.shaft_hz)
        corrected[table.row(HARMONICS)] /= gain

    has_false_samples = window.features.mended_share or health.coarser_step_ms2 or not window.is_full_band
    if has_false_samples:
        corrected[table.is_acceleration & ~table.is_robust] -= _error_powers(healthy_max_db, table, window, health)
    if health.is_uneven:
        corrected[~table.is_robust] = np.nan
    if health.gravity_ratio > 1:
        # A wrong scale and a hard turn both make the machine seem louder by as much as gravity does.
        corrected[~table.is_shape] /= health.gravity_ratio**2
    return corrected


def _error_powers(healthy_max_db: Floats, table: IndicatorTable, window: Measurements, health: Health) -> Array:
    """Return `(axes,)`: the power of the errors of mending, rounding and aliasing, which can land at any frequency."""
    mending = _MENDING_ERROR_RATIO * window.features.mended_share * np.square(window.vibration[:, Vibration.RMS])
    errors: Array = mending + rounding_power(health.coarser_step_ms2)
    if not window.is_full_band:  # a slower sensor may fold down all that lies above its own band
        is_above = table.mask(lambda indicator: indicator.high_hz > window.top_hz)
        errors = errors + np.nansum(10 ** (healthy_max_db[is_above, :ALL_AXES] / 10), axis=0)
    return errors


@kernel
def _less_moved_lines(powers: Array, healthy_max_db: Floats, is_band: Array) -> Array:
    """Where a band has lost its line, take that line's power off both neighbouring bands.

    With a change of speed that nothing reported, a line leaves its band for the next, and the machine is no worse.
    """
    remaining = powers.copy()
    for row in np.flatnonzero(is_band):
        healthy_power = 10 ** (healthy_max_db[row, ALL_AXES] / 10)
        has_lost_line = powers[row].sum() < _LINE_GONE_SHARE * healthy_power
        if not has_lost_line:
            continue
        for neighbour in row - 1, row + 1:
            if neighbour < len(powers) and is_band[neighbour]:
                remaining[neighbour] -= _MOVED_LINE_GAIN * 10 ** (healthy_max_db[row, :ALL_AXES] / 10)
    return remaining


@kernel
def _foreign_lines_gain(
    powers: Array, healthy_max_db: Floats, is_order: Array, is_band: Array, shaft_hz: float
) -> float:
    """Return the factor by which lines that are not the shaft's have lifted the geometric mean of 2x and up.

    The mains' hum and aliased lines wander across the orders. If most of what filled a band is gone, and an order
    fills it instead, that order has risen by no more than the band.
    """
    harmonic_rows = np.flatnonzero(is_order)[1:]
    band_rows = np.flatnonzero(is_band)
    gain = 1.0
    for order, row in enumerate(harmonic_rows, 2):
        band = np.searchsorted(BAND_EDGES_HZ, order * shaft_hz) - 1
        if not 0 <= band < len(band_rows):
            continue
        order_power = powers[row].sum()
        band_power = powers[band_rows[band]].sum()
        healthy_order_power = 10 ** (healthy_max_db[row, ALL_AXES] / 10)
        healthy_band_power = 10 ** (healthy_max_db[band_rows[band], ALL_AXES] / 10)
        fills_band = order_power > band_power / 2
        was_faint = healthy_order_power < _LINE_GONE_SHARE * healthy_band_power
        rest_is_gone = band_power - order_power < healthy_band_power / 2
        if fills_band and was_faint and rest_is_gone:
            order_gain = order_power / healthy_order_power
            band_gain = max(1.0, band_power / healthy_band_power)
            gain *= max(1.0, order_gain / band_gain)
    return float(gain ** (1 / len(harmonic_rows)))

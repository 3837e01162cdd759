"""Takes from the indicators all that something other than damage could have added. Powers are `(indicators, axes)`."""

import numpy as np

from judder.arrays import Array, Floats
from judder.dsp.jit import kernel
from judder.messages.features import Features
from judder.window_figures import Vibration
from judder_models.measures.health import Health
from judder_models.measures.indicators import HARMONICS, Table
from judder_models.measures.subject import BAND_EDGES_HZ, Subject

_GUESS_ERROR = 2.0  # a guessed sample is off by up to this many times the signal's power
_LINE_LEFT = 0.1  # a band with less than this share of its healthy power has lost a line
_MOVED_GAIN = 4.0  # in power, by which a line grows on its way to the next band: the square of 1.41 times the speed


def beyond_doubt(
    powers: Array, healthy_max_db: Floats, table: Table, item: Features, subject: Subject, health: Health
) -> Array:
    """Return what is left of `powers`. A figure of zero or less shows no rise."""
    certain = _less_moved_lines(powers, healthy_max_db, table.bands)
    if subject.shaft_hz:
        passing = _passing_lines_gain(powers, healthy_max_db, table.orders, table.bands, subject.shaft_hz)
        certain[table.row(HARMONICS)] /= passing
    is_sound = not (item.mended_share or health.rough or health.coarser_step_ms2 or health.gravity_ratio > 1)
    if is_sound and subject.is_full_band:
        return certain
    # Guessed and rounded samples err anywhere in the spectrum. So does what a slower sensor folds down.
    stray = _GUESS_ERROR * item.mended_share * np.square(subject.vibration[:, Vibration.RMS])
    stray = stray + health.coarser_step_ms2**2 / 12
    if not subject.is_full_band:
        folded = table.mask(lambda indicator: bool(indicator.band_hz and indicator.band_hz[1] > subject.top_hz))
        stray = stray + np.nansum(10 ** (healthy_max_db[folded, :-1] / 10), axis=0)
    certain[table.accelerations & ~table.robust] -= stray
    if health.rough:
        certain[~table.robust] = np.nan
    # A wrong scale and a hard turn both make the machine seem louder by as much as gravity does.
    certain[~table.shapes] /= max(1.0, health.gravity_ratio) ** 2
    return certain


@kernel
def _less_moved_lines(powers: Array, healthy_max_db: Floats, is_band: Array) -> Array:
    """With a change of speed that nothing reported, a line leaves its band for the next, and is no worse."""
    remaining = powers.copy()
    for row in np.flatnonzero(is_band):
        if not powers[row].sum() < _LINE_LEFT * 10 ** (healthy_max_db[row, -1] / 10):
            continue
        for neighbour in row - 1, row + 1:
            if neighbour < len(powers) and is_band[neighbour]:
                remaining[neighbour] -= _MOVED_GAIN * 10 ** (healthy_max_db[row, :-1] / 10)
    return remaining


@kernel
def _passing_lines_gain(
    powers: Array, healthy_max_db: Floats, is_order: Array, is_band: Array, shaft_hz: float
) -> float:
    """Return by how much lines that are not the shaft's have lifted the geometric mean of 2x and up.

    The mains' hum and aliased lines wander across the orders. If most of what filled a band is gone, and an order
    rules it instead, that order has risen by no more than the band.
    """
    higher_orders = np.flatnonzero(is_order)[1:]
    bands = np.flatnonzero(is_band)
    gain = 1.0
    for order, row in enumerate(higher_orders, 2):
        band = np.searchsorted(BAND_EDGES_HZ, order * shaft_hz) - 1
        if not 0 <= band < len(bands):
            continue
        order_power = powers[row].sum()
        band_power = powers[bands[band]].sum()
        healthy_order_power = 10 ** (healthy_max_db[row, -1] / 10)
        healthy_band_power = 10 ** (healthy_max_db[bands[band], -1] / 10)
        has_come_to_rule = order_power > band_power / 2 and healthy_order_power < _LINE_LEFT * healthy_band_power
        if has_come_to_rule and band_power - order_power < healthy_band_power / 2:
            gain *= max(1.0, order_power / healthy_order_power / max(1.0, band_power / healthy_band_power))
    return float(gain ** (1 / len(higher_orders)))

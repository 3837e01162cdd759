"""Takes from the indicators all that something other than damage could have added. Powers are `(indicators, axes)`."""

import numpy as np

from judder.arrays import Array, Floats
from judder.dsp.jit import kernel
from judder.messages.features import Features, Vibration
from judder_models.detection.health import Health
from judder_models.detection.indicators import Table
from judder_models.detection.subject import Subject

_GUESS_ERROR = 2.0  # a guessed sample is off by up to this many times the signal's power
_LINE_LEFT = 0.1  # a band with less than this share of its healthy power has lost a line
_MOVED_GAIN = 4.0  # in power, by which a line grows on its way to the next band: the square of 1.41 times the speed


def beyond_doubt(
    powers: Array, healthy_max_db: Floats, table: Table, item: Features, subject: Subject, health: Health
) -> Array:
    """Return what is left of `powers`. A figure of zero or less shows no rise."""
    certain = _less_moved_lines(powers, healthy_max_db, table.bands)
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

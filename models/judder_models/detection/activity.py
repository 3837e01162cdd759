"""Which windows of a healthy recording show the machine running steadily. No level is fixed: all is relative."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import median_filter

from judder.arrays import Array
from judder.messages.features import Features, Level

IDLE_DB = 10.0  # this far below the quietest running, a machine is off, starting or stopping
_APART_DB = 15.0
_LINE_DB = 10.0


def level_db(item: Features, level: Level = Level.RMS) -> float:
    figures = item.arrays["band_levels"][:, level]
    return float(10 * np.log10(figures @ figures + 1e-30))


def overall_rms(features: Sequence[Features]) -> Array:
    return np.array([10 ** (level_db(item) / 20) for item in features])


def rms_limit_ms2(healthy: Sequence[Features]) -> float:
    """The plain rule that judder is compared with: three standard deviations over the mean."""
    rms = overall_rms(healthy)
    return float(rms.mean() + 3 * rms.std())


def running(features: Sequence[Features]) -> Array:
    """Mark the windows that are neither idle, nor next to idle ones, nor caught in a jump of speed."""
    idle = np.zeros(len(features), bool)
    jumping = idle.copy()
    for name in "throttle", "rpm":
        values = np.array([item.window.conditions.get(name, np.nan) for item in features])
        swings = np.ptp([item.window.ranges.get(name, (0, 0)) for item in features], axis=1)
        if (values > 0).any():
            idle |= values <= 0
            jumping |= swings > max(0.1 * np.nanmedian(values[values > 0]), 3 * np.median(swings[values > 0]))
    idle[~idle] = _quiet([item for item, off in zip(features, idle, strict=True) if not off])
    follows = np.array([item.window.follows for item in features])
    for _ in range(2):  # starting and stopping take a moment
        idle = widen(idle, follows)
    steady = ~idle & ~jumping
    return np.asarray(steady if steady.sum() > (~idle).sum() / 3 else ~idle)


def widen(mask: Array, follows: Array) -> Array:
    """Also mark each window that shares samples with a marked one."""
    wider = mask.copy()
    wider[1:] |= mask[:-1] & follows[1:]
    wider[:-1] |= mask[1:] & follows[1:]
    return wider


def _quiet(features: Sequence[Features]) -> Array:
    """Split the levels in two. The quiet part is idle if it lies far below, and is the smaller part or has no lines."""
    levels = np.array([level_db(item, Level.MEDIAN_RMS) for item in features])
    nothing = np.zeros(len(levels), bool)
    if len(levels) < 2:
        return nothing
    ordered, below = np.sort(levels), np.arange(1, len(levels))
    sums = np.cumsum(ordered - ordered.mean())[:-1]
    quiet = levels <= ordered[np.argmax(sums**2 / below / (len(levels) - below))]  # Otsu's threshold
    if quiet.all() or np.quantile(levels[~quiet], 0.2) - np.median(levels[quiet]) < _APART_DB:
        return nothing
    spectra = [features[i].arrays["spectrum"].astype(float) ** 2 for i in np.flatnonzero(quiet)[:256]]
    heights = 10 * np.log10(np.median(spectra, axis=0).sum(axis=0)[3:] + 1e-30)
    has_lines = (heights - median_filter(heights, 21)).max() > _LINE_DB
    return quiet if quiet.mean() < 0.5 or not has_lines else nothing

"""Which windows show the machine running steadily. No level is fixed: all is relative."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy.ndimage import median_filter

from judder.arrays import Array
from judder.dsp.vibration import KNOCK_RATIO, holds_knock
from judder.messages.features import DRIVES, Features
from judder.window_figures import Level, Vibration

IDLE_DB = 10.0  # this far below the quietest running, a machine is off, starting or stopping
_APART_DB = 15.0
_LINE_DB = 10.0
_LOWEST_LINE_BIN = 3
_LINE_SURROUNDINGS_BINS = 21
_MOST_SPECTRA = 256
_STEERED_SHARE = 0.8  # of the windows
_LEAST_MOVE_MS2 = 0.05  # from window to window: a tilt of 0.3 degrees


def level_db(item: Features, figure: Vibration = Vibration.RMS) -> float:
    """Return a figure of all axes together, in dB re 1 m/s²."""
    return 20 * math.log10(math.hypot(*item.vibration[:, figure].tolist()) + 1e-15)


def is_knocked(item: Features) -> bool:
    """One knock fills the whole spectrum, and says nothing of the machine's state."""
    return holds_knock(item.vibration) or (item.long_view is not None and item.long_view.knocked)


def is_steady(item: Features) -> bool:
    """Say whether the window is about as loud all through, as a knock, a ring-down, a start and a stop are not."""
    swing_db = level_db(item, Vibration.LOUDEST_RMS) - level_db(item, Vibration.QUIETEST_RMS)
    return swing_db < 20 * math.log10(KNOCK_RATIO) and not is_knocked(item)


def is_vehicle(features: Sequence[Features]) -> bool:
    """Say whether healthy windows are of a machine that flies or drives, and so meets wind, payloads and manoeuvres.

    A controller keeps its throttle moving; or its mean acceleration wanders by more than vibration explains.
    """
    if np.mean(["throttle" in item.window.ranges for item in features]) > _STEERED_SHARE:
        return True
    moves_ms2 = [
        np.linalg.norm(after.levels[:, Level.MEAN] - before.levels[:, Level.MEAN])
        for before, after in pairwise(features)
        if after.window.follows and after.window.axes == before.window.axes
    ]
    by_chance_ms2 = np.median(overall_rms(features)) / math.sqrt(features[0].window.samples)
    return bool(moves_ms2 and np.median(moves_ms2) > max(_LEAST_MOVE_MS2, 1.5 * by_chance_ms2))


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
    for name in DRIVES:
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
    levels = np.array([level_db(item, Vibration.MEDIAN_RMS) for item in features])
    nothing = np.zeros(len(levels), bool)
    if len(levels) < 2:
        return nothing
    is_blow = (levels > np.median(levels)) & ~np.array([is_steady(item) for item in features])
    ordered = np.sort(levels[~is_blow])  # a landing must not pass for the running
    if len(ordered) < 2:
        return nothing
    below = np.arange(1, len(ordered))
    sums = np.cumsum(ordered - ordered.mean())[:-1]
    split = int(np.argmax(sums**2 / below / (len(ordered) - below))) + 1  # Otsu's threshold
    if np.quantile(ordered[split:], 0.2) - np.median(ordered[:split]) < _APART_DB:
        return nothing
    quiet = levels < (ordered[split - 1] + ordered[split]) / 2
    spectra = [spectrum.amplitudes for i in np.flatnonzero(quiet)[:_MOST_SPECTRA] if (spectrum := features[i].spectrum)]
    bins = min(amplitudes.shape[1] for amplitudes in spectra)
    powers = [np.square(amplitudes[:, _LOWEST_LINE_BIN:bins], dtype=float).sum(axis=0) for amplitudes in spectra]
    heights = 10 * np.log10(np.median(powers, axis=0) + 1e-30)
    has_lines = (heights - median_filter(heights, _LINE_SURROUNDINGS_BINS)).max() > _LINE_DB
    return quiet if quiet.mean() < 0.5 or not has_lines else nothing

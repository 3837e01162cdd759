"""Which windows show the machine running steadily. Levels are only compared with each other, never with a fixed one."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy.ndimage import median_filter

from judder.arrays import Array
from judder.dsp.vibration import KNOCK_RATIO, holds_knock
from judder.messages.conditions import DRIVES
from judder.messages.features import Features
from judder.window_figures import Level, Vibration

IDLE_DB = 10.0  # this far below the quietest running, a machine is off, starting or stopping
_SILENCE_MS2 = 1e-15  # keeps the logarithm of a still window finite
_RMS_LIMIT_DEVIATIONS = 3  # the three-sigma rule of control charts

_STEERED_SHARE = 0.8  # of the windows: if the throttle moves in more, a controller moves it
_LEAST_MOVE_MS2 = 0.05  # of the mean from window to window, which is a tilt of 0.3 degrees
_MOVE_OVER_CHANCE = 1.5  # times the mean's standard error, about which vibration alone moves it

_JUMP_SHARE = 0.1  # of the usual throttle or rpm; a smaller swing within one window is no change of speed
_JUMP_OVER_USUAL_SWING = 3  # so that a throttle which always moves does not always count as jumping
_START_STOP_WINDOWS = 2  # next to idle ones, in which the machine is still speeding up or already slowing down
_LEAST_STEADY_PART = 3  # if only one running window in this many is steady, changing speed is how the machine runs

_IDLE_GAP_DB = 15.0  # between idle and running levels; a smaller gap may be that between two speeds
_QUIET_RUNNING_QUANTILE = 0.2  # of the louder part: its slow running, but not the few windows of a start or a stop
_LINE_DB = 10.0  # over its surroundings, which noise does not reach in a median of spectra
_LOWEST_LINE_BIN = 3  # lower bins hold what is left of gravity and drift
_LINE_SURROUNDINGS_BINS = 21  # five times the width of a line, so that the line does not lift their median
_MOST_SPECTRA = 256  # bounds the time that their median takes
_SILENT_POWER = 1e-30  # keeps the logarithm of an empty bin finite


def level_db(item: Features, figure: Vibration = Vibration.RMS) -> float:
    """Return one of the window's RMS figures for all axes together, in dB re 1 m/s²."""
    total_ms2 = math.hypot(*item.vibration[:, figure].tolist())
    return 20 * math.log10(total_ms2 + _SILENCE_MS2)


def is_knocked(item: Features) -> bool:
    """Say whether a knock lies in the window or its long view. It fills the spectrum, whatever the machine's state."""
    return holds_knock(item.vibration) or (item.long_view is not None and item.long_view.knocked)


def is_steady(item: Features) -> bool:
    """Say whether the window is about as loud all through, as a knock, a ring-down, a start and a stop are not."""
    swing_db = level_db(item, Vibration.LOUDEST_RMS) - level_db(item, Vibration.QUIETEST_RMS)
    return swing_db < 20 * math.log10(KNOCK_RATIO) and not is_knocked(item)


def is_vehicle(healthy: Sequence[Features]) -> bool:
    """Say whether healthy windows are of a machine that flies or drives, and so meets wind, payloads and manoeuvres.

    Either a controller keeps its throttle moving, or its mean acceleration wanders by more than vibration explains.
    """
    steered_share = np.mean(["throttle" in item.window.ranges for item in healthy])
    if steered_share > _STEERED_SHARE:
        return True
    moves_ms2 = [
        np.linalg.norm(after.levels[:, Level.MEAN] - before.levels[:, Level.MEAN])
        for before, after in pairwise(healthy)
        if after.window.follows and after.window.axes == before.window.axes
    ]
    if not moves_ms2:
        return False
    standard_error_ms2 = np.median(overall_rms(healthy)) / math.sqrt(healthy[0].window.samples)
    return bool(np.median(moves_ms2) > max(_LEAST_MOVE_MS2, _MOVE_OVER_CHANCE * standard_error_ms2))


def overall_rms(features: Sequence[Features]) -> Array:
    """Return `(windows,)`: the RMS of all axes together, in m/s²."""
    return np.array([10 ** (level_db(item) / 20) for item in features])


def rms_limit_ms2(healthy: Sequence[Features]) -> float:
    """Return the limit of the plain rule that judder is compared with: three standard deviations over the mean RMS."""
    rms_ms2 = overall_rms(healthy)
    return float(rms_ms2.mean() + _RMS_LIMIT_DEVIATIONS * rms_ms2.std())


def mark_running(features: Sequence[Features]) -> Array:
    """Return a `(windows,)` mask of those that are neither idle, nor next to idle ones, nor in a jump of speed."""
    is_idle = np.zeros(len(features), bool)
    is_jumping = np.zeros(len(features), bool)
    for drive in DRIVES:
        values = np.array([item.window.conditions.get(drive, np.nan) for item in features])
        if (values > 0).any():
            is_idle |= values <= 0
            is_jumping |= _mark_jumps(features, drive, values)

    switched_on = [item for item, is_off in zip(features, is_idle, strict=True) if not is_off]
    is_idle[~is_idle] = _mark_idle_by_level(switched_on)
    for _ in range(_START_STOP_WINDOWS):
        is_idle = with_overlapping(is_idle, features)

    is_running = ~is_idle
    is_at_one_speed = is_running & ~is_jumping
    if is_at_one_speed.sum() > is_running.sum() / _LEAST_STEADY_PART:
        return is_at_one_speed
    return is_running


def with_overlapping(mask: Array, features: Sequence[Features]) -> Array:
    """Return a copy of a `(windows,)` mask that also marks each window which shares samples with a marked one."""
    follows = np.array([item.window.follows for item in features])
    wider = mask.copy()
    wider[1:] |= mask[:-1] & follows[1:]
    wider[:-1] |= mask[1:] & follows[1:]
    return wider


def _mark_jumps(features: Sequence[Features], drive: str, values: Array) -> Array:
    """Mark the windows in which this drive, whose `(windows,)` values are given, swings far more than usual."""
    swings = np.ptp([item.window.ranges.get(drive, (0, 0)) for item in features], axis=1)
    is_on = values > 0
    least_jump = max(_JUMP_SHARE * np.nanmedian(values[is_on]), _JUMP_OVER_USUAL_SWING * np.median(swings[is_on]))
    return np.asarray(swings > least_jump)


def _mark_idle_by_level(features: Sequence[Features]) -> Array:
    """Split the levels in two. The quiet part is idle if it lies far below, and is the smaller part or has no lines."""
    none_idle = np.zeros(len(features), bool)
    if len(features) < 2:
        return none_idle
    levels_db = np.array([level_db(item, Vibration.MEDIAN_RMS) for item in features])

    # A landing must not pass for the running, and make the flight before it look idle.
    is_unsteady = ~np.array([is_steady(item) for item in features])
    is_blow = is_unsteady & (levels_db > np.median(levels_db))
    ordered_db = np.sort(levels_db[~is_blow])
    if len(ordered_db) < 2:
        return none_idle

    split = _otsu_split(ordered_db)
    quiet_db = ordered_db[:split]
    loud_db = ordered_db[split:]
    if np.quantile(loud_db, _QUIET_RUNNING_QUANTILE) - np.median(quiet_db) < _IDLE_GAP_DB:
        return none_idle

    is_quiet: Array = levels_db < (quiet_db[-1] + loud_db[0]) / 2
    has_lines = _has_lines([features[number] for number in np.flatnonzero(is_quiet)[:_MOST_SPECTRA]])
    is_minority = is_quiet.mean() < 0.5
    return is_quiet if is_minority or not has_lines else none_idle


def _otsu_split(ordered: Array) -> int:
    """Return how many sorted values lie under Otsu's threshold, which maximises the variance between two classes."""
    counts_below = np.arange(1, len(ordered))
    counts_above = len(ordered) - counts_below
    sums_below = np.cumsum(ordered - ordered.mean())[:-1]
    return int(np.argmax(sums_below**2 / counts_below / counts_above)) + 1


def _has_lines(features: Sequence[Features]) -> bool:
    """Say whether the median spectrum of these windows has a line, as that of a turning machine does."""
    spectra = [item.spectrum.amplitudes for item in features if item.spectrum]
    bins = min(amplitudes.shape[1] for amplitudes in spectra)
    powers = [np.square(amplitudes[:, _LOWEST_LINE_BIN:bins], dtype=float).sum(axis=0) for amplitudes in spectra]
    heights_db = 10 * np.log10(np.median(powers, axis=0) + _SILENT_POWER)
    surroundings_db = median_filter(heights_db, _LINE_SURROUNDINGS_BINS)
    return bool((heights_db - surroundings_db).max() > _LINE_DB)

"""Whether a window says anything about the machine, or only about its sensor. docs/detection.md lists the troubles."""

import math
from typing import NamedTuple

import msgspec

from judder.messages.conditions import DRIVES
from judder.messages.features import Features, Window
from judder.units import GRAVITY_MS2, NS_PER_S
from judder.window_figures import Level
from judder_models.measures.sensor_baseline import SensorBaseline

_MOST_MENDED_SHARE = 0.15  # with more samples lost or wild, only the overall level can be trusted
_COARSE_STEPS = 3  # an RMS of fewer of the sensor's steps leaves a quieter axis standing still for long
_COARSER_STEP_RATIO = 2  # over the baseline's step; a smaller change is less than one bit of resolution
_SENSOR_NOISE_MS2 = 0.06  # about the RMS of a MEMS accelerometer at rest
_MORE_UNCHANGED_SHARE = 0.4  # over the baseline's; writing each value twice leaves half of the samples unchanged
_CLIPPED_SHARE = 0.02  # of the samples piled on an extreme; trades missed brief clipping against chance repeats
_LEAST_RANGE_MS2 = 0.9 * GRAVITY_MS2  # no accelerometer's range is less than 1 g
_GRAVITY_SLACK_RATIO = 1.5  # a sensor's ranges differ by a factor of 2 or more
_LONGEST_MANOEUVRE_S = 5.0  # for which an aircraft pulls or sheds half a g
_REMEMBERED_WINDOWS = 8  # about five seconds; trades the longest repeat that is found against the size of the state

_AxisLevels = list[float]  # one axis' row of `Features.levels`, indexed by `Level`


class Health(NamedTuple):
    """The state of the sensor during one window.

    A `problem` makes the verdict `sensor_fault`, unless what can still be measured shows a fault of the machine.
    """

    problem: str | None
    live: list[bool]  # for each axis that was checked, whether it can be measured
    is_uneven: bool = False  # the samples are not evenly spaced, so they have a level but no spectrum
    gravity_ratio: float = 1.0  # what gravity reads against its baseline; exactly 1 unless it is far off
    coarser_step_ms2: float = 0.0  # the sensor's resolution if that is coarser than in its baseline, or else 0

    @property
    def has_true_scale(self) -> bool:
        """Whether gravity reads about as it did in the baseline, or cannot be checked."""
        return self.gravity_ratio == 1

    @property
    def has_all_spectra(self) -> bool:
        """Whether each axis is live and evenly sampled, as the network needs."""
        return all(self.live) and not self.is_uneven

    def live_axes(self, axes: str) -> list[str]:
        """Return the letters of the live ones among the axes that were checked."""
        return [axis for axis, is_live in zip(axes, self.live, strict=True) if is_live]


class SensorMemory(msgspec.Struct):
    """What the checks remember of one sensor. It is part of the scorer's stored state."""

    fingerprints: list[int] = []  # of its latest windows, oldest first
    true_gravity_ns: int | None = None  # when gravity last read right


def check_sensor(item: Features, axes: str, usual: SensorBaseline, memory: SensorMemory) -> Health:
    """Judge the sensor on these axes, and update its memory. Its windows must come in order."""
    if _is_repeat(item, memory):
        return Health("one buffer is sent again and again", [False] * len(axes))

    levels = dict(zip(item.window.axes, item.levels.tolist(), strict=True))
    is_coarse = _is_coarse(levels) or _rests_within_a_step(item, usual)
    failures = [_axis_failure(levels.get(axis), usual, is_coarse=is_coarse) for axis in axes]
    duplication = None if is_coarse else _duplication_problem(levels, usual)
    spacing_problem = _stream_problem(item) or duplication

    problems = [spacing_problem]
    for axis, failure in zip(axes, failures, strict=True):
        if failure:
            problems.append(f"axis {axis} is {failure}")
        elif not duplication and _clips(levels[axis]):  # duplicated values pile up on the extremes too
            problems.append(f"axis {axis} clips")
    if item.window.shared_id:
        problems.append("two devices send under this id")

    gravity_ratio = 1.0
    if not any(failures):
        gravity_ratio = _gravity_ratio([levels[axis][Level.MEAN] for axis in axes], usual)
    problems.append(_scale_problem(gravity_ratio, item.window.end_ns, memory))

    return Health(
        problem="; ".join(filter(None, problems)) or None,
        live=[not failure for failure in failures],
        is_uneven=spacing_problem is not None,
        gravity_ratio=gravity_ratio,
        coarser_step_ms2=_coarser_step_ms2(levels, usual),
    )


def _is_repeat(item: Features, memory: SensorMemory) -> bool:
    """Say whether the window's samples have come before, and remember its fingerprint."""
    earlier = memory.fingerprints
    memory.fingerprints = [*earlier, item.fingerprint or 0][-_REMEMBERED_WINDOWS:]
    if item.repeats_itself:
        return True
    if item.window.shared_id:  # any of the earlier windows may be the one that overlaps it
        return False
    if item.window.follows:  # it shares samples with the one before it
        return item.fingerprint in earlier[:-1]
    return item.fingerprint in earlier


def _stream_problem(item: Features) -> str | None:
    window = item.window
    if not window.whole:
        return f"too many gaps: stretches of about {window.samples} samples are too short for a window"
    if window.timed_rate_hz is not None:
        return f"wrong rate: declared as {window.rate_hz:g} Hz, but the timestamps give {window.timed_rate_hz:.4g} Hz"
    if item.mended_share > _MOST_MENDED_SHARE:
        return f"too many gaps: {window.lost_samples + item.glitches} of {window.samples} samples were lost"
    return None


def _duplication_problem(levels: dict[str, _AxisLevels], usual: SensorBaseline) -> str | None:
    """Find a logger that reads faster than its sensor measures, and so writes each value several times."""
    all_axes_move = all(level[Level.HELD] < usual.stuck_share and level[Level.STEP] for level in levels.values())
    unclipped_share = min(level[Level.UNCHANGED] - level[Level.CLIPPED] for level in levels.values())
    if all_axes_move and unclipped_share > usual.unchanged_share + _MORE_UNCHANGED_SHARE:
        unchanged_share = min(level[Level.UNCHANGED] for level in levels.values())
        return f"wrong rate: each value comes {1 / (1 - unchanged_share):.0f} times"
    return None


def _is_coarse(levels: dict[str, _AxisLevels]) -> bool:
    """Say whether the sensor moves, but by so few steps that an axis which stands still proves nothing."""
    rms_steps = [level[Level.RMS] / level[Level.STEP] for level in levels.values() if level[Level.STEP]]
    return bool(rms_steps) and max(rms_steps) < _COARSE_STEPS


def _rests_within_a_step(item: Features, usual: SensorBaseline) -> bool:
    """Say whether the machine is off, and the sensor's steps exceed its noise. It then rightly stands quite still."""
    has_large_steps = usual.step_ms2 > _SENSOR_NOISE_MS2
    feels_gravity = bool(usual.gravity_ms2 and item.levels[:, Level.MEAN].any())
    return has_large_steps and feels_gravity and _is_switched_off(item.window)


def _is_switched_off(window: Window) -> bool:
    """Say whether the window has a throttle or an rpm, and each of them touches zero in it."""
    lowest_values = []
    for name, value in window.conditions.items():
        if name in DRIVES:
            lowest, _ = window.ranges.get(name, (value, value))
            lowest_values.append(lowest)
    return bool(lowest_values) and max(lowest_values) <= 0


def _axis_failure(level: _AxisLevels | None, usual: SensorBaseline, *, is_coarse: bool) -> str | None:
    """Return why an axis cannot be measured, or None if it can."""
    if level is None:
        return "missing"
    if level[Level.NOT_FINITE]:
        return "not finite"
    if level[Level.WRAPPED]:
        return "read as unsigned"
    if is_coarse or level[Level.HELD] < usual.stuck_share:
        return None
    return "flat" if level[Level.HELD] == 1 else "stuck"


def _clips(level: _AxisLevels) -> bool:
    reach_ms2 = abs(level[Level.MEAN]) + level[Level.PEAK]
    return level[Level.CLIPPED] > _CLIPPED_SHARE and reach_ms2 > _LEAST_RANGE_MS2


def _coarser_step_ms2(levels: dict[str, _AxisLevels], usual: SensorBaseline) -> float:
    step_ms2 = max(level[Level.STEP] for level in levels.values())
    is_coarser = step_ms2 > max(_COARSER_STEP_RATIO * usual.step_ms2, _SENSOR_NOISE_MS2)
    return step_ms2 if is_coarser else 0.0


def _gravity_ratio(means_ms2: list[float], usual: SensorBaseline) -> float:
    """Return 1 unless the mean is far from the baseline's, in a way that turning the sensor cannot explain."""
    if not usual.gravity_ms2:
        return 1.0
    ratio = math.hypot(*means_ms2) / usual.gravity_ms2
    sees_every_direction = len(means_ms2) == 3  # with fewer axes, a turn can hide part of gravity
    is_low = ratio < 1 / _GRAVITY_SLACK_RATIO and (sees_every_direction or _is_in_g(ratio))
    is_high = ratio > _GRAVITY_SLACK_RATIO
    return ratio if is_low or is_high else 1.0


def _is_in_g(gravity_ratio: float) -> bool:
    return 1 / _GRAVITY_SLACK_RATIO < gravity_ratio * GRAVITY_MS2 < _GRAVITY_SLACK_RATIO


def _scale_problem(gravity_ratio: float, now_ns: int, memory: SensorMemory) -> str | None:
    """Report a wrong gravity once it has outlasted any manoeuvre, and remember when it reads right."""
    if gravity_ratio == 1:
        memory.true_gravity_ns = now_ns
        return None
    if memory.true_gravity_ns is not None and 0 <= now_ns - memory.true_gravity_ns < _LONGEST_MANOEUVRE_S * NS_PER_S:
        return None
    if _is_in_g(gravity_ratio):
        return f"wrong unit: gravity reads {gravity_ratio:.2f} of its baseline, as if g were labelled m/s²"
    return f"wrong range, unit or scale: gravity reads {gravity_ratio:.3g} times its baseline"

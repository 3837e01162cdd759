"""Whether a window says anything about the machine, or only about its sensor."""

import math
from typing import NamedTuple

import msgspec
import numpy as np

from judder.arrays import Array, Floats
from judder.messages.features import DRIVES, Features
from judder.units import GRAVITY_MS2
from judder.window_figures import Level

MOST_MENDED_SHARE = 0.15  # with more samples lost or wild, only the overall level can be trusted
_STUCK_SHARE = 1 / 8
_COARSE_STEPS = 3  # an RMS of fewer of the sensor's steps leaves a quieter axis standing still for long
_SENSOR_NOISE_MS2 = 0.06  # about the RMS of a MEMS accelerometer at rest
_MORE_UNCHANGED_SHARE = 0.4  # nearly the half that every value coming twice makes
_CLIPPED_SHARE = 0.02
_CLIPPED_REACH_MS2 = 0.9 * GRAVITY_MS2  # no accelerometer's range is less than 1 g
_GRAVITY_SLACK = 1.5  # ranges differ by a factor of 2 or more
_LONGEST_MANOEUVRE_S = 5.0  # for which an aircraft pulls or sheds half a g
_REMEMBERED_PRINTS = 8


class Health(NamedTuple):
    """`problem` makes the verdict `sensor_fault`, unless what can still be measured shows a fault of the machine."""

    problem: str | None
    live: list[bool]  # for each axis
    rough: bool = False  # the samples are not evenly spaced, so they have a level but no spectrum
    gravity_ratio: float = 1.0  # what gravity reads against its baseline, where that is far from 1
    coarser_step_ms2: float = 0.0  # the sensor's resolution, where that is coarser than in its baseline

    def live_axes(self, axes: str) -> list[str]:
        return [axis for axis, is_live in zip(axes, self.live, strict=True) if is_live]


class SensorBaseline(NamedTuple):
    """What is usual for this sensor. The defaults serve where there is no model."""

    gravity_ms2: float = 0.0  # the length of the mean, where it is steady enough to be gravity
    stuck_share: float = _STUCK_SHARE
    peak_ms2: float = 0.0  # that nine healthy windows in ten stay under; a press strikes more often than that
    step_ms2: float = 0.0  # its resolution
    unchanged_share: float = 1.0  # of the samples that equal the one before, on the liveliest axis

    @classmethod
    def learn(cls, levels: Floats) -> "SensorBaseline":
        """`levels` is `(windows, axes, Level)`."""
        low, gravity, high = np.quantile(np.linalg.norm(levels[..., Level.MEAN], axis=1), [0.25, 0.5, 0.75])
        # In g, in m/s² or in counts. Any other mean is the offset of a sensor that does not feel gravity.
        is_gravity = high < 1.2 * low and (0.8 < gravity < 1.2 or gravity > 0.8 * GRAVITY_MS2)
        held = np.quantile(levels[..., Level.HELD].max(axis=1), 0.95)
        return cls(
            gravity_ms2=float(gravity) if is_gravity else 0.0,
            stuck_share=max(_STUCK_SHARE, min(2 * held, 1.0)),
            peak_ms2=float(np.quantile(levels[..., Level.PEAK].max(axis=1), 0.9)),
            step_ms2=float(np.median(levels[..., Level.STEP].max(axis=1))),
            unchanged_share=float(np.quantile(levels[..., Level.UNCHANGED].min(axis=1), 0.9)),
        )

    @classmethod
    def from_arrays(cls, arrays: dict[str, Array]) -> "SensorBaseline":
        return cls(*arrays["sensor"].tolist())

    def as_arrays(self) -> dict[str, Array]:
        return {"sensor": np.array(self, np.float64)}


class SensorMemory(msgspec.Struct):
    """What the checks remember of one sensor."""

    fingerprints: list[int] = []  # of its latest windows
    true_gravity_ns: int | None = None  # when gravity last read right


def check(item: Features, axes: str, usual: SensorBaseline, memory: SensorMemory) -> Health:
    """Judge the sensor on these axes. Windows must come in order."""
    levels = dict(zip(item.window.axes, item.levels.tolist(), strict=True))
    if _is_repeat(item, memory):
        return Health("one buffer is sent again and again", [False] * len(axes))
    is_coarse = _is_coarse(levels) or _rests_within_a_step(item, usual)
    failures = [_axis_failure(levels.get(axis), usual, is_coarse) for axis in axes]
    held = None if is_coarse else _held_problem(levels, usual)
    problems = [_stream_problem(item) or held]
    is_rough = problems[0] is not None
    for axis, failure in zip(axes, failures, strict=True):
        if failure:
            problems.append(f"axis {axis} is {failure}")
        elif not held and _clips(levels[axis]):
            problems.append(f"axis {axis} clips")
    ratio = 1.0 if any(failures) else _gravity_ratio([levels[axis][Level.MEAN] for axis in axes], usual)
    if item.window.shared_id:
        problems.append("two devices send under this id")
    problems.append(_scale_problem(ratio, item.window.end_ns, memory))
    step_ms2 = max(level[Level.STEP] for level in levels.values())
    return Health(
        problem="; ".join(filter(None, problems)) or None,
        live=[not failure for failure in failures],
        rough=is_rough,
        gravity_ratio=ratio,
        coarser_step_ms2=step_ms2 if step_ms2 > max(2 * usual.step_ms2, _SENSOR_NOISE_MS2) else 0.0,
    )


def _is_repeat(item: Features, memory: SensorMemory) -> bool:
    earlier = memory.fingerprints
    memory.fingerprints = [*earlier[1 - _REMEMBERED_PRINTS :], item.fingerprint or 0]
    if item.window.shared_id:  # the window before it in its own stream may be any of them
        return item.repeats_itself
    apart = earlier[:-1] if item.window.follows else earlier  # a window shares samples with the one before it
    return item.repeats_itself or item.fingerprint in apart


def _stream_problem(item: Features) -> str | None:
    window = item.window
    if not window.whole:
        return f"too many gaps: stretches of about {window.samples} samples are too short for a window"
    if window.timed_rate_hz is not None:
        return f"wrong rate: declared as {window.rate_hz:g} Hz, but the timestamps give {window.timed_rate_hz:.4g} Hz"
    if item.mended_share > MOST_MENDED_SHARE:
        return f"too many gaps: {window.lost_samples + item.glitches} of {window.samples} samples were lost"
    return None


def _held_problem(levels: dict[str, list[float]], usual: SensorBaseline) -> str | None:
    """A logger that reads faster than its sensor measures writes each value several times."""
    share = min(level[Level.UNCHANGED] for level in levels.values())
    moves = all(level[Level.HELD] < usual.stuck_share and level[Level.STEP] for level in levels.values())
    unclipped_share = min(level[Level.UNCHANGED] - level[Level.CLIPPED] for level in levels.values())
    if moves and unclipped_share > usual.unchanged_share + _MORE_UNCHANGED_SHARE:
        return f"wrong rate: each value comes {1 / (1 - share):.0f} times"
    return None


def _is_coarse(levels: dict[str, list[float]]) -> bool:
    """Say whether the sensor moves, but by so few steps that an axis which stands still proves nothing."""
    steps = [level[Level.RMS] / level[Level.STEP] for level in levels.values() if level[Level.STEP]]
    return bool(steps) and max(steps) < _COARSE_STEPS


def _rests_within_a_step(item: Features, usual: SensorBaseline) -> bool:
    """On a machine that is switched off, a sensor whose steps are larger than its noise stands quite still."""
    window = item.window
    lowest = [window.ranges.get(name, (value,))[0] for name, value in window.conditions.items() if name in DRIVES]
    feels_gravity = bool(usual.gravity_ms2 and item.levels[:, Level.MEAN].any())
    return usual.step_ms2 > _SENSOR_NOISE_MS2 and feels_gravity and bool(lowest) and max(lowest) <= 0


def _axis_failure(level: list[float] | None, usual: SensorBaseline, is_coarse: bool) -> str | None:
    if level is None:
        return "missing"
    if level[Level.NOT_FINITE]:
        return "not finite"
    if level[Level.WRAPPED]:
        return "read as unsigned"
    if is_coarse or level[Level.HELD] < usual.stuck_share:
        return None
    return "flat" if level[Level.HELD] == 1 else "stuck"


def _clips(level: list[float]) -> bool:
    reach_ms2 = abs(level[Level.MEAN]) + level[Level.PEAK]
    return level[Level.CLIPPED] > _CLIPPED_SHARE and reach_ms2 > _CLIPPED_REACH_MS2


def _gravity_ratio(means_ms2: list[float], usual: SensorBaseline) -> float:
    """Return 1 unless the mean is far from the baseline's, in a way that turning the sensor cannot explain."""
    if not usual.gravity_ms2:
        return 1.0
    ratio = math.hypot(*means_ms2) / usual.gravity_ms2
    is_low = ratio < 1 / _GRAVITY_SLACK and (len(means_ms2) == 3 or _is_in_g(ratio))
    return ratio if is_low or ratio > _GRAVITY_SLACK else 1.0


def _is_in_g(ratio: float) -> bool:
    return 1 / _GRAVITY_SLACK < ratio * GRAVITY_MS2 < _GRAVITY_SLACK


def _scale_problem(ratio: float, now_ns: int, memory: SensorMemory) -> str | None:
    if ratio == 1:
        memory.true_gravity_ns = now_ns
        return None
    if memory.true_gravity_ns is not None and 0 <= now_ns - memory.true_gravity_ns < _LONGEST_MANOEUVRE_S * 1e9:
        return None
    if _is_in_g(ratio):
        return f"wrong unit: gravity reads {ratio:.2f} of its baseline, as if g were labelled m/s²"
    return f"wrong range, unit or scale: gravity reads {ratio:.3g} times its baseline"

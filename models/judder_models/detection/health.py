"""Whether a window says anything about the machine, or only about its sensor."""

import math
from typing import NamedTuple

import numpy as np

from judder.arrays import Array, Floats
from judder.messages.features import Features, Level
from judder.recordings.units import GRAVITY_MS2

MAX_LOST_SHARE = 0.05
_STUCK_SHARE = 1 / 8
_CLIPPED_SHARE = 0.02
_CLIPPED_REACH_MS2 = 0.9 * GRAVITY_MS2  # no accelerometer's range is less than 1 g
_UNIT_SLACK = 1.5


class Health(NamedTuple):
    """`problem` makes the verdict `sensor_fault`, unless the `live` axes show a fault of the machine."""

    problem: str | None
    live: list[bool]


class SensorBaseline(NamedTuple):
    """What is usual for this sensor. The defaults serve where there is no model."""

    gravity_ms2: float = 0.0  # the length of the mean, where it is steady enough to be gravity
    stuck_share: float = _STUCK_SHARE

    @classmethod
    def learn(cls, levels: Floats) -> "SensorBaseline":
        low, gravity, high = np.quantile(np.linalg.norm(levels[..., Level.MEAN], axis=1), [0.1, 0.5, 0.9])
        # A coarse sensor on a quiet machine holds one value for long without being stuck.
        held = np.quantile(levels[..., Level.HELD].max(axis=1), 0.95)
        return cls(float(gravity) if high < 1.2 * low and gravity > 0.7 else 0.0, max(_STUCK_SHARE, min(2 * held, 1.0)))

    def as_arrays(self) -> dict[str, Array]:
        return {"sensor": np.array(self, np.float64)}


def check(item: Features, axes: str, usual: SensorBaseline) -> Health:
    """Judge the sensor on these axes."""
    window = item.window
    levels = dict(zip(window.axes, item.levels.tolist(), strict=True))
    if problem := _stream_problem(item) or _unit_problem(levels, axes, usual):
        return Health(problem, [False] * len(axes))
    deaths = [_death(levels.get(axis), usual) for axis in axes]
    problems = [f"axis {axis} is {death}" for axis, death in zip(axes, deaths, strict=True) if death]
    problems += [f"axis {a} clips" for a, death in zip(axes, deaths, strict=True) if not death and _clips(levels[a])]
    return Health("; ".join(problems) or None, [death is None for death in deaths])


def _stream_problem(item: Features) -> str | None:
    window = item.window
    samples = round((window.end_ns - window.start_ns) * window.rate_hz / 1e9)
    if not window.whole:
        return f"too many gaps: stretches of about {samples} samples are too short for a window"
    if window.timed_rate_hz is not None:
        return f"wrong rate: declared as {window.rate_hz:g} Hz, but the timestamps give {window.timed_rate_hz:.4g} Hz"
    if window.lost_samples > MAX_LOST_SHARE * samples:
        return f"too many gaps: {window.lost_samples} of {samples} samples were lost"
    return None


def _unit_problem(levels: dict[str, list[float]], axes: str, usual: SensorBaseline) -> str | None:
    if not usual.gravity_ms2 or any(_death(levels.get(axis), usual) for axis in axes):
        return None
    ratio = math.hypot(*(levels[axis][Level.MEAN] for axis in axes)) / usual.gravity_ms2
    if 1 / _UNIT_SLACK < ratio * GRAVITY_MS2 < _UNIT_SLACK:
        return f"wrong unit: gravity reads {ratio:.2f} of its baseline, as if g were labelled m/s²"
    if ratio > GRAVITY_MS2 / _UNIT_SLACK:
        return f"wrong unit or scale: gravity reads {ratio:.3g} times its baseline"
    return None


def _death(level: list[float] | None, usual: SensorBaseline) -> str | None:
    if level is None:
        return "missing"
    if level[Level.NOT_FINITE]:
        return "not finite"
    if level[Level.HELD] == 1:
        return "flat"
    return "stuck" if level[Level.HELD] >= usual.stuck_share else None


def _clips(level: list[float]) -> bool:
    """Clipping piles samples on an extreme value. A clean tone or a coarse sensor does too, but not far out."""
    reach = abs(level[Level.MEAN]) + level[Level.PEAK]
    return level[Level.CLIPPED] > _CLIPPED_SHARE and reach > _CLIPPED_REACH_MS2

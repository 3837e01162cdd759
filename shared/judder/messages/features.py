"""The features message: all that a detector may know of one window."""

from enum import IntEnum

import msgspec

from judder.arrays import Array, Floats
from judder.messages.frames import Replay
from judder.messages.packing import unpack

SCALOGRAM_STEPS = 32  # a stored scalogram counts in 1/32 of log(1 + |CWT|), about 0.27 dB


class Level(IntEnum):
    """The columns of `Features.levels`, measured on the samples as they came. Amplitudes are in m/s², mean removed."""

    MEAN = 0
    RMS = 1
    PEAK = 2
    KURTOSIS = 3
    QUIETEST_RMS = 4  # of the eighths of the window
    MEDIAN_RMS = 5
    LOUDEST_RMS = 6
    HELD = 7  # the longest run of one value, as a share of the window
    CLIPPED = 8  # the share of samples that repeat the highest or the lowest value
    NOT_FINITE = 9  # a share too; an axis with any such sample has zero for every other level
    VELOCITY_RMS = 10  # mm/s


class Window(msgspec.Struct):
    """Where a window lies, and how its samples arrived."""

    sensor: str
    start_ns: int
    end_ns: int
    rate_hz: float
    axes: str
    conditions: dict[str, float] = {}
    ranges: dict[str, tuple[float, float]] = {}  # of each condition that changed
    follows: bool = False  # the previous window was of the same unbroken stretch
    whole: bool = True  # false for what was left of stretches too short to fill a window
    retires: bool = False  # no window at all, but word that the sensor is gone for good
    lost_samples: int = 0
    timed_rate_hz: float | None = None  # set where the timestamps contradict `rate_hz`
    replay: Replay | None = None
    model: str | None = None
    epoch: int = 0  # (epoch, index) only grows for a sensor, which tells a repeated window from a new one
    index: int = 0


class Features(msgspec.Struct):
    """`levels` has a row for each axis of the window; the `arrays` have one for each axis of the profile."""

    window: Window
    levels: Floats
    velocity_band_hz: tuple[float, float] | None
    arrays: dict[str, Array]
    octaves_ms2: list[float] = []  # lowest first, up to half the rate
    v: int = 1


def decode_features(data: bytes) -> Features:
    return unpack(data, Features, what="features message")

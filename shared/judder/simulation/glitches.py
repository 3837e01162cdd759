"""Events that are over in a moment, after which sensor and machine are as sound as before.

Each function returns a copy of its frame. Times count from the frame's start.
"""

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from judder.arrays import Array
from judder.errors import InputError
from judder.messages.frames import Frame
from judder.simulation.accelerometer import MEMS, Accelerometer

_KNOCK_DIRECTION = {"x": 0.6, "y": 0.4, "z": 1.0}  # from above, and a little askew


def zero_reads(frame: Frame, at_s: ArrayLike) -> Frame:
    """Set all axes of the sample at each time to 0, as a failed read of the bus does."""
    return _overwrite(frame, at_s, 0.0)


def full_scale_reads(frame: Frame, at_s: ArrayLike, *, accelerometer: Accelerometer = MEMS) -> Frame:
    """Set all axes of the sample at each time to the highest count."""
    return _overwrite(frame, at_s, accelerometer.highest_ms2)


def knock(frame: Frame, at_s: float, peak_ms2: float, *, ring_hz: float = 180.0, decay_s: float = 0.03) -> Frame:
    """Add one blow, which starts at `peak_ms2` on z and rings away. It is not clipped to any range.

    The defaults are those of a light frame or a guard that is struck with a tool.
    """
    start = int(_sample_at(frame, at_s))
    time_s = np.arange(frame.length - start) / frame.rate_hz
    ringing = peak_ms2 * np.exp(-time_s / decay_s) * np.cos(2 * np.pi * ring_hz * time_s)
    samples = frame.samples.copy()
    samples[:, start:] += np.outer([_KNOCK_DIRECTION[axis] for axis in frame.axes], ringing)
    return msgspec.structs.replace(frame, samples=samples)


def _overwrite(frame: Frame, at_s: ArrayLike, value_ms2: float) -> Frame:
    samples = frame.samples.copy()
    samples[:, _sample_at(frame, at_s)] = value_ms2
    return msgspec.structs.replace(frame, samples=samples)


def _sample_at(frame: Frame, at_s: ArrayLike) -> Array:
    numbers = np.rint(np.asarray(at_s) * frame.rate_hz)
    if not ((numbers >= 0) & (numbers < frame.length)).all():
        raise InputError(f"a glitch must lie within the {frame.length / frame.rate_hz:g} s of its frame")
    return np.asarray(numbers, int)

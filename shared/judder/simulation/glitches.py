"""Events that are over in a moment, after which sensor and machine are as sound as before.

Each function returns a copy of its frame. Times count from the frame's start, and one outside the frame raises
`InputError`.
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
    """Set all axes of the sample at each time to the accelerometer's highest count."""
    return _overwrite(frame, at_s, accelerometer.highest_ms2)


def knock(frame: Frame, at_s: float, peak_ms2: float, *, ring_hz: float = 180.0, decay_s: float = 0.03) -> Frame:
    """Add one blow: a cosine that starts at `peak_ms2` on z, and falls by a factor of e in each `decay_s`.

    The defaults are those of a light airframe or a guard that is struck with a tool. Nothing is clipped to a range.
    """
    start = int(_nearest_samples(frame, at_s))
    elapsed_s = np.arange(frame.length - start) / frame.rate_hz
    amplitude_ms2 = peak_ms2 * np.exp(-elapsed_s / decay_s)
    ringing_ms2 = amplitude_ms2 * np.cos(2 * np.pi * ring_hz * elapsed_s)
    direction = [_KNOCK_DIRECTION[axis] for axis in frame.axes]
    samples = frame.samples.copy()
    samples[:, start:] += np.outer(direction, ringing_ms2)
    return msgspec.structs.replace(frame, samples=samples)


def _overwrite(frame: Frame, at_s: ArrayLike, value_ms2: float) -> Frame:
    samples = frame.samples.copy()
    samples[:, _nearest_samples(frame, at_s)] = value_ms2
    return msgspec.structs.replace(frame, samples=samples)


def _nearest_samples(frame: Frame, at_s: ArrayLike) -> Array:
    """Return the index of the sample nearest to each time, in the shape of `at_s`."""
    indices = np.rint(np.asarray(at_s) * frame.rate_hz)
    is_inside = (indices >= 0) & (indices < frame.length)
    if not is_inside.all():
        raise InputError(f"a glitch must lie within the {frame.length / frame.rate_hz:g} s of its frame")
    return np.asarray(indices, int)

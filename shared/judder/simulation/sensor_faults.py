"""The lasting ways in which a sensor, not its machine, goes wrong."""

import msgspec
import numpy as np

from judder.arrays import Floats
from judder.errors import InputError
from judder.messages.frames import Frame
from judder.simulation.accelerometer import GRAVITY_XYZ_MS2, MEMS, Accelerometer
from judder.units import GRAVITY_MS2

SENSOR_FAULTS = (
    "flat",
    "stuck-axis",
    "not-finite",
    "clipping",
    "wrong-unit",
    "wrong-rate",
    "lost-samples",
    "gaps",
    "changed-range",
    "unsigned",
    "repeated-buffer",
    "fallen-off",
)
_STUCK_MS2 = 16 * GRAVITY_MS2  # the full scale of a common MEMS part
_NAN_PERIOD_SAMPLES = 97  # short enough to put several into a usual window
_CLIPPING_MARGIN_MS2 = 0.2  # a range set so low that gravity nearly fills it
_WORD_COUNTS = 2**16  # of a 16-bit register, in which a count of -1 reads as 65535 without its sign
_HALF_RATE_PIECE_SAMPLES = 1024  # each piece has a true time stamp, and those are what contradict the declared rate


def spoil(
    frame: Frame, fault: str, *, factor: float = 2.0, buffer_samples: int = 32, accelerometer: Accelerometer = MEMS
) -> list[Frame]:
    """Return the frames that a sensor with one of `SENSOR_FAULTS` would send in place of `frame`, which is not changed.

    A changed range multiplies all values by `factor`: 2, 4 or 0.5 in practice. A repeated buffer is the frame's first
    `buffer_samples`, by default a common size of FIFO. `accelerometer` gives the size of the counts that are read as
    unsigned, and the noise of a sensor that has fallen off. An unknown fault raises `InputError`.
    """
    samples = frame.samples.copy()
    match fault:
        case "wrong-rate":
            return _at_half_rate(frame)
        case "lost-samples":
            return _pieces(frame, kept_samples=40, period_samples=50)
        case "gaps":
            return _pieces(frame, kept_samples=300, period_samples=500)
        case "flat":
            samples[:] = 0
        case "stuck-axis":
            samples[-1] = _STUCK_MS2
        case "not-finite":
            samples[0, ::_NAN_PERIOD_SAMPLES] = np.nan
        case "clipping":
            range_ms2 = GRAVITY_MS2 + _CLIPPING_MARGIN_MS2
            np.clip(samples, -range_ms2, range_ms2, out=samples)
        case "wrong-unit":
            samples /= GRAVITY_MS2
        case "changed-range":
            samples *= factor
        case "unsigned":
            samples[samples < 0] += _WORD_COUNTS * accelerometer.step_ms2
        case "repeated-buffer":
            samples[:] = frame.samples[:, np.arange(frame.length) % buffer_samples]
        case "fallen-off":
            samples[:] = _lying_level(frame, accelerometer)
        case _:
            choices = ", ".join(SENSOR_FAULTS)
            raise InputError(f"no sensor fault is called {fault}; choose from {choices}")
    return [msgspec.structs.replace(frame, samples=samples)]


def _pieces(frame: Frame, *, kept_samples: int, period_samples: int) -> list[Frame]:
    """Keep the start of each period as a frame of its own, and lose the rest."""
    return [frame.cut(start, start + kept_samples) for start in range(0, frame.length, period_samples)]


def _at_half_rate(frame: Frame) -> list[Frame]:
    """Return the frames of a sensor that samples at half the rate that it declares."""
    pieces = _pieces(frame, kept_samples=_HALF_RATE_PIECE_SAMPLES, period_samples=_HALF_RATE_PIECE_SAMPLES)
    for piece in pieces:
        piece.first_sample //= 2
        piece.samples = piece.samples[:, ::2]
        piece.conditions = {name: _every_other(values) for name, values in piece.conditions.items()}
    return pieces


def _every_other(condition: float | Floats) -> float | Floats:
    return condition[::2] if isinstance(condition, np.ndarray) else condition


def _lying_level(frame: Frame, accelerometer: Accelerometer) -> Floats:
    """Return `(axes, n)` of gravity and noise. It lies level, so the direction of gravity does not show its fall."""
    gravity_ms2 = np.broadcast_to(GRAVITY_XYZ_MS2, (3, frame.length))
    xyz_samples = accelerometer.convert(gravity_ms2, np.random.default_rng(frame.first_sample), frame.rate_hz)
    rows = ["xyz".index(axis) for axis in frame.axes]
    return xyz_samples[rows]

"""The ways in which a sensor, not its machine, goes wrong."""

import msgspec
import numpy as np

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
_WORD_COUNTS = 2**16


def spoil(
    frame: Frame, fault: str, *, factor: float = 2.0, buffer_samples: int = 32, accelerometer: Accelerometer = MEMS
) -> list[Frame]:
    """Return the frames that a sensor with this fault would send in place of `frame`.

    A changed range multiplies all values by `factor`: 2, 4 or 0.5 in practice. A repeated buffer is the frame's first
    `buffer_samples`, by default a common size of FIFO. `accelerometer` gives the size of the counts that are read as
    unsigned, and the noise of a sensor that has fallen off.
    """
    spoilt = msgspec.structs.replace(frame, samples=frame.samples.copy())
    match fault:
        case "flat":
            spoilt.samples[:] = 0
        case "stuck-axis":
            spoilt.samples[-1] = 16 * GRAVITY_MS2
        case "not-finite":
            spoilt.samples[0, ::97] = np.nan
        case "clipping":  # a range set so low that gravity nearly fills it
            np.clip(spoilt.samples, -GRAVITY_MS2 - 0.2, GRAVITY_MS2 + 0.2, out=spoilt.samples)
        case "wrong-unit":
            spoilt.samples /= GRAVITY_MS2
        case "wrong-rate":  # samples at half the rate that it declares
            halved = [frame.cut(start, start + 1024) for start in range(0, frame.length, 1024)]
            for piece in halved:
                piece.first_sample, piece.samples = piece.first_sample // 2, piece.samples[:, ::2]
                piece.conditions = {k: v[::2] if isinstance(v, np.ndarray) else v for k, v in piece.conditions.items()}
            return halved
        case "lost-samples":
            return [frame.cut(start, start + 40) for start in range(0, frame.length, 50)]
        case "gaps":
            return [frame.cut(start, start + 300) for start in range(0, frame.length, 500)]
        case "changed-range":
            spoilt.samples *= factor
        case "unsigned":  # a count of -1 reads as 65535
            spoilt.samples[spoilt.samples < 0] += _WORD_COUNTS * accelerometer.step_ms2
        case "repeated-buffer":
            spoilt.samples[:] = frame.samples[:, np.arange(frame.length) % buffer_samples]
        case "fallen-off":  # it lies level, so the direction of gravity does not give it away
            at_rest = np.broadcast_to(GRAVITY_XYZ_MS2, (3, frame.length))
            readings = accelerometer.convert(at_rest, np.random.default_rng(frame.first_sample), frame.rate_hz)
            spoilt.samples[:] = readings[["xyz".index(axis) for axis in frame.axes]]
        case _:
            choices = ", ".join(SENSOR_FAULTS)
            raise InputError(f"no sensor fault is called {fault}; choose from {choices}")
    return [spoilt]

"""The ways in which a sensor, not its machine, goes wrong."""

import msgspec
import numpy as np

from judder.errors import InputError
from judder.messages.frames import Frame
from judder.recordings.units import GRAVITY_MS2

SENSOR_FAULTS = ("flat", "stuck-axis", "not-finite", "clipping", "wrong-unit", "wrong-rate", "lost-samples", "gaps")


def spoil(frame: Frame, fault: str) -> list[Frame]:
    """Return the frames that a sensor with this fault would send in place of `frame`."""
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
        case _:
            raise InputError(f"no sensor fault is called {fault}; choose from {', '.join(SENSOR_FAULTS)}")
    return [spoilt]

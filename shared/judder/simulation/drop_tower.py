"""A drop tower's gondola at 10 kHz: launch at 5 g, about four seconds of free flight, braking at 5 g.

The guide rails rumble in proportion to speed, rail joints click at a rate that follows it, the drive's pole pitch
hums, and all of it rings three modes of the structure.
"""

import numpy as np
from scipy.signal import iirpeak, lfilter

from judder.messages.frames import Frame
from judder.units import GRAVITY_MS2

RATE_HZ = 10_000.0
STANDBY_S = 1.0
_THRUST_S = 0.5
_MODES_HZ = (120, 340, 1400)
_POLE_PITCH_M, _RAIL_M = 0.06, 3.0


def drop_tower_flight(seed: int, *, start_ns: int = 0, free_s: float | None = None) -> Frame:
    """Return one flight with standby before and after. The free flight lasts 3.9 to 4.3 s unless told."""
    rng = np.random.default_rng([seed, 3])
    free_s = free_s or rng.uniform(3.9, 4.3)
    thrust = GRAVITY_MS2 * (1 + free_s / 2 / _THRUST_S)
    counts = [round(s * RATE_HZ) for s in (STANDBY_S, _THRUST_S, free_s, _THRUST_S, STANDBY_S)]
    felt = np.repeat([GRAVITY_MS2, thrust, 0, thrust, GRAVITY_MS2], counts)
    moving = np.repeat([0, 1, 1, 1, 0], counts)
    speed = np.abs(np.cumsum(felt - GRAVITY_MS2)) / RATE_HZ * moving
    travelled = np.cumsum(speed) / RATE_HZ

    roughness = rng.lognormal(0, 0.12)  # payload and temperature differ from flight to flight
    force = roughness * (0.05 * moving + 0.02 * speed) * rng.standard_normal((3, len(felt)))
    force += 0.01 * thrust * (felt == thrust) * np.sin(2 * np.pi * travelled / _POLE_PITCH_M)
    force += rng.lognormal(0, 0.2, (3, 1)) * 0.3 * speed * np.diff(np.floor(travelled / _RAIL_M), prepend=0)
    ringing = sum(lfilter(*iirpeak(hz * rng.normal(1, 0.01), 8, fs=RATE_HZ), force) for hz in _MODES_HZ)
    samples = 0.3 * force + 3 * ringing + 0.01 * rng.standard_normal(force.shape)
    samples[2] += lfilter([0.01], [1, -0.99], felt - GRAVITY_MS2) + GRAVITY_MS2
    return Frame("drop-tower", start_ns, 0, RATE_HZ, "xyz", samples.astype(np.float32))

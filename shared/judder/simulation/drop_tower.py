"""A drop tower's gondola at 10 kHz: launch at 5 g, about four seconds of free flight, braking at 5 g.

The guide rails rumble in proportion to speed, rail joints click at a rate that follows it, the drive's pole pitch
hums, and all of it rings three modes of the structure. It stands in for the data of "Convolutional autoencoder based
condition monitoring system for unique complex technical systems".
"""

from typing import NamedTuple

import numpy as np
from scipy.signal import iirpeak, lfilter

from judder.arrays import Array
from judder.messages.frames import Frame
from judder.simulation.randomness import Stream
from judder.units import GRAVITY_MS2

_RATE_HZ = 10_000.0  # holds the highest mode with room to spare
_STANDBY_S = 1.0  # at rest, before the flight and after it
_THRUST_S = 0.5  # of the launch and of the braking: this gives 5 g for a free flight of 4 s
_FREE_FLIGHT_RANGE_S = (3.9, 4.3)  # no two flights are quite as long

_RUMBLE_MS2 = 0.05  # RMS, as soon as the gondola moves
_RUMBLE_MS2_PER_MS = 0.02  # what speed adds to that
_RUMBLE_SPREAD = 0.12  # payload and temperature differ from flight to flight
_POLE_PITCH_M = 0.06  # the linear drive's force ripples once in this distance
_RIPPLE_SHARE = 0.01  # of its thrust
_RAIL_M = 3.0  # from one joint to the next
_CLICK_MS2_PER_MS = 0.3  # for the one sample in which the gondola crosses a joint
_CLICK_SPREAD = 0.2  # between axes and flights

_MODES_HZ = (120, 340, 1400)  # spread over the band
_MODE_SPREAD = 0.01  # of their frequencies, between flights
_MODE_QUALITY = 8  # a mode's frequency over its half-power width
_MODE_GAIN = 3  # what the sensor feels of a force at a mode's frequency
_DIRECT_GAIN = 0.3  # what it feels of a force at any frequency
_SENSOR_NOISE_MS2 = 0.01  # RMS, which is all that shows in standby
_THRUST_LAG = ([0.01], [1, -0.99])  # a first-order low-pass: the thrust takes 100 samples, or 10 ms, to build up


class _Trajectory(NamedTuple):
    """How the gondola moves. Each array is `(samples,)`."""

    felt_ms2: Array  # upwards, with gravity: 1 g at rest, and 0 in free flight
    thrust_ms2: Array  # of the drive, which is off in standby and in free flight
    is_moving: Array
    speed_ms: Array  # up or down
    travelled_m: Array  # along the rails, up and down together


def drop_tower_flight(seed: int, *, start_ns: int = 0, free_s: float | None = None) -> Frame:
    """Return one flight, with a second of standby at each end. Without `free_s`, it flies free for 3.9 to 4.3 s."""
    rng = np.random.default_rng([seed, Stream.DROP_TOWER])
    trajectory = _trajectory(free_s or rng.uniform(*_FREE_FLIGHT_RANGE_S))
    excitation_ms2 = _excitation(trajectory, rng)
    ringing_ms2 = _ringing(excitation_ms2, rng)
    noise_ms2 = _SENSOR_NOISE_MS2 * rng.standard_normal(excitation_ms2.shape)
    samples = _DIRECT_GAIN * excitation_ms2 + _MODE_GAIN * ringing_ms2 + noise_ms2
    samples[2] += lfilter(*_THRUST_LAG, trajectory.felt_ms2 - GRAVITY_MS2) + GRAVITY_MS2
    return Frame(
        sensor="drop-tower",
        start_ns=start_ns,
        first_sample=0,
        rate_hz=_RATE_HZ,
        axes="xyz",
        samples=samples.astype(np.float32),
    )


def _trajectory(free_s: float) -> _Trajectory:
    # The launch must give the speed that gravity takes away in the first half of the free flight.
    launch_ms2 = GRAVITY_MS2 * (1 + free_s / 2 / _THRUST_S)
    # The five phases are standby, launch, free flight, braking and standby.
    phase_samples = [round(seconds * _RATE_HZ) for seconds in (_STANDBY_S, _THRUST_S, free_s, _THRUST_S, _STANDBY_S)]
    felt_ms2 = np.repeat([GRAVITY_MS2, launch_ms2, 0, launch_ms2, GRAVITY_MS2], phase_samples)
    thrust_ms2 = np.repeat([0, launch_ms2, 0, launch_ms2, 0], phase_samples)
    is_moving = np.repeat([False, True, True, True, False], phase_samples)
    speed_ms = np.where(is_moving, np.abs(np.cumsum(felt_ms2 - GRAVITY_MS2)) / _RATE_HZ, 0)
    travelled_m = np.cumsum(speed_ms) / _RATE_HZ
    return _Trajectory(felt_ms2, thrust_ms2, is_moving, speed_ms, travelled_m)


def _excitation(trajectory: _Trajectory, rng: np.random.Generator) -> Array:
    """Return `(3, samples)` in m/s²: the rails' rumble, the drive's hum and the joints' clicks."""
    speed_ms = trajectory.speed_ms
    roughness = rng.lognormal(0, _RUMBLE_SPREAD)
    rumble_rms_ms2 = np.where(trajectory.is_moving, _RUMBLE_MS2 + _RUMBLE_MS2_PER_MS * speed_ms, 0)
    rumble_ms2 = roughness * rumble_rms_ms2 * rng.standard_normal((3, len(speed_ms)))

    hum_ms2 = _RIPPLE_SHARE * trajectory.thrust_ms2 * np.sin(2 * np.pi * trajectory.travelled_m / _POLE_PITCH_M)

    joints_crossed = np.diff(np.floor(trajectory.travelled_m / _RAIL_M), prepend=0)
    clicks_ms2 = rng.lognormal(0, _CLICK_SPREAD, (3, 1)) * _CLICK_MS2_PER_MS * speed_ms * joints_crossed
    return np.asarray(rumble_ms2 + hum_ms2 + clicks_ms2)


def _ringing(excitation_ms2: Array, rng: np.random.Generator) -> Array:
    """Return the sum of the modes' responses, each with a gain of 1 at its own frequency."""
    ringing_ms2 = np.zeros_like(excitation_ms2)
    for nominal_hz in _MODES_HZ:
        mode_hz = nominal_hz * rng.normal(1, _MODE_SPREAD)
        ringing_ms2 += lfilter(*iirpeak(mode_hz, _MODE_QUALITY, fs=_RATE_HZ), excitation_ms2)
    return ringing_ms2

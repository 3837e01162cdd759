"""What the two autopilots' logs have in common: several accelerometers at several rates, and a slower throttle."""

from typing import NamedTuple

import numpy as np

from judder.arrays import Array
from judder.errors import InputError
from judder.recordings.table import Table

Throttle = tuple[Array, Array]  # microseconds, and percent


class Stream(NamedTuple):
    name: str
    imu: int
    times_us: Array
    samples: Array  # (3, n), in m/s²

    @property
    def rate_hz(self) -> float:
        lag = min(16, len(self.times_us) - 1)
        return 1e6 * lag / max(float(np.median(self.times_us[lag:] - self.times_us[:-lag])), 1e-3)


def percent_of_pwm(widths_us: Array) -> Array:
    """For `(motors, n)` pulse widths. An output that is never driven is no motor."""
    driven = widths_us[widths_us.max(axis=1) > 0]
    return np.asarray(np.clip((driven - 1000) / 10, 0, 100).mean(axis=0) if len(driven) else widths_us[0] * np.nan)


def fastest(streams: list[Stream], imu: int | None, throttle: Throttle | None, advice: str) -> Table:
    """`advice` says which parameter makes the autopilot log its accelerometer, and fast."""
    if not (streams := [stream for stream in streams if len(stream.times_us) > 2]):
        raise InputError(f"the log has no accelerometer data; {advice}")
    if not (chosen := [stream for stream in streams if imu in (None, stream.imu)]):
        raise InputError(f"the log has no IMU {imu}, only {', '.join(map(str, sorted({s.imu for s in streams})))}")
    top_hz = max(stream.rate_hz for stream in chosen)
    stream = min((stream for stream in chosen if stream.rate_hz > 0.9 * top_hz), key=lambda stream: stream.imu)
    columns = {"time [us]": stream.times_us, **dict(zip("xyz", stream.samples, strict=True))}
    if throttle and len(throttle[0]):
        columns["throttle"] = np.interp(stream.times_us, *throttle)
    table = Table.of(columns, unit="m/s2", advice=advice)
    table.notes.append(f"reading {stream.name} of IMU {stream.imu}" + " (--imu)" * (len({s.imu for s in streams}) > 1))
    return table

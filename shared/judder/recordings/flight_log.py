"""What the two autopilots' logs have in common: several accelerometers at several rates, and a slower throttle."""

from typing import NamedTuple

import numpy as np

from judder.arrays import Array
from judder.errors import InputError
from judder.recordings.steps import spans_over
from judder.recordings.table import Table

US_PER_S = 1e6  # both autopilots count time in microseconds

_FEWEST_SAMPLES = 3  # fewer give no sample rate
_RATE_SPAN_SAMPLES = 16  # over which a rate is measured: enough to even out jitter, and few enough to fit in a burst
_SHORTEST_SPAN_US = 1e-3  # keeps stamps that stand still from dividing by zero
_SAME_RATE_SHARE = 0.9  # of the fastest rate: streams above it are equally good, so the first IMU is preferred
_STOPPED_PULSE_US = 1000  # a motor's usual PWM signal runs from 1000 µs, stopped, to 2000 µs, full throttle
_PULSE_US_PER_PERCENT = 10  # a hundredth of that range


class Throttle(NamedTuple):
    """The mean command to the motors over time."""

    times_us: Array  # (n,)
    percent: Array  # (n,)


class Stream(NamedTuple):
    """One accelerometer, as one kind of message logs it."""

    name: str  # of the message, as the user's note gives it
    imu: int  # from 0
    times_us: Array  # (n,)
    samples: Array  # (3, n), in m/s²

    @property
    def rate_hz(self) -> float:
        """A rough sample rate, good enough to choose between streams. Pauses between bursts do not lower it."""
        span_samples = min(_RATE_SPAN_SAMPLES, len(self.times_us) - 1)
        span_us = float(np.median(spans_over(self.times_us, span_samples)))
        return US_PER_S * span_samples / max(span_us, _SHORTEST_SPAN_US)


def throttle_from_pwm(times_us: Array, pulses_us: Array) -> Throttle:
    """Return the mean throttle of `(outputs, n)` pulse widths.

    An output that is never driven is no motor. With no motor at all, the throttle is NaN.
    """
    motor_pulses_us = pulses_us[pulses_us.max(axis=1) > 0]
    if not len(motor_pulses_us):
        return Throttle(times_us, np.full(pulses_us.shape[1], np.nan))
    motor_percent = np.clip((motor_pulses_us - _STOPPED_PULSE_US) / _PULSE_US_PER_PERCENT, 0, 100)
    return Throttle(times_us, motor_percent.mean(axis=0))


def table_of_fastest(streams: list[Stream], *, imu: int | None, throttle: Throttle | None, advice: str) -> Table:
    """Return the fastest stream as a table, with the throttle interpolated to its times.

    `imu` is None for any IMU. `advice` says which parameter makes the autopilot log its accelerometer, and fast.
    Raises an `InputError` if there is no stream to choose from.
    """
    usable = [stream for stream in streams if len(stream.times_us) >= _FEWEST_SAMPLES]
    if not usable:
        raise InputError(f"the log has no accelerometer data; {advice}")
    imus = sorted({stream.imu for stream in usable})
    if imu is not None and imu not in imus:
        raise InputError(f"the log has no IMU {imu}, only {', '.join(map(str, imus))}")
    fastest = _fastest([stream for stream in usable if imu is None or stream.imu == imu])

    columns = {"time [us]": fastest.times_us}
    columns.update(zip("xyz", fastest.samples, strict=True))
    if throttle is not None and len(throttle.times_us):
        columns["throttle"] = np.interp(fastest.times_us, throttle.times_us, throttle.percent)

    table = Table.from_columns(columns, unit="m/s2", advice=advice)
    option_hint = " (--imu)" if len(imus) > 1 else ""
    table.notes.append(f"reading {fastest.name} of IMU {fastest.imu}{option_hint}")
    return table


def _fastest(streams: list[Stream]) -> Stream:
    highest_hz = max(stream.rate_hz for stream in streams)
    about_as_fast = [stream for stream in streams if stream.rate_hz > _SAME_RATE_SHARE * highest_hz]
    return min(about_as_fast, key=lambda stream: stream.imu)

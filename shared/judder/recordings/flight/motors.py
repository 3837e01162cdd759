"""The conditions that a flight log's motors give."""

from typing import NamedTuple

import numpy as np

from judder.arrays import Array
from judder.messages.conditions import MOST_MOTORS, MOTOR_COMMANDS, MOTOR_SPEEDS, RPM, THROTTLE
from judder.recordings.flight.log import Series

ByMotor = dict[int, Series]  # by the autopilot's own number for each motor, from 1


class OutputRange(NamedTuple):
    """The values of an output at which its motor stops, and at which it runs flat out."""

    stopped: float
    full: float

    def percent(self, outputs: Array) -> Array:
        """Map `(n,)` outputs to commands from 0 to 100."""
        return np.asarray(np.clip(100 * (outputs.astype(float) - self.stopped) / (self.full - self.stopped), 0, 100))


USUAL_PULSES_US = OutputRange(1000, 2000)


def pulse_range_us(stopped_us: float | None, full_us: float | None) -> OutputRange:
    """Return the range that two parameters give, or the usual one if they are missing or left at 0."""
    return OutputRange(stopped_us, full_us) if stopped_us and full_us and stopped_us < full_us else USUAL_PULSES_US


def motor_conditions(*, throttle: Series | None, commands: ByMotor, speeds_rpm: ByMotor) -> dict[str, Series]:
    """Name each motor's command and speed, and sum them up. Without a `throttle`, the mean command stands in for it."""
    commands = _numbered(commands)
    speeds_rpm = {motor: series for motor, series in _numbered(speeds_rpm).items() if series.values.any()}
    conditions = {MOTOR_COMMANDS[motor - 1]: series for motor, series in commands.items()}
    conditions |= {MOTOR_SPEEDS[motor - 1]: series for motor, series in speeds_rpm.items()}
    if throttle:
        conditions[THROTTLE] = throttle
    elif commands:
        times_us, values = _at_common_times(commands)
        conditions[THROTTLE] = Series(times_us, values.mean(axis=0))
    if speeds_rpm:
        # The median of those that turn, so that neither a pusher nor an ESC that has fallen silent moves it.
        times_us, values = _at_common_times(speeds_rpm)
        is_left_out = (values == 0) & values.any(axis=0)
        conditions[RPM] = Series(times_us, np.nanmedian(np.where(is_left_out, np.nan, values), axis=0))
    return conditions


def _numbered(series: ByMotor) -> ByMotor:
    return {motor: series[motor] for motor in sorted(series) if 1 <= motor <= MOST_MOTORS and len(series[motor].values)}


def _at_common_times(series: ByMotor) -> tuple[Array, Array]:
    """Return the `(n,)` times of the motor that was logged most, and the `(motors, n)` values of all at those."""
    times_us = max((one.times_us for one in series.values()), key=len)
    return times_us, np.array([one.at(times_us) for one in series.values()])

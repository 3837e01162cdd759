"""Finds the motors among the outputs of an ArduPilot log."""

import re
from collections.abc import Iterable, Mapping

import numpy as np

from judder.recordings.flight.ardupilot_messages import Messages
from judder.recordings.flight.log import US_PER_S, Series
from judder.recordings.flight.motors import ByMotor, motor_conditions, pulse_range_us

_MOTOR_BY_FUNCTION = dict(zip([*range(33, 41), *range(82, 86)], range(1, 13), strict=True))  # of SERVOn_FUNCTION
_FORWARD_THROTTLE_FUNCTION = 70  # of a plane or a rover
_FUNCTION_PARAMETER = re.compile(r"SERVO(?P<channel>\d+)_FUNCTION")
# Some frames drive servos from outputs that are called motors: a swashplate, a tricopter's tail, or vanes.
_HELICOPTER_SERVOS = range(1, 13)
_SERVOS_BY_FRAME_CLASS = {
    6: _HELICOPTER_SERVOS,
    7: (7,),
    8: range(1, 5),
    9: range(1, 5),
    11: _HELICOPTER_SERVOS,
    13: _HELICOPTER_SERVOS,
}
# Before outputs had functions, a copter's motors were its first outputs, and a line of text named its frame.
_MOTORS_BY_OLD_FRAME = {"QUAD": 4, "HEXA": 6, "Y6": 6, "OCTA": 8, "OCTA_QUAD": 8}
_OLD_FRAME_TEXT = re.compile(r"Frame: (?P<frame>\w+)")
_LONGEST_LIFT_STEP_US = US_PER_S  # QTUN comes many times a second, but only while the lift motors run


def ardupilot_conditions(messages: Messages) -> dict[str, Series]:
    """Return the throttle, and each motor's command and speed, as far as the log has them."""
    parameters = {name: values[-1] for name, values in messages.parameters.items()}
    functions = {
        int(match["channel"]): value
        for name, value in parameters.items()
        if (match := _FUNCTION_PARAMETER.fullmatch(name))
    }
    motors = _motors_by_channel(functions, parameters, messages.texts)
    prefix = "Q_M" if parameters.get("Q_ENABLE") else "MOT"
    pulses = pulse_range_us(parameters.get(f"{prefix}_PWM_MIN"), parameters.get(f"{prefix}_PWM_MAX"))

    percent_by_channel = {}
    for channel, rows in messages.outputs_us.items():
        times_us, outputs_us = rows.series()
        percent_by_channel[channel] = Series(times_us, pulses.percent(outputs_us))
    commands: ByMotor = {motors[channel]: series for channel, series in percent_by_channel.items() if channel in motors}
    forward = [
        series for channel, series in percent_by_channel.items() if functions.get(channel) == _FORWARD_THROTTLE_FUNCTION
    ]
    # An ESC is known by its output. With no motors to go by, its own number is as good as any.
    speeds_rpm = {
        motors.get(channel, channel): rows.series()
        for channel, rows in messages.speeds_rpm.items()
        if channel in motors or not motors
    }
    throttle = _controller_throttle(messages) or (forward[0] if forward and not commands else None)
    return motor_conditions(throttle=throttle, commands=commands, speeds_rpm=speeds_rpm)


def _motors_by_channel(
    functions: Mapping[int, float], parameters: Mapping[str, float], texts: Iterable[str]
) -> dict[int, int]:
    if not functions:
        frames = [match["frame"] for match in map(_OLD_FRAME_TEXT.match, texts) if match]
        count = _MOTORS_BY_OLD_FRAME.get(frames[0], 0) if frames else 0
        return {motor: motor for motor in range(1, count + 1)}
    frame_class = int(parameters.get("FRAME_CLASS", parameters.get("Q_FRAME_CLASS", 0)))
    servos = _SERVOS_BY_FRAME_CLASS.get(frame_class, ())
    motors = {channel: _MOTOR_BY_FUNCTION.get(int(function)) for channel, function in functions.items()}
    return {channel: motor for channel, motor in motors.items() if motor and motor not in servos}


def _controller_throttle(messages: Messages) -> Series | None:
    """Return a QuadPlane's lift throttle, or else the throttle of a copter or a plane, in percent."""
    by_kind = {kind: (field, rows.series()) for (kind, field), rows in messages.throttles.items()}
    if "QTUN" in by_kind:
        _, lift = by_kind["QTUN"]
        return _zero_where_not_logged(_in_percent(lift, full=100))
    if "CTUN" in by_kind:
        field, throttle = by_kind["CTUN"]
        is_old_copter = field == "ThrOut" and (
            throttle.values.max() > 100 or any("Copter" in text for text in messages.texts)
        )
        return _in_percent(throttle, full=1000 if is_old_copter else 100)
    return None


def _in_percent(throttle: Series, *, full: float) -> Series:
    """`full` is the value at full throttle, unless the values are fractions of 1."""
    values = np.abs(throttle.values)
    return Series(throttle.times_us, 100 * values / (1 if values.max() <= 1 else full))


def _zero_where_not_logged(lift: Series) -> Series:
    times_us = lift.times_us
    before_pauses = np.flatnonzero(np.diff(times_us) > _LONGEST_LIFT_STEP_US)
    usual_step_us = min(float(np.median(np.diff(times_us))), _LONGEST_LIFT_STEP_US / 4) if len(times_us) > 1 else 1.0
    stops_us = np.append(times_us[before_pauses], times_us[-1]) + 2 * usual_step_us
    starts_us = np.append(times_us[0], times_us[before_pauses + 1]) - 2 * usual_step_us
    all_times_us = np.concatenate([times_us, stops_us, starts_us])
    order = np.argsort(all_times_us, kind="stable")
    return Series(all_times_us[order], np.pad(lift.values, (0, 2 * len(stops_us)))[order])

"""Finds the motors among the topics of a PX4 log."""

from collections.abc import Mapping

import numpy as np

from judder.arrays import Array
from judder.messages.conditions import MOST_MOTORS
from judder.recordings.flight.log import Series
from judder.recordings.flight.motors import ByMotor, OutputRange, motor_conditions, pulse_range_us

Fields = dict[str, Array]  # of one topic, as pyulog gives them: each field's name, with a value for each message
Topics = dict[str, list[Fields]]  # the instances of each topic, in order

MOTOR_TOPICS = ("actuator_motors", "actuator_controls_0", "actuator_outputs", "esc_status")
_FUNCTION_BEFORE_MOTORS = 100  # motor 1 is output function 101, and so on
# Before version 1.14, a multicopter's motors are its first outputs, and MAV_TYPE says how many it has. On a plane, a
# helicopter or most VTOLs those outputs may drive servos.
_MOTORS_BY_MAV_TYPE = {2: 4, 13: 6, 14: 8, 15: 3, 29: 12}
_DRONECAN_OUTPUTS = OutputRange(0, 8191)
_DSHOT_OUTPUTS = OutputRange(0, 1999)
_LONGEST_PULSE_US = 2200  # a larger output is no pulse width
_SHORTEST_PULSE_US = 800  # nor is a smaller one, unless it is 0


def array_field(fields: Fields, name: str) -> Array:
    """Return `(elements, messages)` for an array field, which pyulog splits into name[0], name[1] and so on."""
    return np.array([values for field, values in fields.items() if field.startswith(f"{name}[")], float)


def px4_conditions(topics: Topics, parameters: Mapping[str, float]) -> dict[str, Series]:
    """Return the throttle, and each motor's command and speed, as far as the log has them."""
    throttle = None
    if "actuator_motors" in topics:
        fields = topics["actuator_motors"][0]
        controls = 100 * np.abs(array_field(fields, "control"))  # NaN for a motor that is stopped or absent
        is_running = np.isfinite(controls)
        controls = np.nan_to_num(controls)
        throttle = Series(fields["timestamp"], controls.sum(axis=0) / np.maximum(is_running.sum(axis=0), 1))
        present = np.flatnonzero(is_running.any(axis=1)).tolist()
        commands = {place + 1: Series(fields["timestamp"], controls[place]) for place in present}
    else:
        commands = _commands_from_outputs(topics.get("actuator_outputs", []), parameters)
        for fields in topics.get("actuator_controls_0", [])[:1]:
            throttle = Series(fields["timestamp"], 100 * fields["control[3]"])  # after roll, pitch and yaw
    speeds_rpm: ByMotor = {}
    for fields in topics.get("esc_status", []):
        speeds_rpm |= _speeds_rpm(fields)
    return motor_conditions(throttle=throttle, commands=commands, speeds_rpm=speeds_rpm)


def _commands_from_outputs(instances: list[Fields], parameters: Mapping[str, float]) -> ByMotor:
    """Take the first bank of outputs in which every motor's place is driven, or else the first in which any is set."""
    functions = [parameters.get(f"PWM_MAIN_FUNC{place + 1}", 0) for place in range(MOST_MOTORS)]
    places = {motor: place for place, function in enumerate(functions) if (motor := _motor_of(function))}
    places = places or {
        place + 1: place for place in range(_MOTORS_BY_MAV_TYPE.get(int(parameters.get("MAV_TYPE", 0)), 0))
    }
    banks = []
    for fields in instances if places else ():
        outputs = array_field(fields, "output")
        if max(places.values()) < len(outputs) and (outputs := outputs[list(places.values())]).any():
            banks.append(Series(fields["timestamp"], outputs))
    if not banks:
        return {}
    times_us, outputs = next((bank for bank in banks if np.ptp(bank.values, axis=1).all()), banks[0])
    output_range = _output_range(outputs, parameters)
    return {motor: Series(times_us, output_range.percent(row)) for motor, row in zip(places, outputs, strict=True)}


def _output_range(outputs: Array, parameters: Mapping[str, float]) -> OutputRange:
    if outputs.max() > _LONGEST_PULSE_US:
        return _DRONECAN_OUTPUTS
    if outputs[outputs > 0].min() < _SHORTEST_PULSE_US:
        return _DSHOT_OUTPUTS
    stopped_us = parameters.get("PWM_MAIN_MIN", parameters.get("PWM_MIN"))
    return pulse_range_us(stopped_us, parameters.get("PWM_MAIN_MAX", parameters.get("PWM_MAX")))


def _speeds_rpm(fields: Fields) -> ByMotor:
    """An ESC says which motor it drives. In an older log, they are listed in the order of the motors."""
    speeds_rpm = {}
    for place in range(MOST_MOTORS):
        rpm = fields.get(f"esc[{place}].esc_rpm")
        if rpm is None or not rpm.any():
            continue
        function = fields.get(f"esc[{place}].actuator_function", np.zeros(1)).max()
        if motor := _motor_of(function) if function else place + 1:
            speeds_rpm[motor] = Series(fields["timestamp"], np.abs(rpm))
    return speeds_rpm


def _motor_of(function: float) -> int | None:
    motor = int(function) - _FUNCTION_BEFORE_MOTORS
    return motor if 1 <= motor <= MOST_MOTORS else None

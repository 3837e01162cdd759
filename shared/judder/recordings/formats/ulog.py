"""PX4 ULog."""

import io
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
from pyulog import ULog

from judder.arrays import Array
from judder.recordings.flight_log import US_PER_S, Stream, Throttle, table_of_fastest, throttle_from_pwm
from judder.recordings.options import ReadOptions
from judder.recordings.table import Table

_ACCELEROMETER_TOPICS = ["sensor_accel_fifo", "sensor_accel", "sensor_combined", "vehicle_imu"]
_MOTOR_TOPICS = ["actuator_motors", "actuator_controls_0", "actuator_outputs"]
_ADVICE = "set bit 9 of SDLOG_PROFILE (raw FIFO high-rate accelerometer)"
_MOTOR_OUTPUTS = 4  # the first outputs, which drive the motors of a quadcopter; later ones may drive servos

_Fields = dict[str, Array]  # of one topic, as pyulog gives them: each field's name, with a value for each message


def open_table(path: Path, options: ReadOptions) -> Table:
    """Read the whole log, and return its fastest accelerometer, or that of `options.imu`, with the throttle."""
    with redirect_stdout(io.StringIO()):  # pyulog prints its warnings
        log = ULog(str(path), _ACCELEROMETER_TOPICS + _MOTOR_TOPICS)

    streams = []
    motor_topics = {}
    for topic in log.data_list:
        if topic.name in _ACCELEROMETER_TOPICS:
            streams.append(_stream(topic.name, topic.multi_id, topic.data))
        elif topic.name in _MOTOR_TOPICS and topic.multi_id == 0:
            motor_topics[topic.name] = topic.data

    table = table_of_fastest(streams, imu=options.imu, throttle=_throttle(motor_topics), advice=_ADVICE)
    if log.file_corruption:
        table.notes.append("part of the log is damaged, and is left out")
    return table


def _array_field(fields: _Fields, name: str) -> Array:
    """Return `(elements, messages)` for an array field, which pyulog splits into name[0], name[1] and so on."""
    return np.array([values for field, values in fields.items() if field.startswith(f"{name}[")], float)


def _stream(topic: str, imu: int, fields: _Fields) -> Stream:
    # When it was sampled, or else when it was published.
    times_us = fields.get("timestamp_sample", fields["timestamp"]).astype(np.int64)
    if topic == "sensor_accel_fifo":
        return _fifo_stream(topic, imu, fields, last_times_us=times_us)
    if topic == "sensor_accel":
        samples = np.array([fields[axis] for axis in "xyz"])
    elif topic == "vehicle_imu":  # it gives the change of velocity over an interval
        interval_us = np.maximum(fields["delta_velocity_dt"], 1)
        samples = _array_field(fields, "delta_velocity") * US_PER_S / interval_us
    else:
        samples = _array_field(fields, "accelerometer_m_s2")
    return Stream(topic, imu, times_us, samples)


def _fifo_stream(topic: str, imu: int, fields: _Fields, *, last_times_us: Array) -> Stream:
    """Unpack messages that each hold several samples, in the first of their slots, and the time of the last sample."""
    filled_slots = fields["samples"].astype(int)[:, None]  # (messages, 1)
    counts = np.array([_array_field(fields, axis).T for axis in "xyz"])  # (3, messages, slots)
    slots = np.arange(counts.shape[2])
    is_filled = slots < filled_slots  # (messages, slots)

    period_us = fields["dt"][:, None].astype(float)
    periods_before_last = filled_slots - 1 - slots
    times_us = last_times_us[:, None] - periods_before_last * period_us
    samples = counts * fields["scale"][:, None]
    return Stream(topic, imu, times_us[is_filled], samples[:, is_filled])


def _throttle(motor_topics: dict[str, _Fields]) -> Throttle | None:
    """Take the motors' own commands, or else the thrust that is asked of them, or else the first outputs."""
    if fields := motor_topics.get("actuator_motors"):
        commands = _array_field(fields, "control")  # from 0 to 1, and NaN for a motor that is stopped or absent
        running_motors = np.isfinite(commands).sum(axis=0)
        return Throttle(fields["timestamp"], 100 * np.nansum(commands, axis=0) / np.maximum(running_motors, 1))
    if fields := motor_topics.get("actuator_controls_0"):
        return Throttle(fields["timestamp"], 100 * fields["control[3]"])  # after roll, pitch and yaw
    if fields := motor_topics.get("actuator_outputs"):
        return throttle_from_pwm(fields["timestamp"], _array_field(fields, "output")[:_MOTOR_OUTPUTS])
    return None

"""PX4 ULog."""

import io
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np
from pyulog import ULog

from judder.arrays import Array
from judder.recordings.flight_log import Stream, Throttle, fastest, percent_of_pwm
from judder.recordings.options import ReadOptions
from judder.recordings.table import Table

_ACCELEROMETERS = ["sensor_accel_fifo", "sensor_accel", "sensor_combined", "vehicle_imu"]
_MOTORS = ["actuator_motors", "actuator_controls_0", "actuator_outputs"]
_ADVICE = "set bit 9 of SDLOG_PROFILE (raw FIFO high-rate accelerometer)"


def open_table(path: Path, options: ReadOptions) -> Table:
    with redirect_stdout(io.StringIO()):
        log = ULog(str(path), _ACCELEROMETERS + _MOTORS)
    streams = [_stream(topic) for topic in log.data_list if topic.name in _ACCELEROMETERS]
    motors = {topic.name: topic.data for topic in log.data_list if topic.name in _MOTORS and topic.multi_id == 0}
    table = fastest(streams, options.imu, _throttle(motors), _ADVICE)
    table.notes += ["part of the log is damaged, and is left out"] * log.file_corruption
    return table


def _array(data: dict[str, Array], name: str) -> Array:
    return np.array([values for field, values in data.items() if field.startswith(f"{name}[")], float)


def _stream(topic: Any) -> Stream:
    data = topic.data
    times_us = data.get("timestamp_sample", data["timestamp"]).astype(np.int64)
    if topic.name == "sensor_accel_fifo":  # the timestamp is that of a message's last sample
        counts, samples = data["samples"].astype(int)[:, None], np.array([_array(data, axis).T for axis in "xyz"])
        slots = np.arange(samples.shape[2])
        times_us = (times_us[:, None] - (counts - 1 - slots) * data["dt"][:, None].astype(float))[slots < counts]
        samples = (samples * data["scale"][:, None])[:, slots < counts]
    elif topic.name == "sensor_accel":
        samples = np.array([data[axis] for axis in "xyz"])
    elif topic.name == "vehicle_imu":
        samples = _array(data, "delta_velocity") * 1e6 / np.maximum(data["delta_velocity_dt"], 1)
    else:
        samples = _array(data, "accelerometer_m_s2")
    return Stream(topic.name, topic.multi_id, times_us, samples)


def _throttle(motors: dict[str, dict[str, Array]]) -> Throttle | None:
    """The motors' own commands come first, then the thrust that is asked of them, then the first four outputs."""
    if data := motors.get("actuator_motors"):
        commands = _array(data, "control")  # NaN for a motor that is stopped or absent
        return data["timestamp"], 100 * np.nansum(commands, axis=0) / np.maximum(np.isfinite(commands).sum(axis=0), 1)
    if data := motors.get("actuator_controls_0"):
        return data["timestamp"], 100 * data["control[3]"]
    if data := motors.get("actuator_outputs"):
        return data["timestamp"], percent_of_pwm(_array(data, "output")[:4])
    return None

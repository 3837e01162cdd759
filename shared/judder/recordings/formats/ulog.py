"""PX4 ULog."""

import io
from collections import defaultdict
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
from pyulog import ULog

from judder.recordings.flight.log import US_PER_S, FlightLog, LowPass, Stream
from judder.recordings.flight.px4_motors import MOTOR_TOPICS, Fields, Topics, array_field, px4_conditions
from judder.recordings.options import ReadOptions
from judder.recordings.table import Table

_ACCELEROMETER_TOPICS = ("sensor_accel_fifo", "sensor_accel", "sensor_combined", "vehicle_imu")
_GPS_TOPICS = ("vehicle_gps_position", "sensor_gps")
_FILTER_PARAMETER = "IMU_ACCEL_CUTOFF"
_ADVICE = "set bit 9 of SDLOG_PROFILE (raw FIFO high-rate accelerometer)"


def open_table(path: Path, options: ReadOptions) -> Table:
    """Read the whole log, and return its best accelerometer, or that of `options.imu`, with the motors' conditions."""
    with redirect_stdout(io.StringIO()):  # pyulog prints its warnings
        log = ULog(str(path), [*_ACCELEROMETER_TOPICS, *MOTOR_TOPICS, *_GPS_TOPICS])
    cutoff_hz = log.initial_parameters.get(_FILTER_PARAMETER)
    low_pass = LowPass(cutoff_hz, _FILTER_PARAMETER) if cutoff_hz else None

    streams = []
    topics: Topics = defaultdict(list)
    for topic in sorted(log.data_list, key=lambda topic: topic.multi_id):
        if topic.name in _ACCELEROMETER_TOPICS:
            streams.append(_stream(topic.name, topic.multi_id, topic.data, low_pass))
        else:
            topics[topic.name].append(topic.data)

    flight = FlightLog(
        streams=streams,
        conditions=px4_conditions(topics, log.initial_parameters),
        aircraft_id=log.msg_info_dict.get("sys_uuid"),
        boot_unix_us=_boot_unix_us(topics),
        advice=_ADVICE,
    )
    table = flight.as_table(options.imu)
    if log.file_corruption:
        table.notes.append("part of the log is damaged, and is left out")
    return table


def _stream(topic: str, imu: int, fields: Fields, low_pass: LowPass | None) -> Stream:
    """Only what the controllers get is filtered. Of these topics, that was sensor_accel while it had integrals."""
    # When it was sampled, or else when it was published.
    times_us = fields.get("timestamp_sample", fields["timestamp"]).astype(np.int64)
    if topic == "sensor_accel_fifo":
        return _fifo_stream(topic, imu, fields)
    if topic == "sensor_accel":
        samples = np.array([fields[axis] for axis in "xyz"])
        return Stream(topic, imu, times_us, samples, low_pass if "x_integral" in fields else None)
    if topic == "vehicle_imu":  # it gives the change of velocity over an interval
        interval_us = np.maximum(fields["delta_velocity_dt"], 1)
        return Stream(topic, imu, times_us, array_field(fields, "delta_velocity") * US_PER_S / interval_us)
    return Stream(topic, imu, times_us, array_field(fields, "accelerometer_m_s2"))


def _fifo_stream(topic: str, imu: int, fields: Fields) -> Stream:
    """Unpack messages that each hold several samples, in the first of their slots.

    A message's time may be that of a poll, and its `dt` is only nominal. So its samples are timed by their count.
    """
    counts = np.array([array_field(fields, axis).T for axis in "xyz"], np.float32)  # (3, messages, slots)
    is_filled = np.arange(counts.shape[2]) < fields["samples"][:, None]  # (messages, slots)
    times_us = np.repeat(fields.get("timestamp_sample", fields["timestamp"]).astype(np.int64), is_filled.sum(axis=1))
    samples = counts * fields["scale"][:, None]
    return Stream(topic, imu, times_us, samples[:, is_filled], has_batches=True)


def _boot_unix_us(topics: Topics) -> int | None:
    for fields in (fields for name in _GPS_TOPICS for fields in topics.get(name, [])):
        unix_us = fields.get("time_utc_usec", np.zeros(len(fields["timestamp"]))).astype(np.int64)
        if unix_us.any():  # it is 0 until there is a fix
            return int(np.median((unix_us - fields["timestamp"].astype(np.int64))[unix_us > 0]))
    return None

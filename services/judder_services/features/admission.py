"""From a record on the topic of frames to a frame that belongs there."""

from typing import NamedTuple

import numpy as np

from judder.errors import InputError
from judder.messages.frames import Frame, decode_frame, retired_sensor
from judder.units import LARGEST_VALUE
from judder_services.bus.clients import partition_of
from judder_services.bus.interface import Record
from judder_services.bus.state import Key, key_of


class Admitted(NamedTuple):
    key: Key
    sensor: str
    frame: Frame | None  # None retires the sensor


def admit(record: Record, partitions: int) -> Admitted | InputError:
    data = record.value or b""
    try:
        if sensor := retired_sensor(data):
            admitted = Admitted(key_of(record.partition, sensor, None), sensor, None)
        else:
            frame = decode_frame(data)
            admitted = Admitted(key_of(record.partition, frame.sensor, frame.replay), frame.sensor, frame)
        _check_place(record, admitted.sensor, partitions)
    except InputError as error:
        return error.with_traceback(None)
    return admitted


def count_not_finite(frame: Frame) -> int:
    return int(frame.samples.size - np.count_nonzero(np.abs(frame.samples) < LARGEST_VALUE))


def _check_place(record: Record, sensor: str, partitions: int) -> None:
    """A sensor that is spread over partitions has several states, each of which sees only scraps."""
    key = sensor.encode()
    if record.key != key:
        given = "no key" if record.key is None else f"the key {record.key[:80]!r}"
        raise InputError(f"a frame of {sensor} has {given}; the Kafka key must be the sensor id")
    own = partition_of(key, partitions)
    if record.partition != own:
        raise InputError(
            f"a frame of {sensor} is on partition {record.partition}, and belongs on {own};"
            " with librdkafka, set partitioner=murmur2_random"
        )

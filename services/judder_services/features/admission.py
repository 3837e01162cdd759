"""From a record on the topic of frames to a message that belongs there."""

from typing import NamedTuple

import numpy as np

from judder.errors import InputError
from judder.messages.frames import Frame, RetirementRequest, decode_frame_or_retirement
from judder.units import LARGEST_VALUE
from judder_services.bus.clients import partition_of
from judder_services.bus.interface import Record
from judder_services.bus.state import StateKey


class Admitted(NamedTuple):
    """A sound message, and the key of the state that it changes."""

    record: Record
    key: StateKey
    message: Frame | RetirementRequest


class Refused(NamedTuple):
    """A record that is no sound message, or is in the wrong place."""

    record: Record
    reason: str


def admit(record: Record, partitions: int) -> Admitted | Refused:
    """Decode and check a record from a topic with this many partitions."""
    try:
        message = decode_frame_or_retirement(record.value or b"")
        _check_key_and_partition(record, message.sensor, partitions)
    except InputError as error:
        return Refused(record, str(error))
    replay = message.replay if isinstance(message, Frame) else None
    return Admitted(record, StateKey.of_sensor(record.partition, message.sensor, replay), message)


def count_not_finite(frame: Frame) -> int:
    """Return the number of samples that are NaN, infinite or absurdly large."""
    return int(frame.samples.size - np.count_nonzero(np.abs(frame.samples) < LARGEST_VALUE))


def _check_key_and_partition(record: Record, sensor: str, partitions: int) -> None:
    """A sensor that is spread over partitions would have several states, each of which sees only some frames."""
    key = sensor.encode()
    if record.key != key:
        given = "no key" if record.key is None else f"the key {record.key[:80]!r}"
        raise InputError(f"a frame of {sensor} has {given}; the Kafka key must be the sensor id")
    own_partition = partition_of(key, partitions)
    if record.partition != own_partition:
        raise InputError(
            f"a frame of {sensor} is on partition {record.partition}, and belongs on {own_partition};"
            " with librdkafka, set partitioner=murmur2_random"
        )

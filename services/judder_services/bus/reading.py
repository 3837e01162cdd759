"""Reads a bounded range of a topic, outside any consumer group. `consumer` is one from `clients.reader`."""

import time
from collections.abc import Iterable, Iterator
from typing import Any

from kafka import TopicPartition

from judder.errors import UnavailableError
from judder_services.bus.interface import Record

Ranges = dict[TopicPartition, range]  # of offsets
_STALL_S = 30  # without a record, after which Kafka is taken to be away: three times what a new leader takes
_POLL_MS = 200  # between two looks at whether the ranges are done


def whole_ranges(consumer: Any, topic: str, partitions: Iterable[int] | None = None) -> Ranges:
    """Return the offsets that each of these partitions holds now; by default, each of the topic's."""
    if partitions is None:
        partitions = consumer.partitions_for_topic(topic) or ()
    wanted = [TopicPartition(topic, number) for number in partitions]
    starts = consumer.beginning_offsets(wanted)
    ends = consumer.end_offsets(wanted)
    # The local broker gives the start of its last batch as the end. Only a fetch tells the truth.
    last_offsets = {each: range(max(starts[each], ends[each] - 1), ends[each]) for each in wanted}
    for _ in read_ranges(consumer, last_offsets):
        pass
    for partition, offsets in last_offsets.items():
        if offsets:
            ends[partition] = _position(consumer, partition)
    return {partition: range(starts[partition], ends[partition]) for partition in wanted}


def read_ranges(consumer: Any, ranges: Ranges) -> Iterator[Record]:
    """Yield the records in these ranges, each partition in order."""
    unfinished = {partition: offsets for partition, offsets in ranges.items() if offsets}
    if not unfinished:
        return
    consumer.assign(list(unfinished))
    consumer.resume(*unfinished)
    for partition, offsets in unfinished.items():
        consumer.seek(partition, offsets.start)
    progress_at = time.monotonic()
    while unfinished:
        for partition, records in consumer.poll(timeout_ms=_POLL_MS).items():
            yield from (record for record in records if record.offset in unfinished.get(partition, ()))
            progress_at = time.monotonic()
        for partition, offsets in list(unfinished.items()):
            if _position(consumer, partition) >= offsets.stop:
                consumer.pause(partition)
                del unfinished[partition]
        if time.monotonic() - progress_at > _STALL_S:
            raise UnavailableError(f"Kafka has sent nothing from {next(iter(ranges)).topic} for {_STALL_S} s")


def _position(consumer: Any, partition: TopicPartition) -> int:
    position = consumer.position(partition, timeout_ms=_STALL_S * 1000)
    if position is None:
        raise UnavailableError(f"Kafka does not say where {partition.topic} begins")
    return int(position)

"""The group's consumer, through aiokafka's public calls. These run in the consumer's own thread.

`kafka` is an `AIOKafkaConsumer`.
"""

import asyncio
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.coordinator.assignors.roundrobin import RoundRobinPartitionAssignor
from aiokafka.errors import IllegalStateError, NoOffsetForPartitionError, OffsetOutOfRangeError

from judder_services.bus import clients
from judder_services.bus.connection import connection_options, group_options
from judder_services.bus.interface import Fetch, InputPartition, Record
from judder_services.runtime.settings import Settings

_FETCH_RECORDS = 256  # at most, so that one fetch is quickly done and a rebalance need not wait
_FETCH_BYTES = 4 << 20  # once decompressed; it bounds the memory for large frames
_STEP_RECORDS = 16  # taken between two looks at the bytes
_WORTHWHILE_BYTES = 1 << 19  # the broker gathers a batch, which costs less for each window
_FETCH_WAIT_MS = 100  # but for no longer than this
_ANSWER_S = 60  # without an answer for this long, a partition is not being worked on
_CALL_S = 30  # aiokafka would wait for ever for a broker that is away
_REBALANCE_MS = 60_000  # for the other members to take their last checkpoint
_NEVER_MS = 2**31 - 1  # the longest time that the protocol can carry


def new_consumer(group: str, settings: Settings) -> Any:
    """Return a consumer that commits only when it is told to."""
    return AIOKafkaConsumer(
        **connection_options(settings),
        **group_options(group, settings),
        partition_assignment_strategy=[RoundRobinPartitionAssignor],
        enable_auto_commit=False,
        auto_offset_reset="none",  # so that lost messages are noticed
        isolation_level="read_committed",
        fetch_min_bytes=_WORTHWHILE_BYTES,
        fetch_max_wait_ms=_FETCH_WAIT_MS,
        fetch_max_bytes=clients.RESPONSE_BYTES,
        rebalance_timeout_ms=_REBALANCE_MS,
        request_timeout_ms=_REBALANCE_MS + 5000,  # a request to join is answered only after the rebalance
        max_poll_interval_ms=_NEVER_MS,  # past it, aiokafka stops rejoining; a stuck worker ends its process instead
    )


async def open_term(kafka: Any, term: int) -> Fetch | None:
    """Go back to the committed offsets. Return None if the partitions were taken away meanwhile."""
    partitions = list(kafka.assignment())
    with suppress(IllegalStateError):
        async with asyncio.timeout(_CALL_S):
            fetch = await _committed_positions(kafka, partitions, term)
        for source, position in fetch.positions.items():
            kafka.seek(TopicPartition(*source), position)
        return fetch
    return None


async def poll(kafka: Any, term: int, timeout_s: float) -> Fetch | None:
    """Return the next records, which may be none. Return None if the partitions were taken away meanwhile."""
    fetch = Fetch(term, {})
    partitions = kafka.assignment()
    with suppress(IllegalStateError, NoOffsetForPartitionError):
        async with asyncio.timeout(_CALL_S):
            try:
                await _gather(kafka, fetch.records, timeout_s)
            except OffsetOutOfRangeError as error:
                fetch.lost = await _skip_to_the_beginning(kafka, error.args[0])
            if kafka.assignment() is not partitions:
                return None
            for partition in partitions:
                source = InputPartition(*partition)
                fetch.positions[source] = await kafka.position(partition)
                answered_ms = kafka.last_poll_timestamp(partition)
                if answered_ms and time.time() - answered_ms / 1000 < _ANSWER_S:
                    fetch.ends[source] = kafka.last_stable_offset(partition)
        return fetch
    return None


async def is_spare(kafka: Any, timeout_s: float) -> bool:
    """Poll for the errors of joining. Say whether the consumer is a member of its group, with no partitions."""
    with suppress(TimeoutError, NoOffsetForPartitionError, OffsetOutOfRangeError):
        async with asyncio.timeout(timeout_s):  # a poll waits while the consumer is no member
            await kafka.getmany()
        return not kafka.assignment()
    return False


async def commit(kafka: Any, positions: Mapping[InputPartition, int]) -> None:
    """Store the group's offsets, or raise aiokafka's error or a `TimeoutError`."""
    async with asyncio.timeout(_CALL_S):
        await kafka.commit({TopicPartition(*source): position for source, position in positions.items()})


async def _committed_positions(kafka: Any, partitions: list[Any], term: int) -> Fetch:
    fetch = Fetch(term, {}, opens_term=True)
    first_offsets = await kafka.beginning_offsets(partitions)
    for partition, first_offset in first_offsets.items():
        source = InputPartition(*partition)
        committed = await kafka.committed(partition)
        fetch.positions[source] = first_offset if committed is None else committed
        if committed is None and first_offset > 0:  # Kafka forgets a group that stays away, by default after a week
            fetch.lost[source] = range(first_offset)
    return fetch


async def _gather(kafka: Any, records: list[Record], timeout_s: float) -> None:
    """Add records up to a count and a size, waiting only for the first."""
    size_bytes = 0
    while len(records) < _FETCH_RECORDS and size_bytes < _FETCH_BYTES:
        wait_ms = 0 if records else timeout_s * 1000
        fetched = await kafka.getmany(timeout_ms=wait_ms, max_records=_STEP_RECORDS)
        if not fetched:
            return
        for batch in fetched.values():
            records += batch
            size_bytes += sum(record.serialized_value_size for record in batch)


async def _skip_to_the_beginning(kafka: Any, wanted: dict[Any, int]) -> dict[InputPartition, range]:
    """Return the offsets that are gone. None are if the topic was made anew, and the wanted ones lie past its end."""
    lost = {}
    first_offsets = await kafka.beginning_offsets(list(wanted))
    for partition, first_offset in first_offsets.items():
        kafka.seek(partition, first_offset)
        if first_offset > wanted[partition]:
            lost[InputPartition(*partition)] = range(wanted[partition], first_offset)
    return lost

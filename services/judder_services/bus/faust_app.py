"""A Faust app whose agent receives whole fetches, and which commits nothing by itself.

Faust acknowledges messages that it skips in a rebalance, and spends about 100 µs on each message. Here a topic has
acknowledgements off, one Faust message carries a fetch, and the worker alone decides what is committed.
"""

import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

import faust
from aiokafka import TopicPartition
from aiokafka.errors import KafkaError
from faust.transport.drivers import aiokafka as driver
from faust.types import TP, Message

from judder_services.bus import clients
from judder_services.bus.service import Record
from judder_services.settings import Settings

_FETCH_RECORDS = 256
_WORTHWHILE_BYTES, _FETCH_WAIT_MS = 1 << 19, 100  # the broker gathers a batch, which costs less for each window


@dataclass
class Fetch:
    """The first fetch of a `term` has no records, and starts at the committed offsets."""

    term: int
    ends: dict[TP, int]
    starts: dict[TP, int] = field(default_factory=dict)
    records: list[Record] = field(default_factory=list)
    arrived_at: float = field(default_factory=time.monotonic)


class _ConsumerThread(driver.AIOKafkaConsumerThread):
    def _create_worker_consumer(self, transport: Any) -> Any:
        consumer = super()._create_worker_consumer(transport)
        consumer._fetch_min_bytes, consumer._fetch_max_wait_ms = _WORTHWHILE_BYTES, _FETCH_WAIT_MS
        return consumer


class BatchConsumer(driver.Consumer):
    """A term ends with each rebalance and each `rewind`. A fetch from an earlier term must be ignored."""

    term = 0
    _started_term = -1

    def rewind(self) -> None:
        self.term += 1

    def _new_consumer_thread(self) -> _ConsumerThread:
        return _ConsumerThread(self, loop=self.loop, beacon=self.beacon)

    async def commit_offsets(self, offsets: dict[TP, int]) -> None:
        await self._in_thread(lambda kafka: kafka.commit({TopicPartition(*tp): at for tp, at in offsets.items()}))

    async def getmany(self, timeout: float) -> AsyncIterator[tuple[TP, Message]]:
        if not self.flow_active:
            await self.wait(self.can_resume_flow.wait())
        term, generation = self.term, self.app.consumer_generation_id
        if not (assigned := self.assignment()):
            await self.sleep(timeout)
            return
        if term != self._started_term:
            fetch = await self._in_thread(lambda kafka: _start(kafka, term))
        else:
            fetch = await self._in_thread(lambda kafka: _continue(kafka, term, timeout))
        if fetch is None:
            await self.sleep(timeout)
            return
        self._started_term, tp = term, min(assigned)
        yield tp, Message(*tp, 0, 0.0, 0, None, None, fetch, None, 0, 0, tp, generation_id=generation)

    async def _in_thread(self, call: Callable[[Any], Awaitable[Any]]) -> Any:
        thread: Any = self._thread
        return await thread.call_thread(call, thread._ensure_consumer())

    async def on_partitions_revoked(self, revoked: set[TP]) -> None:
        await super().on_partitions_revoked(revoked)
        self.rewind()

    async def on_partitions_assigned(self, assigned: set[TP], generation_id: int = 0) -> None:
        self.rewind()
        await super().on_partitions_assigned(assigned, generation_id)

    async def perform_seek(self) -> None:
        """`getmany` seeks, so that no fetch can slip in between."""

    async def verify_all_partitions_active(self) -> None:
        """It would warn that Faust commits nothing."""


async def _start(kafka: Any, term: int) -> Fetch | None:
    partitions = list(kafka.assignment())
    try:
        starts = await kafka.beginning_offsets(partitions)
        for partition in partitions:
            starts[partition] = max(starts[partition], await kafka.committed(partition) or 0)
            kafka.seek(partition, starts[partition])
    except KafkaError:  # an outage, or the next rebalance
        return None
    return Fetch(term, {}, {TP(*p): at for p, at in starts.items()})


async def _continue(kafka: Any, term: int, timeout_s: float) -> Fetch:
    fetched = await kafka.getmany(timeout_ms=timeout_s * 1000, max_records=_FETCH_RECORDS)
    ends = {TP(*p): end for p in kafka.assignment() if (end := kafka.highwater(p)) is not None}
    return Fetch(term, ends, records=[record for records in fetched.values() for record in records])


class _Producer(driver.Producer):
    def _new_producer(self, transactional_id: str | None = None) -> Any:
        # A batch that was given up on could be overtaken by the next, and the scorer relies on order. aiokafka's
        # idempotent mode has the same effect, but the local broker refuses it.
        producer = super()._new_producer(transactional_id)
        producer._message_accumulator._batch_ttl = math.inf
        return producer


class _Transport(driver.Transport):
    Consumer = BatchConsumer
    Producer = _Producer


class App(faust.App):
    def __init__(self, group: str, settings: Settings) -> None:
        context = clients.tls_context(settings)
        credentials = settings.kafka_username and faust.SASLCredentials(
            username=settings.kafka_username,
            password=settings.kafka_password.get_secret_value(),
            mechanism=settings.kafka_sasl_mechanism,
            ssl_context=context,
        )
        super().__init__(
            group,
            broker=[f"kafka://{address}" for address in settings.brokers.split(",")],
            broker_credentials=credentials or context,
            broker_session_timeout=settings.session_timeout_s,
            broker_heartbeat_interval=min(1.0, settings.session_timeout_s / 4),
            consumer_auto_offset_reset="earliest",
            producer_linger=0.005,
            producer_max_batch_size=1 << 19,
            producer_max_request_size=clients.MAX_MESSAGE_BYTES,
            producer_request_timeout=30,
            stream_buffer_maxsize=2,
            stream_recovery_delay=0,
            stream_wait_empty=False,
            table_standby_replicas=0,
            topic_allow_declare=False,
            topic_disable_leader=True,
            value_serializer="raw",
            web_enabled=False,
        )

    def _new_transport(self) -> _Transport:
        return _Transport(self.conf.broker, self, loop=self.loop)

    _new_producer_transport = _new_transport

    async def on_first_start(self) -> None:
        """There are no tables, so no folders are needed."""

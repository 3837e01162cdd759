"""A Faust app whose agent receives whole fetches, and which commits and sends nothing by itself.

Faust acknowledges messages that it skips in a rebalance, and spends about 100 µs on each message. Here a topic has
acknowledgements off, one Faust message carries a fetch, and the worker alone decides what is committed.
This is the only module that overrides Faust's own methods.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable
from concurrent.futures import Future
from functools import partial
from typing import Any, TypeVar

import faust
from aiokafka.errors import KafkaError
from faust.app.base import BootStrategy
from faust.transport.drivers import aiokafka as driver
from faust.types import TP, Message
from mode import ServiceT
from typing_extensions import override

from judder_services.bus import polling
from judder_services.bus.interface import Fetch
from judder_services.runtime.settings import Settings

_Outcome = TypeVar("_Outcome")


class _ConsumerThread(driver.AIOKafkaConsumerThread):
    @override
    def _create_worker_consumer(self, transport: Any) -> Any:
        app: Any = self.app
        return polling.new_consumer(app.conf.id, app.settings)


class BatchConsumer(driver.Consumer):
    """Faust's consumer, made to yield one message for each `Fetch`."""

    app: "App"
    term = 0
    _opened_term: int | None = None  # the term for which it has gone back to the committed offsets

    def end_term(self) -> None:
        """Make the next fetch open a new term."""
        self.term += 1

    def in_thread(self, call: Callable[[Any], Coroutine[Any, Any, _Outcome]]) -> Future[_Outcome]:
        """Run a call on the aiokafka consumer, in the thread that it belongs to."""
        thread: Any = self._thread
        return asyncio.run_coroutine_threadsafe(call(thread._ensure_consumer()), thread.thread_loop)

    @override
    async def getmany(self, timeout: float) -> AsyncIterator[tuple[TP, Message]]:
        generation = self.app.consumer_generation_id
        assigned = self.assignment() if self.flow_active else set()
        try:
            fetch = await self._fetch(timeout) if assigned else await self._stand_by(timeout)
        except (KafkaError, TimeoutError) as error:
            self._opened_term = None
            self.app.on_trouble(error)
            await self.sleep(timeout)
            return
        if fetch:
            partition = min(assigned)  # any will do: it only leads the message to the agent
            yield partition, _as_message(fetch, partition, generation)

    async def _fetch(self, timeout_s: float) -> Fetch | None:
        term = self.term
        if term == self._opened_term:
            call = partial(polling.poll, term=term, timeout_s=timeout_s)
        else:
            call = partial(polling.open_term, term=term)
        fetch = await asyncio.wrap_future(self.in_thread(call))
        self._opened_term = term if fetch else None
        return fetch

    async def _stand_by(self, timeout_s: float) -> Fetch | None:
        """aiokafka does not try to join again until a poll has taken its last error."""
        self._opened_term = None
        is_spare = await asyncio.wrap_future(self.in_thread(partial(polling.is_spare, timeout_s=timeout_s)))
        if is_spare:
            self.app.on_spare()
        await self.sleep(timeout_s / 10)
        return None

    @override
    async def on_partitions_revoked(self, revoked: set[TP]) -> None:
        self.end_term()
        await super().on_partitions_revoked(revoked)

    @override
    async def on_partitions_assigned(self, assigned: set[TP], generation_id: int = 0) -> None:
        self.end_term()
        await super().on_partitions_assigned(assigned, generation_id)

    @override
    async def perform_seek(self) -> None:
        """Do nothing: `getmany` seeks, so that no fetch can slip in between."""

    @override
    async def verify_all_partitions_active(self) -> None:
        """Do nothing: Faust would warn that it commits nothing."""

    @override
    def _new_consumer_thread(self) -> _ConsumerThread:
        return _ConsumerThread(self, loop=self.loop, beacon=self.beacon)


def _as_message(fetch: Any, partition: TP, generation: int) -> Message:
    return Message(
        topic=partition.topic,
        partition=partition.partition,
        offset=0,
        timestamp=0.0,
        timestamp_type=0,
        headers=None,
        key=None,
        value=fetch,
        checksum=None,
        serialized_key_size=0,
        serialized_value_size=0,
        tp=partition,
        generation_id=generation,
    )


class _Transport(driver.Transport):
    Consumer = BatchConsumer


class _Boot(BootStrategy):
    enable_kafka_producer = False

    @override
    def kafka_conductor(self) -> Iterable[ServiceT]:
        """Faust would not poll until it has first joined its group, so an error in joining would never be taken."""
        app: Any = self.app
        return [*super().kafka_conductor(), app._fetcher]


class App(faust.App):
    """`on_trouble` is told of each error of Kafka's, and `on_spare` of each poll as a member with no partitions."""

    BootStrategy = _Boot

    def __init__(
        self, group: str, settings: Settings, on_trouble: Callable[[Exception], None], on_spare: Callable[[], None]
    ) -> None:
        self.settings = settings
        self.on_trouble = on_trouble
        self.on_spare = on_spare
        super().__init__(
            group,
            broker=[f"kafka://{address}" for address in settings.brokers.split(",")],
            stream_buffer_maxsize=2,  # fetches that wait for the worker
            stream_recovery_delay=0,
            stream_wait_empty=False,
            table_standby_replicas=0,
            topic_allow_declare=False,
            topic_disable_leader=True,
            value_serializer="raw",
            web_enabled=False,
        )

    @override
    def _new_transport(self) -> _Transport:
        return _Transport(self.conf.broker, self, loop=self.loop)

    @override
    async def on_first_start(self) -> None:
        """Do nothing: there are no tables, so no folders are needed."""

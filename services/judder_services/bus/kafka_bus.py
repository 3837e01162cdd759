"""The real bus: Faust delivers the fetches, and kafka-python sends, and reads the states."""

import asyncio
import time
from collections.abc import AsyncIterable, Callable, Collection, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from typing import Any, cast

from aiokafka.errors import KafkaError
from kafka import TopicPartition
from typing_extensions import override

from judder.errors import UnavailableError
from judder_services.bus import clients, polling
from judder_services.bus.faust_app import App, BatchConsumer
from judder_services.bus.interface import Bus, Fetch, InputPartition, Output, Record
from judder_services.bus.reading import read_ranges, whole_ranges
from judder_services.bus.sending import Sender
from judder_services.bus.service import Service
from judder_services.bus.topics import Layout, Topic
from judder_services.bus.worker import Worker
from judder_services.runtime.settings import Settings

_PATIENCE_S = 30  # for a confirmation: three times what Kafka takes to replace a dead leader
_RETRY_S = 2  # between an outage and the next try
_WATCH_S = 1  # between two looks at whether the worker is stuck
_LEAVE_S = 20  # for the last checkpoint
_STOP_S = 5  # for Faust to stop after that; the two fit into the time that a process has to end


class KafkaBus(Bus):
    """Runs one service. Create it in the event loop; its worker runs in a thread of its own."""

    def __init__(self, service: Service, settings: Settings, layout: Layout) -> None:
        self.layout = layout
        self.worker = Worker(service, self, settings)
        self._settings = settings
        self._sender: Sender | None = None  # made when it is needed, and anew after an outage
        self._reader: Any = None  # likewise
        self._is_stopping = False
        self._thread = ThreadPoolExecutor(1)  # always the same one: each thread would keep a heap of its own
        self._failure: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        group = f"{settings.topic_prefix}-{service.name}"
        self.app = App(group, settings, self.worker.note_trouble, self.worker.stand_by)
        inputs = self.app.topic(*(topic.named(settings) for topic in service.inputs), acks=False)
        self.app.agent(inputs, name=service.name)(self._agent)
        self.app.on_partitions_revoked.connect(self._on_revoked)

    async def run(self) -> None:
        """Work until something fails that waiting cannot mend, and raise that."""
        ends = [asyncio.create_task(self._run_app()), asyncio.create_task(self._watch()), self._failure]
        done, _ = await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
        done.pop().result()

    async def stop(self) -> None:
        """Take a last checkpoint and leave the group, or raise a `TimeoutError`."""
        self._is_stopping = True
        await asyncio.wait_for(self._in_worker(self.worker.leave), _LEAVE_S)
        await asyncio.wait_for(self.app.stop(), _STOP_S)

    @override
    def is_current(self, term: int) -> bool:
        return term == self._consumer.term

    @override
    def rewind(self) -> None:
        sender = self._sender
        self._sender = None
        if sender:
            sender.close()
        time.sleep(_RETRY_S)
        self._consumer.end_term()

    @override
    def send(self, output: Output) -> None:
        self._sending().send(output)

    @override
    def confirm(self) -> None:
        self._sending().confirm()

    @override
    def write(self, outputs: Iterable[Output]) -> list[int]:
        deliveries = [self._sending().send(output) for output in outputs]
        self.confirm()
        return [delivery.value.offset for delivery in deliveries]

    @override
    def commit(self, positions: Mapping[InputPartition, int]) -> None:
        try:
            self._consumer.in_thread(lambda kafka: polling.commit(kafka, positions)).result()
        except (KafkaError, TimeoutError) as error:
            raise UnavailableError(f"Kafka has not taken the offsets: {error!r}") from error

    @override
    def offsets(self, topic: Topic, partitions: Collection[int]) -> dict[int, range]:
        with self._reading() as reader:
            found = whole_ranges(reader, topic.named(self._settings), partitions)
        return {source.partition: offsets for source, offsets in found.items()}

    @override
    def read(self, topic: Topic, offsets: Mapping[int, range]) -> Iterator[Record]:
        name = topic.named(self._settings)
        ranges = {TopicPartition(name, number): span for number, span in offsets.items()}
        with self._reading() as reader:
            yield from read_ranges(reader, ranges)

    @property
    def _consumer(self) -> BatchConsumer:
        return cast(BatchConsumer, self.app.consumer)

    def _sending(self) -> Sender:
        self._sender = self._sender or Sender(self._settings, _PATIENCE_S)
        return self._sender

    @contextmanager
    def _reading(self) -> Iterator[Any]:
        """One connection serves every sensor that returns, until it fails."""
        with clients.reaching(self._settings):
            reader = self._reader or clients.reader(self._settings)
            self._reader = None
            try:
                yield reader
            except BaseException:
                reader.close()
                raise
            self._reader = reader

    async def _in_worker(self, call: Callable[..., None], *arguments: Any) -> None:
        await asyncio.get_running_loop().run_in_executor(self._thread, call, *arguments)

    async def _agent(self, fetches: AsyncIterable[Fetch]) -> None:
        async for fetch in fetches:
            await self._or_fail(self.worker.handle, fetch)

    async def _on_revoked(self, *_: Any, **__: Any) -> None:
        await self._or_fail(self.worker.leave)

    async def _or_fail(self, call: Callable[..., None], *arguments: Any) -> None:
        """Let an error of the worker end `run`. Faust would only log it, and carry on without the messages."""
        try:
            await self._in_worker(call, *arguments)
        except Exception as error:
            if not self._failure.done():
                self._failure.set_exception(error)

    async def _run_app(self) -> None:
        await self.app.start()
        await self.app.wait_until_stopped()
        if not self._is_stopping:
            raise UnavailableError(f"{self.worker.name} lost its connection to Kafka: {self.app.crash_reason!r}")

    async def _watch(self) -> None:
        """A worker may wait for Kafka for ever. One that does nothing although Kafka is there must start afresh."""
        worker = self.worker
        while worker.alive:
            await asyncio.sleep(_WATCH_S)
            if worker.is_starved:
                try:
                    await asyncio.to_thread(self._reach_kafka)
                except UnavailableError as error:
                    worker.note_outage(error)
        raise UnavailableError(f"{worker.name} has done no work for too long; its last trouble: {worker.trouble}")

    def _reach_kafka(self) -> None:
        with clients.reaching(self._settings), closing(clients.reader(self._settings)) as reader:
            whole_ranges(reader, self.worker.service.inputs[0].named(self._settings))

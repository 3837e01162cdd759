"""Runs one service as a Faust agent. The order of a checkpoint is stated here and nowhere else.

1. Kafka confirms every output so far.
2. The changed states are written, and confirmed.
3. The offsets are committed.

A crash at any point repeats work and loses none: a state is never ahead of its outputs, nor an offset of its state.
"""

import asyncio
import logging
import time
from collections.abc import AsyncIterable, Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from typing import Any, TypeVar, cast

from aiokafka.errors import KafkaError
from faust.exceptions import ProducerSendError
from faust.types import TP

from judder.errors import UnavailableError
from judder_services import metrics
from judder_services.bus import clients
from judder_services.bus.faust_app import App, BatchConsumer, Fetch
from judder_services.bus.reading import whole_ranges
from judder_services.bus.service import Output, Service
from judder_services.bus.state import Key
from judder_services.settings import Settings

STALL_S = 120
_RETRY_S = 2
_OUTAGES = (UnavailableError, KafkaError, ProducerSendError)
_Places = list[dict[Key, int]]  # for each store, the offset at which each state was written
_Outcome = TypeVar("_Outcome")
log = logging.getLogger(__name__)


class Worker:
    def __init__(self, service: Service, settings: Settings) -> None:
        self.service, self.name, self._settings = service, service.name, settings
        self.app = App(f"{settings.topic_prefix}-{service.name}", settings)
        self.failure: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self.ready = False
        self._lock = asyncio.Lock()
        self._thread = ThreadPoolExecutor(1)  # always the same one: each thread would keep a heap of its own
        self._term: int | None = None  # the consumer's term that the service's memory belongs to
        self._positions: dict[TP, int] = {}
        self._committed: dict[TP, int] = {}
        self._deliveries: list[Any] = []
        self._saving: asyncio.Task[_Places] | None = None
        self._checkpoint_at = self._progress_at = time.monotonic()
        topic = self.app.topic(*(topic.named(settings) for topic in service.inputs), acks=False)
        self.app.agent(topic, name=service.name)(self._agent)
        self.app.on_partitions_revoked.connect(self._on_revoked)
        self.app.on_partitions_assigned.connect(self._on_assigned)

    @property
    def alive(self) -> bool:
        """False once it has had work for a long time, has done none, and has not said what it is waiting for."""
        standing_by = self.ready and not self._consumer.assignment()
        return standing_by or time.monotonic() - self._progress_at < STALL_S

    async def leave(self) -> None:
        """Take a last checkpoint and let go of the partitions."""
        async with self._lock:
            try:
                if self._term is not None:
                    await asyncio.wait_for(self._checkpoint(leaving=True), 2 * self._settings.session_timeout_s)
            except (*_OUTAGES, TimeoutError) as error:
                log.warning("%s leaves without a checkpoint: %r", self.name, error)
            self._end_term()
            self.service.release()
            metrics.LAG.labels(self.name).set(0)

    @property
    def _consumer(self) -> BatchConsumer:
        return cast(BatchConsumer, self.app.consumer)

    async def _aside(self, call: Callable[..., _Outcome], *arguments: Any) -> _Outcome:
        return await asyncio.get_running_loop().run_in_executor(self._thread, call, *arguments)

    async def _on_revoked(self, *_: Any, **__: Any) -> None:
        await self.leave()

    async def _on_assigned(self, *_: Any, **__: Any) -> None:
        self.ready, self._progress_at = self.ready or not self._consumer.assignment(), time.monotonic()

    async def _agent(self, fetches: AsyncIterable[Fetch]) -> None:
        async for fetch in fetches:
            try:
                async with self._lock:
                    await self._handle(fetch)
            except _OUTAGES as error:
                log.warning("%s waits, and will start again from its checkpoint: %s", self.name, error)
                metrics.RETRIES.labels(self.name).inc()
                self._end_term()
                self._progress_at = time.monotonic()
                await asyncio.sleep(_RETRY_S)
                self._consumer.rewind()
            except Exception as error:  # Faust would carry on without these messages
                self._end_term()
                self.failure.set_exception(error)
                return

    async def _handle(self, fetch: Fetch) -> None:
        if fetch.starts and fetch.term == self._consumer.term:
            await self._begin(fetch)
        if fetch.term != self._term:
            return
        name, records = self.name, fetch.records
        self._report_lag(fetch)
        if self._saving and self._saving.done():
            await self._finish_checkpoint()
        if await self._aside(self.service.prepare, records):
            await self._checkpoint()
        self._deliveries += await self._send(await self._aside(self.service.process, records))
        self._positions |= {TP(record.topic, record.partition): record.offset + 1 for record in records}
        if not self._report_lag(fetch) or records:
            self._progress_at = time.monotonic()
        if records:
            metrics.MESSAGES.labels(name).inc(len(records))
            metrics.LATENCY.labels(name).observe(time.time() - min(record.timestamp for record in records) / 1000)
            metrics.PROCESSING.labels(name).observe(time.monotonic() - fetch.arrived_at)
        if time.monotonic() - self._checkpoint_at >= self._settings.checkpoint_s:
            await self._checkpoint(wait=False)

    def _report_lag(self, fetch: Fetch) -> int:
        lag = sum(max(0, end - self._positions.get(tp, end)) for tp, end in fetch.ends.items())
        metrics.LAG.labels(self.name).set(lag)
        return lag

    async def _begin(self, fetch: Fetch) -> None:
        self._end_term()
        self.service.release()
        ends = await self._aside(self._ends, {tp.partition for tp in fetch.starts})
        for store in self.service.stores:
            await self._aside(store.load, ends)
        await self._aside(self.service.assign, ends)
        self._positions, self._committed, self._deliveries = dict(fetch.starts), dict(fetch.starts), []
        self._term, self.ready = fetch.term, True
        log.info("%s is working on partitions %s", self.name, sorted(ends))

    def _ends(self, partitions: set[int]) -> dict[int, int]:
        with clients.reaching(self._settings), closing(clients.reader(self._settings)) as consumer:
            ranges = whole_ranges(consumer, self.service.inputs[0].named(self._settings), partitions)
        return {tp.partition: offsets.stop for tp, offsets in ranges.items()}

    async def _send(self, outputs: Iterable[Output]) -> list[Any]:
        send, settings = self.app.producer.send, self._settings
        return [await send(o.topic.named(settings), o.key, o.value, o.partition, None, None) for o in outputs]

    async def _checkpoint(self, *, leaving: bool = False, wait: bool = True) -> None:
        """Without `wait`, work goes on while Kafka confirms what has been noted here."""
        await self._finish_checkpoint()
        self._checkpoint_at = time.monotonic()
        held = await self._aside(partial(self.service.settle, leaving=leaving))
        deliveries, self._deliveries = self._deliveries, []
        changes = [store.changes() for store in self.service.stores]
        safe = {tp: at for tp, at in self._positions.items() if tp.partition not in held and at != self._committed[tp]}
        self._saving = asyncio.create_task(self._save(deliveries, changes, safe))
        if wait:
            await self._finish_checkpoint()

    async def _save(self, deliveries: list[Any], changes: list[dict[Key, Output]], safe: dict[TP, int]) -> _Places:
        await asyncio.gather(*deliveries)
        places = []
        for states in changes:
            receipts = await asyncio.gather(*await self._send(states.values()))
            places.append({key: receipt.offset for key, receipt in zip(states, receipts, strict=True)})
        if safe:
            await self._consumer.commit_offsets(safe)
            self._committed |= safe
        return places

    async def _finish_checkpoint(self) -> None:
        if saving := self._saving:
            self._saving = None
            for store, offsets in zip(self.service.stores, await saving, strict=True):
                store.written(offsets)
            metrics.STATES.labels(self.name).set(sum(store.in_memory for store in self.service.stores))

    def _end_term(self) -> None:
        if self._saving:
            self._saving.cancel()
        self._term = self._saving = None

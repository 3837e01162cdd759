"""From MQTT to Kafka, in order. A message is acknowledged only once Kafka has it.

One task queues each message for Kafka, and another waits for the confirmations, so that many are under way at once.
"""

import asyncio
from typing import Any, NamedTuple

from tenacity import retry, retry_if_exception_type, wait_fixed

from judder.errors import InputError, UnavailableError
from judder_services.bus.rejects import report_reject
from judder_services.bus.topics import Topic
from judder_services.gateway.election import Election
from judder_services.gateway.limits import Limits
from judder_services.gateway.mqtt_session import Arrival, Session
from judder_services.gateway.payloads import KeyedMessage, frames_in
from judder_services.gateway.producer import Producer
from judder_services.runtime import metrics
from judder_services.runtime.settings import Settings

_KEPT_TOPIC_CHARACTERS = 1000  # in a reject; MQTT allows 65,535 bytes
_until_it_works = retry(retry=retry_if_exception_type(UnavailableError), wait=wait_fixed(0.5))


class _Batch(NamedTuple):
    """What one MQTT message becomes in Kafka: its frames, or the report of its refusal."""

    topic: Topic
    messages: list[KeyedMessage]


class _UnderWay(NamedTuple):
    arrival: Arrival
    batch: _Batch
    confirmation: asyncio.Future[Any]


class Subscriber:
    """Create it in the event loop. It reads while this gateway is the one elected to."""

    def __init__(self, settings: Settings, producer: Producer, limits: Limits) -> None:
        self._producer = producer
        self._limits = limits
        self._arrived: asyncio.Queue[Arrival] = asyncio.Queue()  # the session bounds what these two hold
        self._under_way: asyncio.Queue[_UnderWay] = asyncio.Queue()
        loop = asyncio.get_running_loop()
        self._session = Session(settings, lambda arrival: loop.call_soon_threadsafe(self._arrived.put_nowait, arrival))
        self._election = Election(settings, on_result=self._session.set_open)
        self._tasks = [loop.create_task(self._forward_all()), loop.create_task(self._acknowledge_all())]
        metrics.LAG.labels("gateway").set_function(lambda: self._arrived.qsize() + self._under_way.qsize())

    @property
    def alive(self) -> bool:
        """False if its thread or one of its tasks has died."""
        return self._election.thread.is_alive() and not any(task.done() for task in self._tasks)

    def stop(self) -> None:
        """Leave the session to another gateway."""
        self._election.stop()

    async def _forward_all(self) -> None:
        while True:
            await self._forward(await self._arrived.get())

    async def _acknowledge_all(self) -> None:
        while True:
            await self._acknowledge(await self._under_way.get())

    async def _forward(self, arrival: Arrival) -> None:
        payload = bytes(arrival.message.payload)
        try:
            batch = _Batch(Topic.FRAMES, frames_in(payload))
            await self._limits.wait_for(batch.messages)
        except InputError as error:  # its sender cannot be told, so it is kept for a person
            report = report_reject("gateway", error, payload, topic=arrival.message.topic[:_KEPT_TOPIC_CHARACTERS])
            batch = _Batch(Topic.REJECTED, [KeyedMessage(None, report)])
        confirmation = await self._queue(batch)
        self._under_way.put_nowait(_UnderWay(arrival, batch, confirmation))

    async def _acknowledge(self, sent: _UnderWay) -> None:
        try:
            await sent.confirmation
        except UnavailableError:
            await self._send_again(sent.batch)
        metrics.MESSAGES.labels("gateway").inc()
        self._session.finish(sent.arrival)

    @_until_it_works
    async def _queue(self, batch: _Batch) -> asyncio.Future[Any]:
        """Return once the batch is queued, with the future of its confirmation."""
        return self._producer.send(batch.topic, batch.messages)

    @_until_it_works
    async def _send_again(self, batch: _Batch) -> None:
        """Return once the batch is confirmed."""
        await self._producer.send(batch.topic, batch.messages)

"""From MQTT to Kafka, in order. A message is acknowledged only once Kafka has it."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any

from tenacity import retry, retry_if_exception_type, wait_fixed

from judder.errors import InputError, UnavailableError
from judder_services.bus.service import rejection
from judder_services.bus.topics import Topic
from judder_services.gateway.election import Election
from judder_services.gateway.intake import Intake, frames_in
from judder_services.gateway.limits import Limits
from judder_services.gateway.mqtt_session import Arrival, Session
from judder_services.runtime import metrics
from judder_services.runtime.settings import Settings

_Send = Callable[[], asyncio.Future[Any]]
_until_it_works = retry(retry=retry_if_exception_type(UnavailableError), wait=wait_fixed(0.5))


class Subscriber:
    def __init__(self, settings: Settings, intake: Intake, limits: Limits) -> None:
        self._intake = intake
        self._limits = limits
        self._arrived: asyncio.Queue[Arrival] = asyncio.Queue()  # the session bounds what these two hold
        self._sent: asyncio.Queue[tuple[Arrival, _Send, asyncio.Future[Any]]] = asyncio.Queue()
        loop = asyncio.get_running_loop()
        self._session = Session(settings, lambda arrival: loop.call_soon_threadsafe(self._arrived.put_nowait, arrival))
        self._election = Election(settings, self._session.set_open)
        self._tasks = [loop.create_task(self._forward()), loop.create_task(self._acknowledge())]
        metrics.LAG.labels("gateway").set_function(lambda: self._arrived.qsize() + self._sent.qsize())

    @property
    def alive(self) -> bool:
        return self._election.thread.is_alive() and not any(task.done() for task in self._tasks)

    def stop(self) -> None:
        self._election.stop()

    async def _forward(self) -> None:
        while True:
            await self._forward_one(await self._arrived.get())

    async def _forward_one(self, arrival: Arrival) -> None:
        message = arrival.message
        payload = bytes(message.payload)
        try:
            frames = frames_in(payload)
            await self._limits.wait_for(frames)
            send = partial(self._intake.send, Topic.FRAMES, frames)
        except InputError as error:  # its sender cannot be told, so it is kept for a person
            report = rejection("gateway", error, payload, topic=message.topic[:1000])
            send = partial(self._intake.send, Topic.REJECTED, [(None, report)])
        self._sent.put_nowait((arrival, send, await self._queued(send)))

    @_until_it_works
    async def _queued(self, send: _Send) -> asyncio.Future[Any]:
        return send()

    @_until_it_works
    async def _confirmed(self, send: _Send) -> None:
        await send()

    async def _acknowledge(self) -> None:
        while True:
            await self._acknowledge_one(*await self._sent.get())

    async def _acknowledge_one(self, arrival: Arrival, send: _Send, delivery: asyncio.Future[Any]) -> None:
        try:
            await delivery
        except UnavailableError:
            await self._confirmed(send)
        metrics.MESSAGES.labels("gateway").inc()
        self._session.finish(arrival)

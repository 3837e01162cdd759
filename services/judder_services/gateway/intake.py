"""From a payload to frames that Kafka has confirmed. HTTP and MQTT both come through here."""

import asyncio
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from aiolimiter import AsyncLimiter
from kafka.errors import KafkaError

from judder.errors import UnavailableError
from judder.messages.frames import decode_frame, frames_from_json
from judder_services.bus import clients
from judder_services.bus.topics import Topic
from judder_services.settings import Settings

MOST_UNCONFIRMED_BYTES = 64 << 20
_BURST_S = 30
_A_DAY_MS = 86_400_000


class OverLimitError(Exception):
    pass


class Intake:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._unconfirmed = settings, 0
        # It does not give up on a frame, so none can overtake another.
        self._producer = clients.producer(
            settings, delivery_timeout_ms=_A_DAY_MS, max_block_ms=1000, reconnect_backoff_max_ms=1000
        )
        for topic in Topic.FRAMES, Topic.REJECTED:
            self._producer.partitions_for(topic.named(settings))
        self._limiter = lru_cache(100_000)(lambda _: AsyncLimiter(settings.gateway_bytes_per_s * _BURST_S, _BURST_S))

    async def admit(self, payload: bytes) -> list[tuple[bytes, bytes]]:
        """Return the key and value of each frame in a payload. One bad frame refuses them all."""
        is_json = payload[:64].removeprefix(b"\xef\xbb\xbf").lstrip()[:1] in (b"{", b"[")
        frames = [(decode_frame(data).sensor, data) for data in (frames_from_json(payload) if is_json else [payload])]
        for sensor, data in frames:
            if not (limiter := self._limiter(sensor)).has_capacity(min(len(data), limiter.max_rate)):
                raise OverLimitError(
                    f"{sensor} is over its limit of {self._settings.gateway_bytes_per_s} bytes a second"
                )
            await limiter.acquire(min(len(data), limiter.max_rate))
        return [(sensor.encode(), data) for sensor, data in frames]

    def send(self, topic: Topic, messages: Sequence[tuple[bytes | None, bytes]]) -> asyncio.Future[Any]:
        """Queue the messages in order, and return a future of their confirmation."""
        if self._unconfirmed > MOST_UNCONFIRMED_BYTES:
            raise UnavailableError("Kafka is not keeping up")
        try:
            deliveries = [
                self._follow(self._producer.send(topic.named(self._settings), v, k), len(v)) for k, v in messages
            ]
        except KafkaError as error:
            raise UnavailableError(f"Kafka takes no frames: {error}") from error
        return deliveries[0] if len(deliveries) == 1 else asyncio.gather(*deliveries)

    def close(self) -> None:
        self._producer.close(timeout=2)

    def _follow(self, delivery: Any, size: int) -> asyncio.Future[None]:
        loop = asyncio.get_running_loop()
        confirmed: asyncio.Future[None] = loop.create_future()
        self._unconfirmed += size

        def settle(outcome: object) -> None:
            self._unconfirmed -= size
            if not confirmed.done() and isinstance(outcome, Exception):
                confirmed.set_exception(UnavailableError(f"Kafka refused a frame: {outcome}"))
            elif not confirmed.done():
                confirmed.set_result(None)

        delivery.add_both(lambda outcome: loop.is_closed() or loop.call_soon_threadsafe(settle, outcome))
        return confirmed

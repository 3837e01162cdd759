"""From a payload to frames that Kafka has confirmed. HTTP and MQTT both come through here."""

import asyncio
from collections.abc import Sequence
from typing import Any

from kafka.errors import KafkaError

from judder.errors import InputError, TooLargeError, UnavailableError
from judder.messages.frames import decode_frame, frames_from_json
from judder_services.bus import clients
from judder_services.bus.topics import Topic
from judder_services.runtime.settings import Settings
from judder_services.runtime.web import MAX_REQUEST_BYTES

Keyed = tuple[bytes | None, bytes]
_MOST_UNCONFIRMED_BYTES = 48 << 20


def check_size(size: int) -> None:
    if size > MAX_REQUEST_BYTES:
        raise TooLargeError(f"it is too large: a request or a message may have {MAX_REQUEST_BYTES} bytes at most")


def frames_in(payload: bytes) -> list[Keyed]:
    """Return the key and value of each frame in a payload. One bad frame refuses them all."""
    check_size(len(payload))
    is_json = payload[:64].removeprefix(b"\xef\xbb\xbf").lstrip()[:1] in (b"{", b"[")
    frames: list[Keyed] = []
    for data in frames_from_json(payload) if is_json else [payload]:
        frame = decode_frame(data)
        if frame.replay:  # it could overwrite results, and would hide a fault from the alerts
            raise InputError("the gateway takes no frames marked as `replay`; use `judder replay --publish`")
        frames.append((frame.sensor.encode(), data))
    return frames


class Intake:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._unconfirmed_bytes = 0
        self._producer = clients.producer(settings, max_block_ms=1000)
        for topic in Topic.FRAMES, Topic.REJECTED:
            self._producer.partitions_for(topic.named(settings))

    def send(self, topic: Topic, messages: Sequence[Keyed]) -> asyncio.Future[Any]:
        """Queue the messages in order, and return a future of their confirmation."""
        if self._unconfirmed_bytes > _MOST_UNCONFIRMED_BYTES:
            raise UnavailableError("Kafka is not keeping up")
        name = topic.named(self._settings)
        try:
            deliveries = [
                self._follow(self._producer.send(name, value, key), clients.queued_bytes(value))
                for key, value in messages
            ]
        except KafkaError as error:
            raise UnavailableError(f"Kafka takes no frames: {error}") from error
        return deliveries[0] if len(deliveries) == 1 else asyncio.gather(*deliveries)

    def close(self) -> None:
        clients.abandon(self._producer)

    def _follow(self, delivery: Any, size: int) -> asyncio.Future[None]:
        loop = asyncio.get_running_loop()
        confirmed: asyncio.Future[None] = loop.create_future()
        self._unconfirmed_bytes += size

        def settle(outcome: object) -> None:
            self._unconfirmed_bytes -= size
            if not confirmed.done() and isinstance(outcome, Exception):
                confirmed.set_exception(UnavailableError(f"Kafka refused a frame: {outcome}"))
            elif not confirmed.done():
                confirmed.set_result(None)

        delivery.add_both(lambda outcome: loop.is_closed() or loop.call_soon_threadsafe(settle, outcome))
        return confirmed

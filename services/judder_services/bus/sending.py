"""Sends messages in order and idempotently, with a bound on what is unconfirmed."""

from collections import deque
from collections.abc import Iterable
from contextlib import closing
from typing import Any

from judder.messages.frames import Frame, encode_frame
from judder_services.bus import clients
from judder_services.bus.interface import Output
from judder_services.bus.topics import Topic, ensure_topics
from judder_services.runtime.settings import Settings

_MOST_UNCONFIRMED_BYTES = 32 << 20
_COMMAND_PATIENCE_S = 120


class Sender:
    """After an `UnavailableError`, close it: what it has not confirmed may or may not arrive."""

    def __init__(self, settings: Settings, patience_s: float) -> None:
        self._settings = settings
        self._patience_s = patience_s
        self._unconfirmed: deque[tuple[Any, int]] = deque()  # each delivery, and the memory that it takes
        self._unconfirmed_bytes = 0
        with clients.reaching(settings):
            self._producer = clients.producer(settings, max_block_ms=round(patience_s * 1000))

    def send(self, output: Output) -> Any:
        """Queue a message, and return its delivery. It waits while too much is unconfirmed."""
        topic = output.topic.named(self._settings)
        with clients.reaching(self._settings):
            delivery = self._producer.send(topic, output.value, output.key, partition=output.partition)
        size = clients.queued_bytes(output.value)
        self._unconfirmed.append((delivery, size))
        self._unconfirmed_bytes += size
        while self._unconfirmed and (
            self._unconfirmed[0][0].is_done or self._unconfirmed_bytes > _MOST_UNCONFIRMED_BYTES
        ):
            self._confirm_oldest()
        return delivery

    def confirm(self) -> None:
        while self._unconfirmed:
            self._confirm_oldest()

    def close(self) -> None:
        clients.abandon(self._producer)

    def _confirm_oldest(self) -> None:
        delivery, size = self._unconfirmed.popleft()
        self._unconfirmed_bytes -= size
        with clients.reaching(self._settings):
            delivery.get(self._patience_s)


def send_frames(frames: Iterable[Frame], settings: Settings) -> int:
    return send(((frame.sensor, encode_frame(frame)) for frame in frames), settings)


def send(messages: Iterable[tuple[str, bytes]], settings: Settings) -> int:
    """Put messages among their sensors' frames. Return their number once Kafka has confirmed them all."""
    ensure_topics(settings)
    count = 0
    with closing(Sender(settings, _COMMAND_PATIENCE_S)) as sender:
        for sensor, data in messages:
            sender.send(Output(Topic.FRAMES, None, sensor.encode(), data))
            count += 1
        sender.confirm()
    return count

"""Sends messages in order and idempotently, with a bound on what is unconfirmed."""

from collections import deque
from collections.abc import Iterable
from contextlib import closing
from typing import Any, NamedTuple

from judder.messages.frames import Frame, encode_frame, encode_retirement
from judder_services.bus import clients
from judder_services.bus.interface import Output
from judder_services.bus.topics import Topic, ensure_topics
from judder_services.runtime.settings import Settings

_MOST_UNCONFIRMED_BYTES = 32 << 20  # bounds the memory while Kafka is slow or away
_COMMAND_PATIENCE_S = 120  # a command has no checkpoint to go back to, so it waits out a broker's restart


class _Queued(NamedTuple):
    delivery: Any  # kafka-python's future
    memory_bytes: int


class Sender:
    """After an `UnavailableError`, close it: what it has not confirmed may or may not arrive."""

    def __init__(self, settings: Settings, patience_s: float) -> None:
        """`patience_s` is how long to wait for one confirmation."""
        self._settings = settings
        self._patience_s = patience_s
        self._unconfirmed: deque[_Queued] = deque()
        self._unconfirmed_bytes = 0
        with clients.reaching(settings):
            self._producer = clients.producer(settings, max_block_ms=round(patience_s * 1000))

    def send(self, output: Output) -> Any:
        """Queue a message, and return kafka-python's future of its delivery. It waits while too much is unconfirmed."""
        topic = output.topic.named(self._settings)
        with clients.reaching(self._settings):
            delivery = self._producer.send(topic, output.value, output.key, partition=output.partition)
        queued = _Queued(delivery, clients.queued_bytes(output.value))
        self._unconfirmed.append(queued)
        self._unconfirmed_bytes += queued.memory_bytes
        while self._is_oldest_due():
            self._confirm_oldest()
        return delivery

    def confirm(self) -> None:
        """Return once Kafka has all that was sent."""
        while self._unconfirmed:
            self._confirm_oldest()

    def close(self) -> None:
        """Drop the connection, and whatever is unconfirmed."""
        clients.abandon(self._producer)

    def _is_oldest_due(self) -> bool:
        if not self._unconfirmed:
            return False
        return bool(self._unconfirmed[0].delivery.is_done) or self._unconfirmed_bytes > _MOST_UNCONFIRMED_BYTES

    def _confirm_oldest(self) -> None:
        oldest = self._unconfirmed.popleft()
        self._unconfirmed_bytes -= oldest.memory_bytes
        with clients.reaching(self._settings):
            oldest.delivery.get(self._patience_s)


def send_frames(frames: Iterable[Frame], settings: Settings) -> int:
    """Send frames as their sensors would. Return their number once Kafka has confirmed them all."""
    return _send_to_frames(((frame.sensor, encode_frame(frame)) for frame in frames), settings)


def send_retirements(sensors: Iterable[str], settings: Settings) -> None:
    """Ask the services to retire these sensors. If one id is bad, nothing is sent."""
    _send_to_frames([(sensor, encode_retirement(sensor)) for sensor in sensors], settings)


def _send_to_frames(messages: Iterable[tuple[str, bytes]], settings: Settings) -> int:
    ensure_topics(settings)
    count = 0
    with closing(Sender(settings, _COMMAND_PATIENCE_S)) as sender:
        for sensor, data in messages:
            sender.send(Output(Topic.FRAMES, None, sensor.encode(), data))
            count += 1
        sender.confirm()
    return count

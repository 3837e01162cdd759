"""Sends frames from outside the services."""

from collections import deque
from collections.abc import Iterable
from typing import Any

from judder.messages.frames import Frame, encode_frame
from judder_services.bus import clients
from judder_services.bus.topics import Topic, ensure_topics
from judder_services.settings import Settings

_MOST_UNCONFIRMED_BYTES = 32 << 20


def send_frames(frames: Iterable[Frame], settings: Settings) -> int:
    return send(((frame.sensor, encode_frame(frame)) for frame in frames), settings)


def send(messages: Iterable[tuple[str, bytes]], settings: Settings) -> int:
    """Put messages among their sensors' frames. Return their number once Kafka has confirmed them all."""
    ensure_topics(settings)
    topic, count, waiting_bytes = Topic.FRAMES.named(settings), 0, 0
    waiting: deque[tuple[Any, int]] = deque()
    with clients.reaching(settings):
        producer = clients.producer(settings)
        try:
            for sensor, data in messages:
                waiting.append((producer.send(topic, data, key=sensor.encode()), len(data)))
                count, waiting_bytes = count + 1, waiting_bytes + len(data)
                while waiting and (waiting[0][0].is_done or waiting_bytes > _MOST_UNCONFIRMED_BYTES):
                    delivery, size = waiting.popleft()
                    delivery.get()
                    waiting_bytes -= size
            for delivery, _ in waiting:
                delivery.get()
        finally:
            producer.close(timeout=1)
    return count

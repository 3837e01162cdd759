"""Sends to Kafka from the event loop. HTTP and MQTT both come through here."""

import asyncio
from collections.abc import Sequence
from typing import Any

from kafka.errors import KafkaError

from judder.errors import UnavailableError
from judder_services.bus import clients
from judder_services.bus.topics import Topic
from judder_services.gateway.payloads import KeyedMessage
from judder_services.runtime.settings import Settings

_MOST_UNCONFIRMED_BYTES = 48 << 20  # bounds the memory while Kafka is slow or away
_MOST_BLOCKED_MS = 1000  # a send that waits for Kafka's metadata holds up the whole event loop


class Producer:
    """Where `bus.sending.Sender` would wait for room, this refuses."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._unconfirmed_bytes = 0
        with clients.reaching(settings):
            self._producer = clients.producer(settings, max_block_ms=_MOST_BLOCKED_MS)
            for topic in Topic.FRAMES, Topic.REJECTED:
                self._producer.partitions_for(topic.named(settings))  # fetches the metadata before the first send

    def send(self, topic: Topic, messages: Sequence[KeyedMessage]) -> asyncio.Future[Any]:
        """Queue the messages in order, and return a future of their confirmation. Either may be unavailable."""
        if self._unconfirmed_bytes > _MOST_UNCONFIRMED_BYTES:
            raise UnavailableError("Kafka is not keeping up")
        name = topic.named(self._settings)
        try:
            confirmations = [self._send_one(name, message) for message in messages]
        except KafkaError as error:
            raise UnavailableError(f"Kafka takes no frames: {error}") from error
        return confirmations[0] if len(confirmations) == 1 else asyncio.gather(*confirmations)

    def close(self) -> None:
        """Drop the connection. What is unconfirmed was not acknowledged either, so its sender will send it again."""
        clients.abandon(self._producer)

    def _send_one(self, topic_name: str, message: KeyedMessage) -> asyncio.Future[None]:
        delivery = self._producer.send(topic_name, message.value, message.key)
        memory_bytes = clients.queued_bytes(message.value)
        self._unconfirmed_bytes += memory_bytes
        loop = asyncio.get_running_loop()
        confirmation: asyncio.Future[None] = loop.create_future()

        def finish_in_loop(outcome: object) -> None:
            self._unconfirmed_bytes -= memory_bytes
            if confirmation.done():  # the request has timed out
                return
            if isinstance(outcome, Exception):
                confirmation.set_exception(UnavailableError(f"Kafka refused a frame: {outcome}"))
            else:
                confirmation.set_result(None)

        def finish_from_kafka_thread(outcome: object) -> None:
            if not loop.is_closed():
                loop.call_soon_threadsafe(finish_in_loop, outcome)

        delivery.add_both(finish_from_kafka_thread)
        return confirmation

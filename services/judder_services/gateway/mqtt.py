"""Subscribes to an MQTT broker, in a lasting session. A message is acknowledged only once Kafka has it."""

import asyncio
import logging
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from paho.mqtt import client as mqtt
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from tenacity import retry, retry_if_exception_type, wait_fixed

from judder.errors import InputError, UnavailableError
from judder_services import metrics
from judder_services.bus.service import rejection
from judder_services.bus.topics import Topic
from judder_services.gateway.intake import Intake, OverLimitError
from judder_services.settings import Settings

_UNACKNOWLEDGED = 1000  # the broker sends no more than this, and queues the rest
_until_it_works = retry(retry=retry_if_exception_type(UnavailableError), wait=wait_fixed(0.5))
log = logging.getLogger(__name__)


class Subscriber:
    def __init__(self, settings: Settings, intake: Intake) -> None:
        self.subscribed, self._intake, self._connection = False, intake, 0
        self._arrived: asyncio.Queue[tuple[int, mqtt.MQTTMessage]] = asyncio.Queue()
        self._sent: asyncio.Queue[tuple[int, mqtt.MQTTMessage, Any]] = asyncio.Queue(_UNACKNOWLEDGED)
        loop, url = asyncio.get_running_loop(), urlsplit(settings.mqtt_url or "")
        self._client = client = mqtt.Client(
            CallbackAPIVersion.VERSION2, settings.mqtt_client_id, protocol=mqtt.MQTTv5, manual_ack=True
        )
        client.username_pw_set(settings.mqtt_username, settings.mqtt_password.get_secret_value() or None)
        if url.scheme == "mqtts":
            client.tls_set(str(settings.mqtt_ca_file) if settings.mqtt_ca_file else None)
        client.on_connect = lambda _, __, ___, reason, ____: self._on_connect(reason, settings.mqtt_topic)
        client.on_subscribe = lambda _, __, ___, reasons, ____: setattr(self, "subscribed", not reasons[0].is_failure)
        client.on_disconnect = lambda *_: setattr(self, "subscribed", False)
        client.on_connect_fail = lambda *_: log.warning("cannot reach the MQTT broker at %s", url.hostname)
        client.on_message = lambda _, __, message: self._hand_over(loop, message)
        session = Properties(PacketTypes.CONNECT)
        session.SessionExpiryInterval, session.ReceiveMaximum = 7 * 86_400, _UNACKNOWLEDGED
        port = url.port or (8883 if url.scheme == "mqtts" else 1883)
        client.reconnect_delay_set(1, 5)
        client.connect_async(url.hostname or "", port, clean_start=False, properties=session)
        client.loop_start()
        self.tasks = [loop.create_task(self._forward()), loop.create_task(self._acknowledge())]

    def stop(self) -> None:
        self._client.disconnect()
        self._client.loop_stop()

    def _on_connect(self, reason: Any, topic: str) -> None:
        self._connection += 1
        if reason.is_failure:
            log.error("the MQTT broker refuses the gateway: %s", reason)
        else:
            self._client.subscribe(topic, qos=1)

    def _hand_over(self, loop: asyncio.AbstractEventLoop, message: mqtt.MQTTMessage) -> None:
        # Only QoS 0, which promises nothing, can pile up.
        if message.qos or self._arrived.qsize() < 10 * _UNACKNOWLEDGED:
            loop.call_soon_threadsafe(self._arrived.put_nowait, (self._connection, message))
        else:
            metrics.REJECTED.labels("gateway").inc()

    async def _forward(self) -> None:
        while True:
            connection, message = await self._arrived.get()
            try:
                send = partial(self._intake.send, Topic.FRAMES, await self._intake.admit(bytes(message.payload)))
            except (InputError, OverLimitError) as error:  # its sender cannot be told, so it is kept for a person
                report = rejection("gateway", error, bytes(message.payload), topic=message.topic)
                send = partial(self._intake.send, Topic.REJECTED, [(None, report)])
            await self._sent.put((connection, message, (send, await self._queued(send))))

    @_until_it_works
    async def _queued(self, send: Any) -> Any:
        return send()

    @_until_it_works
    async def _confirmed(self, send: Any) -> None:
        await send()

    async def _acknowledge(self) -> None:
        while True:
            connection, message, (send, delivery) = await self._sent.get()
            try:
                await delivery
            except UnavailableError:
                await self._confirmed(send)
            metrics.MESSAGES.labels("gateway").inc()
            metrics.LAG.labels("gateway").set(self._arrived.qsize() + self._sent.qsize())
            if connection == self._connection:  # otherwise it comes again, and its number may be another's by now
                self._client.ack(message.mid, message.qos)

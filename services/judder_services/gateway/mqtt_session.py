"""A lasting session with an MQTT broker, which hands over no more than there is room for."""

import logging
import threading
from collections.abc import Callable
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from paho.mqtt import client as mqtt
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from prometheus_client import Gauge

from judder.units import DAY_S
from judder_services.bus.clients import queued_bytes
from judder_services.runtime.settings import Settings

LARGEST_PACKET_BYTES = 32 << 20  # the broker drops a larger one; the client needs four times this to read it
_UNACKNOWLEDGED = 256  # the broker sends no more than this, and queues the rest
_HELD_BYTES = 16 << 20  # beyond this, the socket is not read, so the broker queues the rest
_SESSION_S = 7 * DAY_S  # for which the broker queues for a gateway that is away; as long as Kafka keeps frames
_DEFAULT_PORTS = {"mqtt": 1883, "mqtts": 8883}  # as IANA lists them
_SUBSCRIBED = Gauge("judder_mqtt_subscribed", "1 in the gateway that holds the MQTT session.", ["client"])
log = logging.getLogger(__name__)


class Arrival(NamedTuple):
    """A message, and the number of the connection that it came on."""

    connection: int
    message: mqtt.MQTTMessage


class Session:
    """`on_arrival` is called from the client's own thread. Each arrival must be given back to `finish`, in order."""

    def __init__(self, settings: Settings, on_arrival: Callable[[Arrival], object]) -> None:
        self._settings = settings
        self._on_arrival = on_arrival
        self._url = urlsplit(settings.mqtt_url or "")
        self._subscribed = _SUBSCRIBED.labels(settings.mqtt_client_id)
        self._is_open = False
        self._connection = 0  # counts connections
        self._held_bytes = 0
        self._room = threading.Condition()
        self._client = self._new_client()

    def set_open(self, wanted: bool) -> None:
        """Connect or disconnect, unless that is done already."""
        if wanted == self._is_open:
            return
        with self._room:
            self._is_open = wanted
            self._room.notify()
        if wanted:
            self._connect()
        else:
            self._connection += 1
            self._client.disconnect()
            self._client.loop_stop()
            self._subscribed.set(0)

    def finish(self, arrival: Arrival) -> None:
        """Acknowledge a message. After a new connection it comes again, and its number may be another's."""
        if arrival.connection == self._connection:
            self._client.ack(arrival.message.mid, arrival.message.qos)
        with self._room:
            self._held_bytes -= queued_bytes(arrival.message.payload)
            self._room.notify()

    def _new_client(self) -> mqtt.Client:
        settings = self._settings
        client = mqtt.Client(
            CallbackAPIVersion.VERSION2, settings.mqtt_client_id, protocol=mqtt.MQTTv5, manual_ack=True
        )
        client.username_pw_set(settings.mqtt_username, settings.mqtt_password.get_secret_value() or None)
        if self._url.scheme == "mqtts":
            client.tls_set(str(settings.mqtt_ca_file) if settings.mqtt_ca_file else None)
        client.on_connect = self._on_connect
        client.on_connect_fail = self._on_connect_fail
        client.on_subscribe = self._on_subscribe
        client.on_disconnect = self._on_disconnect
        client.on_message = self._on_message
        client.reconnect_delay_set(min_delay=1, max_delay=5)
        return client

    def _connect(self) -> None:
        terms = Properties(PacketTypes.CONNECT)
        terms.SessionExpiryInterval = _SESSION_S
        terms.ReceiveMaximum = _UNACKNOWLEDGED
        terms.MaximumPacketSize = LARGEST_PACKET_BYTES
        port = self._url.port or _DEFAULT_PORTS[self._url.scheme]
        self._client.connect_async(self._url.hostname or "", port, clean_start=False, properties=terms)
        self._client.loop_start()

    def _on_connect(self, client: mqtt.Client, userdata: Any, flags: Any, reason: ReasonCode, properties: Any) -> None:
        self._connection += 1
        if reason.is_failure:
            log.error("the MQTT broker refuses the gateway: %s", reason)
        else:
            client.subscribe(self._settings.mqtt_topic, qos=1)

    def _on_connect_fail(self, client: mqtt.Client, userdata: Any) -> None:
        log.warning("cannot reach the MQTT broker at %s", self._url.hostname)

    def _on_subscribe(self, client: mqtt.Client, userdata: Any, mid: int, reasons: list[ReasonCode], _: Any) -> None:
        self._subscribed.set(not reasons[0].is_failure)

    def _on_disconnect(self, *_: Any) -> None:
        self._subscribed.set(0)

    def _on_message(self, client: mqtt.Client, userdata: Any, message: mqtt.MQTTMessage) -> None:
        with self._room:
            if not self._is_open:  # unacknowledged, it goes to the next gateway
                return
            self._held_bytes += queued_bytes(message.payload)
            self._on_arrival(Arrival(self._connection, message))
            self._room.wait_for(lambda: self._held_bytes < _HELD_BYTES or not self._is_open)

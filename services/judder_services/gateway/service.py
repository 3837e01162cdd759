"""The gateway service: frames in over HTTP and MQTT, and out to Kafka."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from aiohttp import web
from typing_extensions import override

from judder_services.gateway.http_receiver import HttpReceiver
from judder_services.gateway.limits import Limits
from judder_services.gateway.mqtt import Subscriber
from judder_services.gateway.producer import Producer
from judder_services.runtime.settings import Settings
from judder_services.runtime.web import WebService, check_exposure


class Gateway(WebService):
    """A sender is told that a frame is accepted only once Kafka has confirmed it."""

    name = "gateway"
    default_port = 8080

    def __init__(self, settings: Settings) -> None:
        self.token = settings.token
        check_exposure(self.name, "JUDDER_TOKEN", self.token, settings)
        self._settings = settings
        self._subscriber: Subscriber | None = None

    @property
    @override
    def alive(self) -> bool:
        return self._subscriber is None or self._subscriber.alive

    @override
    @contextmanager
    def running(self) -> Iterator[list[web.RouteDef]]:
        settings = self._settings
        limits = Limits(settings.gateway_bytes_per_s)
        with ExitStack() as stack:
            producer = stack.enter_context(closing(Producer(settings)))
            if settings.mqtt_url:
                self._subscriber = Subscriber(settings, producer, limits)
                stack.callback(self._subscriber.stop)
            yield [web.post("/frames", HttpReceiver(settings, producer, limits).receive)]

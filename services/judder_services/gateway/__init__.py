"""The gateway service: frames in over HTTP and MQTT, and out to Kafka."""

import asyncio
import time

from aiohttp import web

from judder.errors import InputError, UnavailableError
from judder.messages.frames import TooLargeError
from judder_services import metrics
from judder_services.bus import clients
from judder_services.bus.topics import Topic
from judder_services.gateway.intake import Intake, OverLimitError
from judder_services.gateway.mqtt import Subscriber
from judder_services.settings import Settings
from judder_services.web import MAX_REQUEST_BYTES, WebService, check_exposure


class Gateway(WebService):
    name, default_port = "gateway", 8080

    def __init__(self, settings: Settings) -> None:
        check_exposure(self.name, settings)
        self._settings = settings
        self._subscriber: Subscriber | None = None
        self._messages, self._latency = metrics.MESSAGES.labels(self.name), metrics.LATENCY.labels(self.name)

    @property
    def ready(self) -> bool:
        return self._subscriber is None or self._subscriber.subscribed

    @property
    def alive(self) -> bool:
        return self._subscriber is None or not any(task.done() for task in self._subscriber.tasks)

    def routes(self) -> list[web.RouteDef]:
        return [web.post("/frames", self._receive)]

    def start(self) -> None:
        with clients.reaching(self._settings):
            self._intake = Intake(self._settings)
        if self._settings.mqtt_url:
            self._subscriber = Subscriber(self._settings, self._intake)

    def stop(self) -> None:
        if self._subscriber:
            self._subscriber.stop()
        self._intake.close()

    async def _receive(self, request: web.Request) -> web.Response:
        began = time.monotonic()
        try:
            if (request.content_length or 0) > MAX_REQUEST_BYTES:
                raise web.HTTPRequestEntityTooLarge(MAX_REQUEST_BYTES, request.content_length or 0)
            frames = await self._intake.admit(await request.read())
            async with asyncio.timeout(self._settings.gateway_timeout_s):
                await self._intake.send(Topic.FRAMES, frames)
        except web.HTTPRequestEntityTooLarge:
            return self._refuse(413, f"a request may have {MAX_REQUEST_BYTES} bytes at most")
        except InputError as error:
            return self._refuse(413 if isinstance(error, TooLargeError) else 400, error)
        except OverLimitError as error:
            return self._refuse(429, error)
        except (UnavailableError, TimeoutError) as error:
            return self._refuse(503, str(error) or "Kafka has not confirmed it in time")
        self._messages.inc(len(frames))
        self._latency.observe(time.monotonic() - began)
        return web.json_response({"accepted": len(frames)})

    def _refuse(self, status: int, reason: object) -> web.Response:
        """Sending a frame again is always safe."""
        (metrics.RETRIES if status == 503 else metrics.REJECTED).labels(self.name).inc()
        return web.json_response(
            {"error": str(reason)}, status=status, headers={"Retry-After": "1"} if status > 413 else None
        )

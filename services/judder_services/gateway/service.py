"""The gateway service: frames in over HTTP and MQTT, and out to Kafka."""

import asyncio
import time
from tempfile import SpooledTemporaryFile
from typing import Any

from aiohttp import web

from judder.errors import InputError, TooLargeError, UnavailableError
from judder_services.bus import clients
from judder_services.bus.topics import Topic
from judder_services.gateway.intake import Intake, check_size, frames_in
from judder_services.gateway.limits import Limits, OverLimitError
from judder_services.gateway.mqtt import Subscriber
from judder_services.runtime import metrics
from judder_services.runtime.settings import Settings
from judder_services.runtime.web import WebService, check_exposure

_BODY_IN_MEMORY_BYTES = 32 << 10  # a larger body waits on disk until it is whole
_STALL_S = 30  # without a byte, after which an upload is given up
_MOST_UPLOADS = 500  # at once; each may take 4 MiB of temporary disk


class _StalledError(Exception):
    pass


class Gateway(WebService):
    name = "gateway"
    default_port = 8080

    def __init__(self, settings: Settings) -> None:
        self.token = settings.token
        check_exposure(self.name, "JUDDER_TOKEN", self.token, settings)
        self._settings = settings
        self._limits = Limits(settings.gateway_bytes_per_s)
        self._subscriber: Subscriber | None = None
        self._uploads = 0
        self._messages = metrics.MESSAGES.labels(self.name)
        self._latency = metrics.LATENCY.labels(self.name)

    @property
    def alive(self) -> bool:
        return self._subscriber is None or self._subscriber.alive

    def routes(self) -> list[web.RouteDef]:
        return [web.post("/frames", self._receive)]

    def start(self) -> None:
        with clients.reaching(self._settings):
            self._intake = Intake(self._settings)
        if self._settings.mqtt_url:
            self._subscriber = Subscriber(self._settings, self._intake, self._limits)

    def stop(self) -> None:
        if self._subscriber:
            self._subscriber.stop()
        self._intake.close()

    async def _receive(self, request: web.Request) -> web.Response:
        began = time.monotonic()
        try:
            count, confirmation = await self._queue(request)
            await asyncio.wait_for(confirmation, self._settings.gateway_timeout_s)
        except InputError as error:
            return self._refuse(413 if isinstance(error, TooLargeError) else 400, error)
        except _StalledError:
            return self._refuse(408, f"the upload stalled for {_STALL_S} s")
        except OverLimitError as error:
            return self._refuse(429, error, error.retry_after_s)
        except (UnavailableError, TimeoutError) as error:
            return self._refuse(503, str(error) or "Kafka has not confirmed it in time", 1)
        self._messages.inc(count)
        self._latency.observe(time.monotonic() - began)
        return web.json_response({"accepted": count})

    async def _queue(self, request: web.Request) -> tuple[int, asyncio.Future[Any]]:
        """Return the number of frames, and their confirmation. Nothing yields while a whole body is in memory."""
        frames = frames_in(await self._body(request))
        await self._limits.take_or_refuse(frames)
        return len(frames), self._intake.send(Topic.FRAMES, frames)

    async def _body(self, request: web.Request) -> bytes:
        check_size(request.content_length or 0)
        if self._uploads >= _MOST_UPLOADS and not request.content.is_eof():
            raise UnavailableError("too many uploads are under way")
        self._uploads += 1
        try:
            with SpooledTemporaryFile(_BODY_IN_MEMORY_BYTES) as body:
                while not request.content.at_eof():
                    async with asyncio.timeout(_STALL_S):
                        body.write(await request.content.readany())
                    check_size(body.tell())
                body.seek(0)
                return body.read()
        except (TimeoutError, ConnectionError) as error:
            raise _StalledError from error
        finally:
            self._uploads -= 1

    def _refuse(self, status: int, reason: object, retry_after_s: int | None = None) -> web.Response:
        """Sending a frame again is always safe."""
        (metrics.RETRIES if status == 503 else metrics.REJECTED).labels(self.name).inc()
        headers = {"Retry-After": str(retry_after_s)} if retry_after_s else None
        return web.json_response({"error": str(reason)}, status=status, headers=headers)

"""POST /frames. docs/gateway.md lists the answers."""

import asyncio
import time
from http import HTTPStatus
from tempfile import SpooledTemporaryFile
from typing import Any

from aiohttp import web

from judder.errors import InputError, TooLargeError, UnavailableError
from judder_services.bus.topics import Topic
from judder_services.gateway.limits import Limits, OverLimitError
from judder_services.gateway.payloads import check_size, frames_in
from judder_services.gateway.producer import Producer
from judder_services.runtime import metrics
from judder_services.runtime.settings import Settings

_BODY_IN_MEMORY_BYTES = 32 << 10  # a larger body waits on disk until it is whole
_STALL_S = 30  # without a byte, after which an upload is given up
_MOST_UPLOADS = 500  # at once; each may take 4 MiB of temporary disk


class _StalledError(Exception):
    """The client has stopped sending its body."""


class HttpReceiver:
    """Sending a frame again is always safe, so any doubt is answered with a refusal."""

    def __init__(self, settings: Settings, producer: Producer, limits: Limits) -> None:
        self._timeout_s = settings.gateway_timeout_s
        self._producer = producer
        self._limits = limits
        self._uploads = 0  # under way
        self._messages = metrics.MESSAGES.labels("gateway")
        self._latency = metrics.LATENCY.labels("gateway")

    async def receive(self, request: web.Request) -> web.Response:
        """Accept all the frames of a request, or none."""
        began_at = time.monotonic()
        try:
            count, confirmation = await self._queue(request)
            await asyncio.wait_for(confirmation, self._timeout_s)
        except TooLargeError as error:
            return _refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, error)
        except InputError as error:
            return _refusal(HTTPStatus.BAD_REQUEST, error)
        except _StalledError:
            return _refusal(HTTPStatus.REQUEST_TIMEOUT, f"the upload stalled for {_STALL_S} s")
        except OverLimitError as error:
            return _refusal(HTTPStatus.TOO_MANY_REQUESTS, error, retry_after_s=error.retry_after_s)
        except (UnavailableError, TimeoutError) as error:
            reason = str(error) or "Kafka has not confirmed it in time"
            return _refusal(HTTPStatus.SERVICE_UNAVAILABLE, reason, retry_after_s=1)
        self._messages.inc(count)
        self._latency.observe(time.monotonic() - began_at)
        return web.json_response({"accepted": count})

    async def _queue(self, request: web.Request) -> tuple[int, asyncio.Future[Any]]:
        """Return the number of frames, and their confirmation. No other request runs while a body is in memory."""
        frames = frames_in(await self._read_body(request))
        await self._limits.take_or_refuse(frames)
        return len(frames), self._producer.send(Topic.FRAMES, frames)

    async def _read_body(self, request: web.Request) -> bytes:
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


def _refusal(status: HTTPStatus, reason: object, *, retry_after_s: int | None = None) -> web.Response:
    counter = metrics.RETRIES if status == HTTPStatus.SERVICE_UNAVAILABLE else metrics.REJECTED
    counter.labels("gateway").inc()
    headers = {"Retry-After": str(retry_after_s)} if retry_after_s else None
    return web.json_response({"error": str(reason)}, status=status, headers=headers)

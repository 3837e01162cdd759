"""Runs services in one process, with their probes, until a signal or a failure."""

import asyncio
import gc
import logging
import os
import signal
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from typing import Any

from aiohttp import web
from prometheus_client.aiohttp import make_aiohttp_handler

from judder.errors import InputError, UnavailableError
from judder_services import metrics
from judder_services.bus.service import Service
from judder_services.bus.worker import Worker
from judder_services.cli.output import FAILURE
from judder_services.settings import Settings
from judder_services.web import MAX_REQUEST_BYTES, WebService, guard

_STOP_S, _LAST_S = 5, 30
log = logging.getLogger(__name__)


async def serve(services: Sequence[Service | WebService], settings: Settings, port: int | None) -> None:
    gc.freeze()  # a full collection would otherwise walk all of torch, and pause for a quarter of a second
    stop = asyncio.Event()
    for number in signal.SIGINT, signal.SIGTERM:
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    workers = [Worker(service, settings) for service in services if isinstance(service, Service)]
    fronts = [service for service in services if isinstance(service, WebService)]
    for service in services:
        metrics.announce(service.name)
    port = fronts[0].default_port if port is None and fronts else port
    runner = web.AppRunner(_application(workers, fronts, settings), access_log=None, shutdown_timeout=_STOP_S)
    await runner.setup()
    with ExitStack() as started:
        for front in fronts:
            front.start()
            started.callback(front.stop)
        try:
            if port is not None:
                await web.TCPSite(runner, settings.host, port).start()
        except (OSError, OverflowError) as error:
            raise InputError(f"cannot listen on {settings.host}:{port}: {error}") from error
        ends: list[asyncio.Future[Any]] = [asyncio.create_task(stop.wait()), *(worker.failure for worker in workers)]
        ends += [asyncio.create_task(_run(worker)) for worker in workers]
        done, _ = await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
        _end_in_time([failure for ended in done if (failure := ended.exception())])
        await runner.cleanup()
    await asyncio.gather(*map(_stop, workers))
    for ended in done:
        ended.result()


def _end_in_time(errors: Sequence[BaseException]) -> None:
    """While Kafka is away, Faust can neither stop nor be cancelled. Nothing is lost: the checkpoint stands."""

    def end() -> None:
        log.error("the services have not stopped in %d s, so the process ends%s", _LAST_S, f": {errors}" * bool(errors))
        os._exit(FAILURE if errors else 0)

    timer = threading.Timer(_LAST_S, end)
    timer.daemon = True
    timer.start()


async def _run(worker: Worker) -> None:
    await worker.app.start()
    await worker.app.wait_until_stopped()
    raise UnavailableError(f"{worker.name} lost its connection to Kafka: {worker.app.crash_reason!r}")


async def _stop(worker: Worker) -> None:
    with suppress(TimeoutError):
        await asyncio.wait_for(worker.leave(), 4 * _STOP_S)
        await asyncio.wait_for(worker.app.stop(), _STOP_S)


def _application(workers: Sequence[Worker], fronts: Sequence[WebService], settings: Settings) -> web.Application:
    parts: list[Worker | WebService] = [*workers, *fronts]

    def probe(path: str, passes: Callable[[Worker | WebService], bool]) -> web.RouteDef:
        async def answer(_: web.Request) -> web.Response:
            failing = ", ".join(part.name for part in parts if not passes(part))
            return web.Response(status=503 if failing else 200, text=f"not {failing}\n" if failing else "ok\n")

        return web.get(path, answer)

    app = web.Application(middlewares=[guard(settings)], client_max_size=MAX_REQUEST_BYTES)
    app.add_routes([web.get("/metrics", make_aiohttp_handler())])
    app.add_routes([probe("/healthz", lambda part: part.alive), probe("/readyz", lambda part: part.ready)])
    app.add_routes([route for front in fronts for route in front.routes()])
    return app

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
from aiohttp.typedefs import Handler
from prometheus_client.aiohttp import make_aiohttp_handler

from judder.errors import InputError, UnavailableError
from judder_services.bus.kafka_bus import KafkaBus
from judder_services.bus.service import Service
from judder_services.bus.topics import Layout, ensure_topics
from judder_services.bus.worker import Worker
from judder_services.cli.output import FAILURE
from judder_services.runtime import metrics
from judder_services.runtime.settings import Settings
from judder_services.runtime.web import MAX_REQUEST_BYTES, WebService, guarded, guarded_routes

_STOP_S = 5  # for requests that are under way
_LAST_S = 30  # for everything
_TOPICS_CHECK_S = 300  # brokers join, and people change topics
log = logging.getLogger(__name__)


async def serve(services: Sequence[Service | WebService], settings: Settings, layout: Layout, port: int | None) -> None:
    gc.freeze()  # a full collection would otherwise walk all of torch, and pause for a quarter of a second
    stop = asyncio.Event()
    for number in signal.SIGINT, signal.SIGTERM:
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    buses = [KafkaBus(service, settings, layout) for service in services if isinstance(service, Service)]
    fronts = [service for service in services if isinstance(service, WebService)]
    for service in services:
        metrics.announce(service.name)
    port = fronts[0].default_port if port is None and fronts else port
    application = _application([bus.worker for bus in buses], fronts, settings)
    runner = web.AppRunner(application, access_log=None, shutdown_timeout=_STOP_S)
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
        runs = [stop.wait(), _watch_topics(settings, layout), *(bus.run() for bus in buses)]
        ends: list[asyncio.Task[Any]] = [asyncio.create_task(run) for run in runs]
        done, _ = await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
        _end_in_time([failure for ended in done if (failure := ended.exception())])
        await runner.cleanup()
    await asyncio.gather(*map(_stop, buses))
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


async def _stop(bus: KafkaBus) -> None:
    with suppress(TimeoutError):
        await bus.stop()


async def _watch_topics(settings: Settings, layout: Layout) -> None:
    """With more partitions, sensors move away from their states. The process ends, and its start names the cause."""
    weaknesses = layout.weaknesses
    while True:
        metrics.WEAK_TOPICS.set(len(weaknesses))
        if weaknesses:
            log.warning("%s", "; ".join(weaknesses))
        await asyncio.sleep(_TOPICS_CHECK_S)
        try:
            found = await asyncio.to_thread(ensure_topics, settings)
        except UnavailableError:  # the workers report that
            continue
        except InputError as error:
            weaknesses = (str(error),)
            continue
        if found.partitions != layout.partitions:
            raise UnavailableError(f"the topics now have {found.partitions} partitions")
        weaknesses = found.weaknesses


def _application(workers: Sequence[Worker], fronts: Sequence[WebService], settings: Settings) -> web.Application:
    parts: list[Worker | WebService] = [*workers, *fronts]

    def probe(path: str, passes: Callable[[Worker | WebService], bool]) -> web.RouteDef:
        async def answer(_: web.Request) -> web.Response:
            failing = ", ".join(part.name for part in parts if not passes(part))
            return web.Response(status=503 if failing else 200, text=f"not {failing}\n" if failing else "ok\n")

        return web.get(path, answer)

    app = web.Application(client_max_size=MAX_REQUEST_BYTES)
    app.add_routes([web.get("/metrics", _metrics(workers, fronts, settings))])
    app.add_routes([probe("/healthz", lambda part: part.alive), probe("/readyz", lambda part: part.ready)])
    app.add_routes([route for front in fronts for route in guarded_routes(front)])
    return app


def _metrics(workers: Sequence[Worker], fronts: Sequence[WebService], settings: Settings) -> Handler:
    """The scorer's series tell as much as the console does. On a port that asks for a token, they need one too."""
    handler: Handler = make_aiohttp_handler()
    shows_fleet = any(worker.service.shows_fleet for worker in workers)
    if settings.metrics_token or (shows_fleet and any(front.token for front in fronts)):
        return guarded(handler, [settings.metrics_token, settings.console_token])
    return handler

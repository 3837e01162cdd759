"""Runs services in one process until a signal or a failure.

They stop in this order: no more requests, the web services' background work, then each worker's last checkpoint.
"""

import asyncio
import gc
import logging
import os
import signal
import threading
from collections.abc import AsyncIterator, Coroutine, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Any

from aiohttp import web

from judder.errors import InputError
from judder_services.bus.kafka_bus import KafkaBus
from judder_services.bus.service import Service
from judder_services.bus.topics import Layout, ensure_topics
from judder_services.launcher.probes import probe_routes
from judder_services.launcher.topic_watch import watch_topics
from judder_services.runtime import metrics
from judder_services.runtime.exit_status import ExitStatus
from judder_services.runtime.logs import log_to_stderr
from judder_services.runtime.settings import Settings
from judder_services.runtime.web import MAX_REQUEST_BYTES, WebService, guarded_route

_REQUESTS_STOP_S = 5  # for requests that are under way
_PROCESS_STOP_S = 30  # for everything; the pods' grace period is longer
log = logging.getLogger(__name__)


def serve(services: Sequence[Service | WebService], settings: Settings, port: int | None) -> None:
    """Return after SIGINT or SIGTERM, or raise what failed.

    Without a `port`, the first web service's own is used. With no web service either, nothing listens.
    """
    layout = ensure_topics(settings)
    log_to_stderr(settings)
    gc.freeze()  # a full collection would otherwise walk all of torch, and pause for a quarter of a second
    for service in services:
        metrics.announce(service.name)
    asyncio.run(_serve(services, settings, layout, port))


async def _serve(
    services: Sequence[Service | WebService], settings: Settings, layout: Layout, port: int | None
) -> None:
    signalled = _stop_signal()
    buses = [KafkaBus(service, settings, layout) for service in services if isinstance(service, Service)]
    web_services = [service for service in services if isinstance(service, WebService)]
    if port is None and web_services:
        port = web_services[0].default_port

    async with AsyncExitStack() as running:
        routes = probe_routes([bus.worker for bus in buses], web_services, settings)
        for service in web_services:
            own_routes = running.enter_context(service.running())
            routes += [guarded_route(route, service.token) for route in own_routes]
        if port is not None:
            await running.enter_async_context(_listening(routes, settings.host, port))
        jobs = [signalled.wait(), watch_topics(settings, layout), *(bus.run() for bus in buses)]
        errors = await _run_until_one_ends(jobs)
        _exit_at_deadline(errors)
    await asyncio.gather(*map(_stop, buses))
    if errors:
        raise errors[0]


def _stop_signal() -> asyncio.Event:
    signalled = asyncio.Event()
    for number in signal.SIGINT, signal.SIGTERM:
        asyncio.get_running_loop().add_signal_handler(number, signalled.set)
    return signalled


@asynccontextmanager
async def _listening(routes: Sequence[web.RouteDef], host: str, port: int) -> AsyncIterator[None]:
    application = web.Application(client_max_size=MAX_REQUEST_BYTES)
    application.add_routes(routes)
    runner = web.AppRunner(application, access_log=None, shutdown_timeout=_REQUESTS_STOP_S)
    await runner.setup()
    try:
        await web.TCPSite(runner, host, port).start()
    except (OSError, OverflowError) as error:
        raise InputError(f"cannot listen on {host}:{port}: {error}") from error
    try:
        yield
    finally:
        await runner.cleanup()


async def _run_until_one_ends(jobs: Sequence[Coroutine[Any, Any, object]]) -> list[BaseException]:
    """Return the errors of the jobs that have ended. The others go on."""
    tasks = [asyncio.create_task(job) for job in jobs]
    ended, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    outcomes = (task.exception() for task in ended)
    return [error for error in outcomes if error]


def _exit_at_deadline(errors: Sequence[BaseException]) -> None:
    """While Kafka is away, Faust can neither stop nor be cancelled. Nothing is lost: the checkpoint stands."""

    def exit_now() -> None:
        cause = f": {errors}" if errors else ""
        log.error("the services have not stopped in %d s, so the process ends%s", _PROCESS_STOP_S, cause)
        os._exit(ExitStatus.FAILURE if errors else ExitStatus.OK)

    timer = threading.Timer(_PROCESS_STOP_S, exit_now)
    timer.daemon = True
    timer.start()


async def _stop(bus: KafkaBus) -> None:
    with suppress(TimeoutError):
        await bus.stop()

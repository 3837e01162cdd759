"""The routes that every process has: /metrics, /healthz and /readyz."""

from collections.abc import Callable, Sequence
from http import HTTPStatus

from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client.aiohttp import make_aiohttp_handler

from judder_services.bus.worker import Worker
from judder_services.runtime.settings import Settings
from judder_services.runtime.web import WebService, require_token

_Part = Worker | WebService


def probe_routes(
    workers: Sequence[Worker], web_services: Sequence[WebService], settings: Settings
) -> list[web.RouteDef]:
    """Return the routes. A probe passes only if every part of the process does."""
    parts: list[_Part] = [*workers, *web_services]
    return [
        web.get("/metrics", _metrics(workers, web_services, settings)),
        web.get("/healthz", _probe(parts, lambda part: part.alive)),
        web.get("/readyz", _probe(parts, lambda part: part.ready)),
    ]


def _probe(parts: Sequence[_Part], passes: Callable[[_Part], bool]) -> Handler:
    async def answer(_: web.Request) -> web.Response:
        failing = [part.name for part in parts if not passes(part)]
        if failing:
            return web.Response(status=HTTPStatus.SERVICE_UNAVAILABLE, text=f"not {', '.join(failing)}\n")
        return web.Response(text="ok\n")

    return answer


def _metrics(workers: Sequence[Worker], web_services: Sequence[WebService], settings: Settings) -> Handler:
    """The scorer's series tell as much as the console does. On a port that asks for a token, they need one too."""
    handler: Handler = make_aiohttp_handler()
    shows_fleet = any(worker.service.shows_fleet for worker in workers)
    port_needs_token = any(service.token for service in web_services)
    if settings.metrics_token or (shows_fleet and port_needs_token):
        return require_token(handler, [settings.metrics_token, settings.console_token])
    return handler

"""Services that answer HTTP, and the guard in front of each route."""

import base64
import hmac
import ipaddress
from collections.abc import Sequence
from contextlib import suppress

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import SecretStr

from judder.errors import InputError
from judder_services.runtime.settings import Settings

MAX_REQUEST_BYTES = 4 << 20
_LEAST_TOKEN = 16


class WebService:
    name: str
    default_port: int
    token: SecretStr  # that its clients must present, unless it is empty

    @property
    def alive(self) -> bool:
        return True

    @property
    def ready(self) -> bool:
        return True

    def routes(self) -> list[web.RouteDef]:
        raise NotImplementedError

    def start(self) -> None:
        """Called once the topics exist."""

    def stop(self) -> None:
        pass


def is_loopback(host: str | None) -> bool:
    with suppress(ValueError):
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    return False


def check_exposure(name: str, variable: str, token: SecretStr, settings: Settings) -> None:
    if not is_loopback(settings.host) and len(token) < _LEAST_TOKEN:
        raise InputError(
            f"the {name} listens beyond loopback only with a {variable} of {_LEAST_TOKEN} characters or more"
        )


def guarded(handler: Handler, tokens: Sequence[SecretStr]) -> Handler:
    """Let in those who present one of the tokens: as a bearer token or, for browsers, as the password of any user."""

    async def check(request: web.Request) -> web.StreamResponse:
        offered = _offered(request)
        if not any(token and hmac.compare_digest(offered, token.get_secret_value().encode()) for token in tokens):
            raise web.HTTPUnauthorized(
                text="this needs the token\n", headers={"WWW-Authenticate": 'Basic realm="judder"'}
            )
        return await handler(request)

    return check


def guarded_routes(service: WebService) -> list[web.RouteDef]:
    """Another site must not be able to use a browser that is logged in, or that runs on this machine."""

    def guard(handler: Handler) -> Handler:
        inner = guarded(handler, [service.token]) if service.token else handler

        async def check(request: web.Request) -> web.StreamResponse:
            origin = request.headers.get("Origin", f"//{request.host}").partition("//")[2]
            if origin != request.host or not (service.token or is_loopback(request.url.host)):
                raise web.HTTPForbidden(text="requests from other sites are refused\n")
            return await inner(request)

        return check

    return [web.route(route.method, route.path, guard(route.handler)) for route in service.routes()]


def _offered(request: web.Request) -> bytes:
    scheme, _, value = request.headers.get("Authorization", "").partition(" ")
    with suppress(ValueError):
        return base64.b64decode(value).partition(b":")[2] if scheme.lower() == "basic" else value.encode()
    return b""

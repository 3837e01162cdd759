"""Services that answer HTTP, and the one guard in front of them."""

import base64
import hmac
import ipaddress
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from aiohttp import web

from judder.errors import InputError
from judder_services.settings import Settings

PROBES = ("/metrics", "/healthz", "/readyz")
MAX_REQUEST_BYTES = 4 << 20
_LEAST_TOKEN = 16


class WebService:
    name: str
    default_port: int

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


def check_exposure(name: str, settings: Settings) -> None:
    if not is_loopback(settings.host) and len(settings.token.get_secret_value()) < _LEAST_TOKEN:
        raise InputError(
            f"the {name} listens beyond loopback only with a JUDDER_TOKEN of {_LEAST_TOKEN} characters or more"
        )


def guard(settings: Settings) -> Any:
    """The token is a bearer token or, for browsers, the password of any user name. Probes need none."""
    token = settings.token.get_secret_value().encode()

    @web.middleware
    async def check(
        request: web.Request, handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
    ) -> web.StreamResponse:
        if request.path not in PROBES:
            # Another site must not be able to use a browser that is logged in, or that runs on this machine.
            origin = request.headers.get("Origin", f"//{request.host}").partition("//")[2]
            if origin != request.host or not (token or is_loopback(request.url.host)):
                raise web.HTTPForbidden(text="requests from other sites are refused\n")
            if token and not hmac.compare_digest(_offered(request), token):
                raise web.HTTPUnauthorized(
                    text="this needs the token\n", headers={"WWW-Authenticate": 'Basic realm="judder"'}
                )
        return await handler(request)

    return check


def _offered(request: web.Request) -> bytes:
    scheme, _, value = request.headers.get("Authorization", "").partition(" ")
    with suppress(ValueError):
        return base64.b64decode(value).partition(b":")[2] if scheme.lower() == "basic" else value.encode()
    return b""

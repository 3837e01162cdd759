"""Services that answer HTTP, and the guard in front of each route."""

import base64
import hmac
import ipaddress
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import SecretStr

from judder.errors import InputError
from judder_services.runtime.settings import Settings

MAX_REQUEST_BYTES = 4 << 20  # a few frames of the largest size, or one of them in JSON
_LEAST_TOKEN_CHARACTERS = 16  # too many to guess, if they are random


class WebService(ABC):
    """A service that answers requests, where a `Service` works through topics."""

    name: str
    default_port: int
    token: SecretStr  # that its clients must present, unless it is empty

    @abstractmethod
    def running(self) -> AbstractContextManager[list[web.RouteDef]]:
        """Do the background work for the length of a `with` block, which is given the routes. The topics exist."""

    @property
    def alive(self) -> bool:
        """False if only a restart can help."""
        return True

    @property
    def ready(self) -> bool:
        """False while it should get no requests."""
        return True


def check_exposure(name: str, variable: str, token: SecretStr, settings: Settings) -> None:
    """Raise an `InputError` if a service would be open to the network with a weak token, or none."""
    if not _is_loopback(settings.host) and len(token) < _LEAST_TOKEN_CHARACTERS:
        raise InputError(
            f"the {name} listens beyond loopback only with a {variable} of {_LEAST_TOKEN_CHARACTERS} characters or more"
        )


def require_token(handler: Handler, tokens: Sequence[SecretStr]) -> Handler:
    """Let in those who present one of the tokens: as a bearer token or, for browsers, as the password of any user."""
    accepted = [token.get_secret_value().encode() for token in tokens if token]

    async def check(request: web.Request) -> web.StreamResponse:
        offered = _offered_token(request)
        if not any(hmac.compare_digest(offered, token) for token in accepted):
            headers = {"WWW-Authenticate": 'Basic realm="judder"'}
            raise web.HTTPUnauthorized(text="this needs the token\n", headers=headers)
        return await handler(request)

    return check


def guarded_route(route: web.RouteDef, token: SecretStr) -> web.RouteDef:
    """Return the route behind the token, if there is one, and closed to the pages of other sites.

    Such a page must not be able to use a browser that is logged in, or that runs on this machine.
    """
    handler = require_token(route.handler, [token]) if token else route.handler

    async def check(request: web.Request) -> web.StreamResponse:
        # With no token, any name but loopback's may be another site's, pointed at this machine (DNS rebinding).
        is_host_trusted = bool(token) or _is_loopback(request.url.host)
        if not is_host_trusted or not _is_same_origin(request):
            raise web.HTTPForbidden(text="requests from other sites are refused\n")
        return await handler(request)

    return web.route(route.method, route.path, check)


def _is_same_origin(request: web.Request) -> bool:
    origin = request.headers.get("Origin")
    if origin is None:
        return True
    _, _, origin_host = origin.partition("//")
    return origin_host == request.host


def _is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def _offered_token(request: web.Request) -> bytes:
    scheme, _, credentials = request.headers.get("Authorization", "").partition(" ")
    try:
        if scheme.lower() != "basic":
            return credentials.encode()
        _, _, password = base64.b64decode(credentials).partition(b":")
    except ValueError:
        return b""
    return password

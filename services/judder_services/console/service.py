"""The console: the fleet ranked, each incident with its evidence, and the feedback that retraining uses."""

import asyncio
import secrets
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from typing import Any, NamedTuple, cast, get_args

from aiohttp import web
from typing_extensions import override

from judder.archive import Feedback, Journal
from judder.archive.journal import MAX_NOTE_CHARACTERS, Kind
from judder.errors import InputError, UnavailableError
from judder.messages.results import Incident
from judder.moments import format_moment
from judder_services.console.fleet_view import FleetView
from judder_services.console.follower import Follower
from judder_services.console.pictures import detail_pictures
from judder_services.reports.templating import templates_of
from judder_services.runtime.settings import Settings
from judder_services.runtime.web import WebService, check_exposure

_MOST_ROWS = 1000  # on the overview, which is fetched again every two seconds


class _Subject(NamedTuple):
    """What a page is about."""

    sensor: str
    incident: Incident | None


class Console(WebService):
    """It shows what the scorer's topics hold, and writes only feedback."""

    name = "console"
    default_port = 8081

    def __init__(self, settings: Settings) -> None:
        self.token = settings.console_token
        check_exposure(self.name, "JUDDER_CONSOLE_TOKEN", self.token, settings)
        is_open_to_sensors = not self.token or self.token == settings.token
        if settings.token and is_open_to_sensors:
            raise InputError(
                "the console needs a JUDDER_CONSOLE_TOKEN that differs from JUDDER_TOKEN, the sensors' own"
            )
        self._settings = settings
        self._view = FleetView()
        self._follower = Follower(self._view, settings)
        self._journal = Journal(settings.store("archive")) if settings.archive else None
        self._templates = templates_of("judder_services.console", "judder_services.reports")
        self._templates.filters["moment"] = format_moment
        self._drawing = asyncio.Lock()  # matplotlib is not made for threads

    @property
    @override
    def ready(self) -> bool:
        return self._follower.has_caught_up

    @property
    @override
    def alive(self) -> bool:
        return self._follower.thread.is_alive()

    @override
    @contextmanager
    def running(self) -> Iterator[list[web.RouteDef]]:
        self._follower.thread.start()
        try:
            yield [
                web.get("/", self._overview),
                web.get("/sensors/{sensor}", self._detail),
                web.get("/incidents/{incident}", self._detail),
                web.post("/sensors/{sensor}", self._record_feedback),
                web.post("/incidents/{incident}", self._record_feedback),
            ]
        finally:
            self._follower.stop()

    async def _overview(self, request: web.Request) -> web.Response:
        now_s = time.time()
        wanted = request.query.get("q", "").strip()
        rows = self._view.ranked(now_s, self._settings)
        matching = [row for row in rows if wanted.lower() in row.sensor.lower()]
        return self._page(
            "fleet.html",
            rows=matching[:_MOST_ROWS],
            matching=len(matching),
            counts=Counter(row.verdict for row in rows),
            now_s=now_s,
            wanted=wanted,
            stale=self._follower.is_stale and bool(rows),
        )

    async def _detail(self, request: web.Request) -> web.Response:
        sensor, incident = self._subject(request)
        incidents = self._view.incidents_of(sensor)
        async with self._drawing:
            pictures = await asyncio.to_thread(detail_pictures, self._view.trend(sensor, incident), incident, incidents)
        feedback = await asyncio.to_thread(self._feedback_on, sensor)
        status = self._view.statuses.get(sensor)
        return self._page(
            "detail.html",
            sensor=sensor,
            status=status,
            verdict=status.shown_verdict(time.time(), self._settings) if status else "retired",
            incident=incident,
            incidents=incidents,
            pictures=pictures,
            feedback=feedback,
            longest=MAX_NOTE_CHARACTERS,
        )

    async def _record_feedback(self, request: web.Request) -> web.Response:
        sensor, incident = self._subject(request)
        form = await request.post()
        kind = form.get("kind")
        note = str(form.get("note", ""))
        incident_id = incident.id if incident else None
        about = sensor if kind == "maintenance" else incident_id
        if not self._journal or kind not in get_args(Kind) or about is None:
            raise web.HTTPBadRequest(text="feedback needs the archive, and is real, false or maintenance\n")
        try:
            if incident:  # the archiver may not have come to it yet
                await asyncio.to_thread(self._journal.record, incident)
            await asyncio.to_thread(self._journal.record_feedback, cast(Kind, kind), about, note, time.time_ns())
        except InputError as error:
            return web.Response(status=HTTPStatus.BAD_REQUEST, text=f"not recorded: {error}\n")
        except UnavailableError as error:
            return web.Response(status=HTTPStatus.SERVICE_UNAVAILABLE, text=f"not recorded: {error}\n")
        raise web.HTTPSeeOther(request.path)

    def _subject(self, request: web.Request) -> _Subject:
        if incident := self._view.incidents.get(request.match_info.get("incident", "")):
            return _Subject(incident.sensor, incident)
        sensor = request.match_info.get("sensor", "")
        if sensor not in self._view.statuses:
            raise web.HTTPNotFound(text="the console knows no such sensor or incident\n")
        return _Subject(sensor, None)

    def _feedback_on(self, sensor: str) -> list[Feedback] | None:
        """Return None if the archive is not set or cannot be read."""
        try:
            return self._journal.feedback(sensor) if self._journal else None
        except (InputError, UnavailableError):
            return None

    def _page(self, template: str, **values: Any) -> web.Response:
        """The page may run only its own script, and can reach no other site."""
        nonce = secrets.token_urlsafe()
        policy = [
            "default-src 'none'",
            "img-src data:",
            "style-src 'unsafe-inline'",
            f"script-src 'nonce-{nonce}'",
            "connect-src 'self'",
            "form-action 'self'",
            "frame-ancestors 'none'",
        ]
        return web.Response(
            text=self._templates.get_template(template).render(**values, nonce=nonce),
            content_type="text/html",
            headers={"Content-Security-Policy": "; ".join(policy), "Cache-Control": "no-store"},
        )

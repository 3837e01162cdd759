"""The console: the fleet ranked, each incident with its evidence, and the feedback that retraining uses."""

import asyncio
import secrets
import time
from collections import Counter
from typing import Any, cast, get_args

import numpy as np
from aiohttp import web
from jinja2 import ChoiceLoader, PackageLoader
from pydantic import SecretStr

from judder.archive import Journal
from judder.archive.journal import MAX_NOTE_CHARACTERS, Kind
from judder.errors import InputError, UnavailableError
from judder.messages.results import Incident
from judder.moments import format_moment
from judder_services.console.follower import Follower
from judder_services.reports import plots
from judder_services.reports.templating import environment
from judder_services.runtime.settings import Settings
from judder_services.runtime.web import WebService, check_exposure

_URGENCY = ("fault", "sensor_fault", "silent", "changed", "unfamiliar", "no_model", "normal", "idle")
_MOST_ROWS = 1000


class Console(WebService):
    name, default_port = "console", 8081

    def __init__(self, settings: Settings) -> None:
        self.token = settings.console_token
        check_exposure(self.name, "JUDDER_CONSOLE_TOKEN", self.token, settings)
        if settings.token and self.token in (SecretStr(""), settings.token):
            raise InputError(
                "the console needs a JUDDER_CONSOLE_TOKEN that differs from JUDDER_TOKEN, the sensors' own"
            )
        self._settings, self._fleet = settings, Follower(settings)
        self._journal = Journal(settings.store("archive")) if settings.archive else None
        self._templates = environment(ChoiceLoader([PackageLoader(__name__), PackageLoader("judder_services.reports")]))
        self._templates.filters["moment"] = format_moment
        self._drawing = asyncio.Lock()  # matplotlib is not made for threads

    @property
    def ready(self) -> bool:
        return self._fleet.caught_up

    @property
    def alive(self) -> bool:
        return self._fleet.thread.is_alive()

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/", self._overview),
            web.get("/sensors/{sensor}", self._detail),
            web.get("/incidents/{incident}", self._detail),
            web.post("/sensors/{sensor}", self._tell),
            web.post("/incidents/{incident}", self._tell),
        ]

    def start(self) -> None:
        self._fleet.thread.start()

    def stop(self) -> None:
        self._fleet.stop()

    async def _overview(self, request: web.Request) -> web.Response:
        now_s, wanted = time.time(), request.query.get("q", "").strip()
        rows = [(name, s, s.shown_verdict(now_s, self._settings)) for name, s in self._fleet.statuses.copy().items()]
        rows.sort(key=lambda row: (not row[1].alarm, _URGENCY.index(row[2]), -(row[1].score or 0), row[0]))
        counts = Counter(verdict for *_, verdict in rows)
        shown = [row for row in rows if wanted.lower() in row[0].lower()]
        stale = self._fleet.is_stale and bool(rows)
        return self._page(
            "fleet.html",
            rows=shown[:_MOST_ROWS],
            matching=len(shown),
            counts=counts,
            now_s=now_s,
            wanted=wanted,
            stale=stale,
        )

    def _subject(self, request: web.Request) -> tuple[str, Incident | None]:
        incident = self._fleet.incidents.get(request.match_info.get("incident", ""))
        sensor = incident.sensor if incident else request.match_info.get("sensor", "")
        if not incident and sensor not in self._fleet.statuses:
            raise web.HTTPNotFound(text="the console knows no such sensor or incident\n")
        return sensor, incident

    async def _detail(self, request: web.Request) -> web.Response:
        sensor, incident = self._subject(request)
        incidents = [other for other in reversed(self._fleet.incidents.copy().values()) if other.sensor == sensor]
        async with self._drawing:
            pictures = await asyncio.to_thread(self._pictures, sensor, incident, incidents)
        try:
            feedback = await asyncio.to_thread(self._journal.feedback, sensor) if self._journal else None
        except (InputError, UnavailableError):
            feedback = None
        status = self._fleet.statuses.get(sensor)
        verdict = status.shown_verdict(time.time(), self._settings) if status else "retired"
        facts = {"sensor": sensor, "verdict": verdict, "status": status, "incident": incident, "incidents": incidents}
        return self._page("detail.html", **facts, pictures=pictures, feedback=feedback, longest=MAX_NOTE_CHARACTERS)

    def _pictures(self, sensor: str, incident: Incident | None, incidents: list[Incident]) -> list[tuple[str, bytes]]:
        pictures = []
        if points := self._fleet.trend(sensor, incident.id if incident else None):
            zero_ns = incident.start_ns if incident else points[-1].start_ns
            times_s, score, novelty = np.array(
                [((p.start_ns - zero_ns) / 1e9, p.score, p.novelty) for p in points], float
            ).T
            spans = [((i.start_ns - zero_ns) / 1e9, (i.span.end_ns - zero_ns) / 1e9) for i in incidents]
            spans = [(max(start, times_s[0]), end) for start, end in spans if end > times_s[0]]
            pictures.append(
                ("Trend", plots.trend(times_s, score, novelty, spans, f"seconds from {format_moment(zero_ns)}"))
            )
        if incident and incident.bands:
            pictures.append(("Spectrum against the baseline, as it opened", plots.spectrum(incident.bands)))
        return pictures

    async def _tell(self, request: web.Request) -> web.Response:
        (sensor, incident), form = self._subject(request), await request.post()
        kind, note = form.get("kind"), str(form.get("note", ""))
        if not self._journal or kind not in get_args(Kind) or (kind != "maintenance" and not incident):
            raise web.HTTPBadRequest(text="feedback needs the archive, and is real, false or maintenance\n")
        subject = incident.id if incident and kind != "maintenance" else sensor
        try:
            if incident:  # the archiver may not have come to it yet
                await asyncio.to_thread(self._journal.record, incident)
            await asyncio.to_thread(self._journal.tell, cast(Kind, kind), subject, note, time.time_ns())
        except (InputError, UnavailableError) as error:
            return web.Response(status=400 if isinstance(error, InputError) else 503, text=f"not recorded: {error}\n")
        raise web.HTTPSeeOther(request.path)

    def _page(self, template: str, **facts: Any) -> web.Response:
        nonce = secrets.token_urlsafe()
        policy = f"default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'nonce-{nonce}'"
        policy += "; connect-src 'self'; form-action 'self'; frame-ancestors 'none'"
        text = self._templates.get_template(template).render(**facts, nonce=nonce)
        return web.Response(
            text=text,
            content_type="text/html",
            headers={"Content-Security-Policy": policy, "Cache-Control": "no-store"},
        )

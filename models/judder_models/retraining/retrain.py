"""Retrains one sensor."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import msgspec

from judder.archive import Archive, Journal
from judder.errors import InputError
from judder.messages.results import Incident, Notice
from judder.moments import ALL_TIME, Span, format_moment
from judder_models.bundle import Bundle
from judder_models.detectors.default.screening import DRIFTING
from judder_models.networks.optimisation import Schedule
from judder_models.registry import Assignments, Event, Registry
from judder_models.retraining import gates
from judder_models.retraining.sampling import Chunk, sample
from judder_models.scoring.scorer import Model
from judder_models.training.corpus import Material
from judder_models.training.trainer import train

_AROUND_INCIDENT_S = 10.0
_LATEST_INCIDENTS, _INCIDENT_S = 10, 120
_HELD_OUT_EVERY = 4


class Decision(msgspec.Struct):
    sensor: str
    outcome: Literal["promoted", "refused", "skipped", "failed"]
    bundle: str | None
    reason: str


@dataclass
class _Data:
    healthy: list[Chunk]
    cleared: list[Chunk]  # incidents that a person has called false
    incidents: list[Chunk]
    confirmed: list[Chunk]


@dataclass
class Retrainer:
    archive: Archive
    registry: Registry
    days: float = 7
    donor: Bundle | None = None  # lends its network to sensors that have no bundle yet
    new_network: bool = False
    schedule: Schedule | None = None
    dry_run: bool = False

    def retrain(self, sensor: str) -> Decision:
        assigned = Assignments(self.registry.events()).of(sensor)
        bundle = self.registry.load(assigned.bundle) if assigned and assigned.bundle else None
        feedback = Journal(self.archive.store).feedback(sensor)
        serviced_ns = max((item.at_ns for item in feedback if item.kind == "maintenance"), default=0)
        parts = self.archive.parts(sensor, Span(serviced_ns, ALL_TIME.end_ns))
        if not parts:
            return Decision(sensor, "skipped", None, "nothing is archived since its maintenance")
        # What a bundle from before the maintenance says of the machine after it no longer counts.
        current = Model(bundle) if bundle and assigned and self._commissioned_ns(assigned) > serviced_ns else None
        span = Span(max(serviced_ns, parts[-1].span.end_ns - round(self.days * 86_400e9)), ALL_TIME.end_ns)
        marks = {item.incident: item.kind for item in feedback}
        incidents = [i for i in Journal(self.archive.store).incidents(sensor) if i.start_ns >= serviced_ns]
        # A change that the current bundle notices may be a fault that is no louder. Only maintenance makes it normal.
        notices = [n for n in Journal(self.archive.store).notices(sensor) if current and n.opened_ns >= serviced_ns]
        data = self._gather(sensor, span, [(i, marks.get(i.id)) for i in incidents], notices, current)

        held_out = data.healthy[_HELD_OUT_EVERY // 2 :: _HELD_OUT_EVERY]
        training = [chunk for n, chunk in enumerate(data.healthy) if n % _HELD_OUT_EVERY != _HELD_OUT_EVERY // 2]
        try:
            if not held_out:
                standing = [notice for notice in notices if notice.state == "open"]
                advice = f"; notice {standing[0].id} stands, so record maintenance if it is meant" if standing else ""
                raise InputError(f"there is too little healthy time to hold some out{advice}")
            candidate = self._train(_materials(training, data.cleared), bundle)
        except InputError as error:
            return Decision(sensor, "skipped", None, str(error))
        reference = (assigned.reference or assigned.bundle) if current and assigned else None
        if objection := self._objection(candidate, current, reference, data, held_out):
            if not self.dry_run:
                self.registry.refuse(sensor, objection)
            return Decision(sensor, "refused", None, objection)
        if bundle and candidate.card.id == bundle.card.id:
            return Decision(sensor, "skipped", bundle.card.id, "nothing has changed")

        tested = f"{len(held_out)} held-out stretches and {len(data.incidents + data.confirmed)} stretches of incidents"
        reason = (
            f"no worse than {current.id} on {tested}"
            if current
            else "the commissioning baseline: no alarm on held-out time"
        )
        if not self.dry_run:
            own = assigned is not None and assigned.sensors == sensor  # a sensor's first own baseline is its reference
            self.registry.promote(candidate, sensor, reason, reference if own else None)
        return Decision(sensor, "promoted", candidate.card.id, reason)

    def _commissioned_ns(self, assigned: Event) -> int:
        origins = (
            e for e in reversed(self.registry.events()) if e.action == "promote" and e.bundle == assigned.reference
        )
        return next(origins, assigned).at_ns

    def _gather(
        self,
        sensor: str,
        span: Span,
        incidents: Sequence[tuple[Incident, str | None]],
        notices: Sequence[Notice],
        current: Model | None,
    ) -> _Data:
        data = _Data([], [], [], [])
        lists = {"false": data.cleared, "real": data.confirmed, None: data.incidents}
        for mark, chunks in lists.items():
            for incident in [incident for incident, given in incidents if given == mark][-_LATEST_INCIDENTS:]:
                end_ns = min(incident.span.end_ns, incident.opened_ns + _INCIDENT_S * 10**9)
                if frames := list(
                    self.archive.frames(sensor, Span(incident.start_ns, end_ns).widened(0 if mark == "false" else 3))
                ):
                    chunks.append(Chunk(frames))
        spans = [incident.span.widened(_AROUND_INCIDENT_S) for incident, _ in incidents]
        spans += [notice.span for notice in notices]
        for chunk in sample(self.archive, sensor, span):
            if not any(map(chunk.span.overlaps, spans)):
                # The scorer may not have been running, or may have had another bundle.
                (data.incidents if current and gates.alarms(current, chunk) else data.healthy).append(chunk)
        return data

    def _train(self, materials: Sequence[Material], bundle: Bundle | None) -> Bundle:
        if bundle and self.new_network:
            card = bundle.card
            settings = {"detector": card.detector, "sensitivity": card.sensitivity, "zones_mm_s": card.zones_mm_s}
            return train(materials, schedule=self.schedule, **settings)  # type: ignore[arg-type]
        return train(materials, parent=bundle or self.donor, schedule=self.schedule)

    def _objection(
        self, bundle: Bundle, current: Model | None, reference: str | None, data: _Data, held_out: Sequence[Chunk]
    ) -> str | None:
        candidate = Model(bundle)
        return (
            (reference and gates.learnt_wear(Model(self.registry.load(reference)), candidate, data.healthy))
            or next((warning for warning in bundle.card.trained_on.warnings if warning.startswith(DRIFTING)), None)
            or gates.misses(current or candidate, candidate, data.incidents, data.confirmed)
            or gates.cries_wolf(current, candidate, held_out)
        )


def _materials(healthy: Sequence[Chunk], cleared: Sequence[Chunk]) -> list[Material]:
    """Each day is a group. So are the cleared incidents, which would otherwise be dropped as a bad minute."""
    days: dict[str, list[Chunk]] = {}
    for chunk in healthy:
        days.setdefault(format_moment(chunk.span.start_ns)[:10], []).append(chunk)
    named = ({"cleared incidents": list(cleared)} if cleared else {}) | days
    frames = {name: [frame for chunk in chunks for frame in chunk.frames] for name, chunks in named.items()}
    return [Material(name, frames[name].copy, name if cleared or len(days) > 2 else None) for name in named]

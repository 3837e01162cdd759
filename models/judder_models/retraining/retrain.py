"""Retrains one sensor: learns a candidate bundle from its archive, tests it, and promotes it if it is no worse."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import msgspec

from judder.archive import Archive, Journal
from judder.errors import InputError, TooLittleDataError
from judder.moments import ALL_TIME, Span
from judder.units import DAY_NS
from judder_models.bundle import Bundle
from judder_models.networks.optimisation import Schedule
from judder_models.registry import Assignments, Registry, RegistryEvent
from judder_models.retraining import gates
from judder_models.retraining.data import History, RetrainingData, gather_data
from judder_models.scoring.scorer import Model
from judder_models.training.options import TrainingOptions
from judder_models.training.trainer import Training, run_training


class Decision(msgspec.Struct):
    """What became of one sensor's retraining. `bundle` is the id that was promoted, or found unchanged."""

    sensor: str
    outcome: Literal["promoted", "refused", "skipped", "failed"]
    bundle: str | None
    reason: str


class _Serving(NamedTuple):
    """The bundle that serves a sensor, if it was commissioned after the last maintenance."""

    model: Model
    reference_id: str  # of the commissioning bundle
    is_own: bool  # it was promoted for this sensor alone, and not for a pattern of ids


@dataclass
class Retrainer:
    """Retrains sensors from one archive into one registry. docs/archive.md describes the rules."""

    archive: Archive
    registry: Registry
    days: float = 7  # of healthy time to learn from, up to the end of the sensor's archive
    donor: Bundle | None = None  # lends its network to sensors that have no bundle yet
    new_network: bool = False  # train the network too, and not only the baseline
    schedule: Schedule | None = None
    dry_run: bool = False  # decide, but write nothing to the registry

    def retrain(self, sensor: str) -> Decision:
        """Promote a new bundle for the sensor, refuse it, or skip the sensor if none can be trained.

        Errors in reading or writing the archive and the registry are left to the caller.
        """
        assignment = Assignments(self.registry.events()).of(sensor)
        bundle = self.registry.load(assignment.bundle) if assignment and assignment.bundle else None
        journal = Journal(self.archive.store)
        feedback = journal.feedback(sensor)
        serviced_ns = max((item.at_ns for item in feedback if item.kind == "maintenance"), default=0)
        span = self._span_to_learn_from(sensor, serviced_ns)
        if span is None:
            return Decision(sensor, "skipped", None, "nothing is archived since its maintenance")

        serving = self._serving(sensor, assignment, bundle, serviced_ns)
        history = History(
            sensor=sensor,
            incidents=[incident for incident in journal.incidents(sensor) if incident.start_ns >= serviced_ns],
            marks={item.incident: item.kind for item in feedback},
            # A change that the bundle notices may be a fault that is no louder. Only maintenance makes it normal.
            notices=[notice for notice in journal.notices(sensor) if serving and notice.opened_ns >= serviced_ns],
        )
        data = gather_data(self.archive, history, span, current=serving.model if serving else None)
        try:
            training = self._train(data, history, bundle)
        except InputError as error:  # too little data, or data from which no bundle can be made
            return Decision(sensor, "skipped", None, str(error))

        if objection := self._objection(training, serving, data):
            return self._refuse(sensor, objection)
        if bundle and training.bundle.card.id == bundle.card.id:
            return Decision(sensor, "skipped", bundle.card.id, "nothing has changed")
        return self._promote(sensor, training.bundle, serving, data)

    def _span_to_learn_from(self, sensor: str, serviced_ns: int) -> Span | None:
        """Return the sensor's last archived days since its maintenance, or None if it has none."""
        parts = self.archive.parts(sensor, Span(serviced_ns, ALL_TIME.end_ns))
        if not parts:
            return None
        earliest_ns = parts[-1].span.end_ns - round(self.days * DAY_NS)
        return Span(max(serviced_ns, earliest_ns), ALL_TIME.end_ns)

    def _serving(
        self, sensor: str, assignment: RegistryEvent | None, bundle: Bundle | None, serviced_ns: int
    ) -> _Serving | None:
        """Return the bundle to compare a candidate with. One from before the maintenance knows another machine."""
        if not (assignment and assignment.bundle and bundle) or self._commissioned_ns(assignment) <= serviced_ns:
            return None
        reference_id = assignment.reference or assignment.bundle
        return _Serving(Model(bundle), reference_id, is_own=assignment.sensors == sensor)

    def _commissioned_ns(self, assignment: RegistryEvent) -> int:
        """Return when the assignment's reference was last promoted or, if it has none, when it was made itself."""
        for event in reversed(self.registry.events()):
            if event.action == "promote" and event.bundle == assignment.reference:
                return event.at_ns
        return assignment.at_ns

    def _train(self, data: RetrainingData, history: History, bundle: Bundle | None) -> Training:
        if not data.held_out:
            open_notices = [notice for notice in history.notices if notice.state == "open"]
            problem = "there is too little healthy time to hold some out"
            if open_notices:
                problem += f"; notice {open_notices[0].id} stands, so record maintenance if it is meant"
            raise TooLittleDataError(problem)
        return run_training(data.training_sources(), self._training_options(bundle))

    def _training_options(self, bundle: Bundle | None) -> TrainingOptions:
        options = TrainingOptions.inherited_from(bundle or self.donor)
        if bundle and self.new_network:
            options = replace(options, parent=None)
        elif bundle:
            options = replace(options, profile=bundle.card.profile)  # a sensor that has slowed must not narrow its band
        return replace(options, schedule=self.schedule or Schedule())

    def _objection(self, training: Training, serving: _Serving | None, data: RetrainingData) -> str | None:
        """Return the first reason not to promote the candidate, or None if there is none."""
        candidate = Model(training.bundle)
        current = serving.model if serving else None
        if serving:
            reference = Model(self.registry.load(serving.reference_id))
            if wear := gates.learnt_wear(candidate, reference=reference, healthy=data.healthy):
                return wear
        return (
            training.drift
            or gates.missed_incident(candidate, current=current, confirmed=data.confirmed, unconfirmed=data.unconfirmed)
            or gates.more_false_alarms(candidate, current=current, held_out=data.held_out)
        )

    def _refuse(self, sensor: str, objection: str) -> Decision:
        if not self.dry_run:
            self.registry.refuse(sensor, objection)
        return Decision(sensor, "refused", None, objection)

    def _promote(self, sensor: str, candidate: Bundle, serving: _Serving | None, data: RetrainingData) -> Decision:
        if serving:
            incident_chunks = len(data.confirmed) + len(data.unconfirmed)
            tested_on = f"{len(data.held_out)} held-out stretches and {incident_chunks} stretches of incidents"
            reason = f"no worse than {serving.model.id} on {tested_on}"
        else:
            reason = "the commissioning baseline: no alarm on held-out time"
        # A sensor's first bundle of its own has no reference, and so becomes the reference of those that follow.
        reference_id = serving.reference_id if serving and serving.is_own else None
        if not self.dry_run:
            self.registry.promote(candidate, sensor, reason, reference_id)
        return Decision(sensor, "promoted", candidate.card.id, reason)

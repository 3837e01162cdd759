"""The scoring of one window, in two steps, so that the network can run on a whole batch between them."""

from typing import TYPE_CHECKING

import numpy as np

from judder.arrays import Array
from judder.messages.features import Features
from judder.messages.results import Incident, Notice, Result
from judder_models.detectors.interface import Finding, Misfit
from judder_models.measures.activity import is_knocked
from judder_models.measures.health import check_sensor
from judder_models.measures.impacts import find_impact
from judder_models.measures.indicator_table import table_at
from judder_models.measures.measurements import Measurements
from judder_models.measures.sensor_baseline import SensorBaseline
from judder_models.measures.tally import weight_of
from judder_models.scoring.incidents import Weighing
from judder_models.scoring.readings import OpenReading
from judder_models.scoring.tracks import Message, ModelContext, Track
from judder_models.scoring.verdicts import apply_zones, result_of

if TYPE_CHECKING:
    from judder_models.scoring.scorer import Model


class PendingWindow:
    """A window whose sensor has been checked, and which waits for its verdict.

    A sensor's windows must be created in order, and finished in the same order. Both steps update its track.
    """

    def __init__(self, item: Features, present_track: Track, model: "Model | None") -> None:
        self.features = item
        self.model = model
        self.misfit: Misfit | None = None  # the caller sets it, if the network can take the window

        routing = present_track.route(item.window)
        self._present_track = present_track
        self._track = routing.track
        self._ended_track = routing.ended_track
        if self._track.context.model != item.window.model:
            self._track.context = ModelContext(item.window.model)
        self.context = self._track.context  # a later window of this batch may give the track another

        self._axes = model.profile.axes if model else item.window.axes
        self._is_cycle = model is not None and model.profile.cycle is not None
        self._sensor_baseline = model.sensor_baseline if model else SensorBaseline()
        self.health = check_sensor(item, self._axes, self._sensor_baseline, self.context.sensor)

    def finish(self) -> tuple[Result, list[Message]]:
        """Judge the window. Return its result, and the incidents, notices and readings that are to be sent with it."""
        finding = self._finding()
        result = self._result(finding)
        self._keep_samples()

        messages = self._ended_track.pause() if self._ended_track else []
        reading = self._track.reading
        if reading is None or not reading.accepts(result):
            messages += self._track.flush_reading()
            reading = self._start_reading(result)
        for episode in self._step_episodes(result, self._weighing(result, finding)):
            messages.append(self._track.as_history(episode) if result.late else episode)
        reading.add(self.features, result, self._reading_powers(result, finding, reading.rate_hz))
        return result, self._present_track.without_late_duplicates(messages)

    def _finding(self) -> Finding | None:
        """Ask the detector. Return None if there is no model."""
        if self.model is None:
            return None
        if not any(self.health.live):
            return Finding(score=None, novelty=None)
        return self.model.detector.assess(self.features, self.health, self.misfit, self.context.memory)

    def _result(self, finding: Finding | None) -> Result:
        """Decide the verdict, and add the impact and the zone. A blow that is part of a working cycle is no impact."""
        item = self.features
        result = result_of(item, finding, self.health)
        if not self._is_cycle:
            result.impact = find_impact(item, self._axes, self.health, self._sensor_baseline)
        zones_mm_s = self.model.zones_mm_s if self.model else None
        if zones_mm_s and (self._is_cycle or not is_knocked(item)):  # the velocity of a knock is not the machine's
            apply_zones(result, item, zones_mm_s, axes=self._axes, health=self.health)
        return result

    def _keep_samples(self) -> None:
        """Keep as many of the latest unbroken samples as the model's classifier takes, if it has one."""
        samples = self.features.samples
        if not self.model or not self.model.diagnoser or samples is None:
            return
        if self.context.samples is not None and self.features.window.follows:
            new_samples = samples[:, -self.model.profile.hop_samples :]
            samples = np.hstack([self.context.samples, new_samples])
        self.context.samples = samples[:, -self.model.diagnoser.card.window_samples :].copy()

    def _start_reading(self, result: Result) -> OpenReading:
        rate_hz = self.model.profile.rate_hz if self.model else self.features.window.rate_hz
        zones_mm_s = self.model.zones_mm_s if self.model else None
        self._track.reading = OpenReading.starting_at(result, rate_hz=rate_hz, zones_mm_s=zones_mm_s)
        return self._track.reading

    def _weighing(self, result: Result, finding: Finding | None) -> Weighing:
        window = self.features.window
        windows = 1.0 if self._is_cycle else weight_of(window)
        if finding is None or result.verdict != "fault":
            return Weighing(windows, is_doubtful=window.timing == "doubtful", follows=window.follows)
        severity = (result.score or 1.0) if finding.is_amplitude else 1.0
        return Weighing(windows, onset_ns=finding.onset_ns, severity=severity, is_steady=finding.is_steady)

    def _step_episodes(self, result: Result, weighing: Weighing) -> list[Incident | Notice]:
        """Return the incident and the notice that open, worsen or close with this window."""
        episodes: list[Incident | Notice] = []
        if incident := self._track.persistence.step(result, weighing):
            self._add_bands_and_diagnosis(incident)
            episodes.append(incident)
        if notice := self._track.changes.step(result, self.features.window):
            if self.model and notice.state == "open":
                notice.bands = self.model.bands(self.features)
            episodes.append(notice)
        return episodes

    def _add_bands_and_diagnosis(self, incident: Incident) -> None:
        if not self.model or incident.state != "open":
            return
        incident.bands = self.model.bands(self.features) or incident.bands
        if self.model.diagnoser and self.context.samples is not None:
            samples_ms2 = self.context.samples.astype(np.float32) * np.float32(self.model.profile.reference_ms2)
            incident.diagnosis = self.model.diagnoser.diagnose(samples_ms2, self.health.live)

    def _reading_powers(self, result: Result, finding: Finding | None, rate_hz: float) -> Array | None:
        """Return `(indicators, axes)` on the window's own axes, or None unless they show only the running machine."""
        is_sound = self.health.has_all_spectra and self.health.has_true_scale
        if not is_sound or result.impact or result.verdict == "idle":
            return None
        if finding and finding.powers is not None and self._axes == result.axes:
            return finding.powers
        window = Measurements(self.features, axes=result.axes, rate_hz=rate_hz, shaft_hz=result.shaft_hz)
        return table_at(rate_hz).powers(window)

"""The scoring stage. Files and streams both go through it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from weakref import WeakValueDictionary

import numpy as np

from judder.arrays import Array
from judder.dsp import row_frequencies
from judder.messages.features import Features
from judder.messages.frames import Frame
from judder.messages.readings import Reading
from judder.messages.results import Bands, Incident, Notice, Result
from judder.windowing.features import features_of
from judder_models.bundle import NETWORK, Bundle
from judder_models.detectors.catalogue import method_named
from judder_models.detectors.interface import Finding, Misfit, bands_db
from judder_models.diagnosis.classifier import Diagnoser
from judder_models.measures import health
from judder_models.measures.activity import is_knocked
from judder_models.measures.impacts import find_impact
from judder_models.measures.indicators import table_at
from judder_models.measures.subject import Subject
from judder_models.measures.tally import weight_of
from judder_models.networks.base import Network
from judder_models.networks.building import load_network
from judder_models.scoring.incidents import Weighing
from judder_models.scoring.readings import OpenReading
from judder_models.scoring.tracks import Context, Message, Track
from judder_models.scoring.verdicts import apply_zones, result_of

_networks: WeakValueDictionary[str, Network] = WeakValueDictionary()


class Model:
    """A bundle made ready to run. Bundles with the same network share one copy of it."""

    def __init__(self, bundle: Bundle) -> None:
        card = bundle.card
        self.id = card.id
        self.profile = card.profile
        self.zones_mm_s = card.zones_mm_s
        digest = card.sha256[NETWORK]
        self.network = _networks[digest] = _networks.get(digest) or load_network(bundle)
        self.detector = method_named(card.detector).detector(self.profile, bundle.baseline)
        self.sensor = health.SensorBaseline.from_arrays(bundle.baseline)
        self.diagnoser = Diagnoser(card.classifier, self.profile.axes, bundle.baseline) if card.classifier else None

    def bands(self, item: Features) -> Bands | None:
        """Return the window's scalogram rows beside the baseline's, if it has a scalogram."""
        if item.image is None or self.profile.cycle:
            return None
        usual_db = self.detector.usual_bands_db(item.window)
        return Bands(
            axes=self.profile.axes,
            hz=row_frequencies(rate_hz=self.profile.rate_hz).round(2).tolist(),
            levels_db=bands_db(item, self.profile).astype(float).round(1).tolist(),
            baseline_db=None if usual_db is None else usual_db.astype(float).round(1).tolist(),
        )


@dataclass
class Scored:
    """A result for each window, the incidents and notices that are to be sent, and the readings that ended."""

    features: list[Features] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)
    incidents: list[Incident] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)
    readings: list[Reading] = field(default_factory=list)

    def add(self, messages: Iterable[Message]) -> None:
        for message in messages:
            if isinstance(message, Incident):
                self.incidents.append(message)
            elif isinstance(message, Notice):
                self.notices.append(message)
            else:
                self.readings.append(message)

    def episodes(self) -> list[Incident | Notice]:
        return [*self.incidents, *self.notices]

    def by_sensor(self) -> dict[str, "Scored"]:
        parts: dict[str, Scored] = defaultdict(Scored)
        for item, result in zip(self.features, self.results, strict=True):
            parts[result.sensor].features.append(item)
            parts[result.sensor].results.append(result)
        messages: list[Message] = [*self.episodes(), *self.readings]
        for message in messages:
            parts[message.sensor].add([message])
        return parts


class _Case:
    """One window on its way to a verdict."""

    def __init__(self, item: Features, track: Track, model: Model | None) -> None:
        self.present = track
        track, self.ended_past = track.route(item.window)
        if track.context.model != item.window.model:
            track.context = Context(item.window.model)
        self.item = item
        self.track = track
        self.context = track.context  # a later window of this batch may give the track another
        self.model = model
        self.axes = model.profile.axes if model else item.window.axes
        self.usual = model.sensor if model else health.SensorBaseline()
        self.health = health.check(item, self.axes, self.usual, self.context.sensor)
        self.misfit: Misfit | None = None

    def finish(self, scored: Scored) -> None:
        """Judge the window, and add to `scored` all that follows from it."""
        finding = self._finding()
        result = result_of(self.item, finding, self.health)
        is_cycle = self.model is not None and self.model.profile.cycle is not None
        knocked = not is_cycle and is_knocked(self.item)
        if not is_cycle:
            result.impact = find_impact(self.item, self.axes, self.health, self.usual)
        if self.model and self.model.zones_mm_s:
            apply_zones(result, self.item, self.axes, self.health, self.model.zones_mm_s, knocked=knocked)
        scored.results.append(result)

        messages = self.ended_past.pause() if self.ended_past else []
        messages += self._start_reading(result)
        self._keep_samples()
        episodes = self._step_episodes(result, self._weighing(result, finding, is_cycle))
        messages += map(self.track.as_history, episodes) if result.late else episodes
        scored.add(self.present.news_in(messages))
        if reading := self.track.reading:
            reading.add(self.item, result, self._powers(result, finding, reading.rate_hz))

    def _step_episodes(self, result: Result, weighing: Weighing) -> list[Incident | Notice]:
        """Return the incident and the notice that open, worsen or close with this window."""
        episodes: list[Incident | Notice] = []
        if incident := self.track.persistence.step(result, weighing):
            self._illustrate(incident)
            episodes.append(incident)
        if notice := self.track.changes.step(result, self.item.window):
            if self.model and notice.state == "open":
                notice.bands = self.model.bands(self.item)
            episodes.append(notice)
        return episodes

    def _finding(self) -> Finding | None:
        if self.model is None:
            return None
        if not any(self.health.live):
            return Finding(None, None)
        return self.model.detector.assess(self.item, self.health, self.misfit, self.context.memory)

    def _weighing(self, result: Result, finding: Finding | None, is_cycle: bool) -> Weighing:
        window = self.item.window
        windows = 1.0 if is_cycle else weight_of(window)
        if finding is None or result.verdict != "fault":
            return Weighing(windows, is_doubtful=window.timing == "doubtful", follows=window.follows)
        severity = (result.score or 1.0) if finding.is_amplitude else 1.0
        return Weighing(windows, finding.onset_ns, severity, finding.is_steady)

    def _keep_samples(self) -> None:
        samples = self.item.samples
        if not self.model or not self.model.diagnoser or samples is None:
            return
        if self.context.samples is not None and self.item.window.follows:
            samples = np.hstack([self.context.samples, samples[:, -self.model.profile.hop_samples :]])
        self.context.samples = samples[:, -self.model.diagnoser.card.window_samples :].copy()

    def _illustrate(self, incident: Incident) -> None:
        if not self.model or incident.state != "open":
            return
        incident.bands = self.model.bands(self.item) or incident.bands
        if self.model.diagnoser and self.context.samples is not None:
            samples = self.context.samples.astype(np.float32) * np.float32(self.model.profile.reference_ms2)
            incident.diagnosis = self.model.diagnoser.diagnose(samples, self.health.live)

    def _start_reading(self, result: Result) -> list[Message]:
        """If this window does not belong to the open reading, start a new one, and return what that ends."""
        track = self.track
        if track.reading and track.reading.takes(result):
            return []
        ended = track.end_reading()
        rate_hz = self.model.profile.rate_hz if self.model else self.item.window.rate_hz
        track.reading = OpenReading.starting_with(result, rate_hz, self.model.zones_mm_s if self.model else None)
        return ended

    def _powers(self, result: Result, finding: Finding | None, rate_hz: float) -> Array | None:
        """Return the indicators on the window's own axes, if all of them are the machine's."""
        is_sound = all(self.health.live) and not self.health.rough and self.health.gravity_ratio == 1
        if not is_sound or result.impact or result.verdict == "idle":
            return None
        if finding and finding.powers is not None and self.axes == result.axes:
            return finding.powers
        return table_at(rate_hz).powers(Subject(self.item, result.axes, rate_hz, result.shaft_hz))


def score(features: Sequence[Features], tracks: Sequence[Track], models: Sequence[Model | None]) -> Scored:
    """Score windows in order, each with its sensor's track and its model."""
    cases = list(map(_Case, features, tracks, models))
    by_network: dict[Network, list[_Case]] = defaultdict(list)
    for case in cases:
        if case.model and all(case.health.live) and not case.health.rough:
            by_network[case.model.network].append(case)
    for network, seen in by_network.items():  # one pass serves all the baselines that share a network
        errors, residuals, latents = network.misfit([c.item for c in seen], [c.context.latents for c in seen])
        for case, misfit in zip(seen, map(Misfit, errors.tolist(), residuals, latents), strict=True):
            case.misfit = misfit
    scored = Scored(list(features))
    for case in cases:
        case.finish(scored)
    return scored


def score_frames(frames: Iterable[Frame], model: Model | Callable[[str], Model | None]) -> Iterator[Scored]:
    """Score frames from a fresh start, batch by batch. `model` may be a function of the sensor's id.

    The last batch has no windows, only the readings that the end of the frames ended.
    """
    model_of = cache(lambda sensor: model if isinstance(model, Model) else model(sensor))
    tracks: dict[str, Track] = defaultdict(Track)
    for features in features_of(frames, lambda sensor: getattr(model_of(sensor), "profile", None)):
        models = [model_of(item.window.sensor) for item in features]
        for item, chosen in zip(features, models, strict=True):
            item.window.model = chosen.id if chosen else None
        yield score(features, [tracks[item.window.sensor] for item in features], models)
    last = Scored()
    last.add(message for track in tracks.values() for message in track.pause())
    yield last

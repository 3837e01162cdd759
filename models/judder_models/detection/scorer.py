"""The scoring stage. Files and streams both go through it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple
from weakref import WeakValueDictionary

import msgspec
import numpy as np

from judder.arrays import Array, Floats
from judder.dsp import row_frequencies
from judder.messages.features import Features
from judder.messages.frames import Frame
from judder.messages.results import Bands, Incident, Result
from judder.windowing.features import features_of
from judder_models.bundle import NETWORK, Bundle
from judder_models.classification.diagnosis import Diagnoser
from judder_models.detection import health
from judder_models.detection.catalogue import method_named
from judder_models.detection.incidents import Persistence
from judder_models.detection.observations import Finding, Memory, Observations, bands_db
from judder_models.detection.verdicts import result_of
from judder_models.networks.base import Network
from judder_models.networks.building import load_network

_networks: WeakValueDictionary[str, Network] = WeakValueDictionary()


class Model:
    """A bundle made ready to run. Bundles with the same network share one copy of it."""

    def __init__(self, bundle: Bundle) -> None:
        self.id, self.profile = bundle.card.id, bundle.card.profile
        self.zones_mm_s = bundle.card.zones_mm_s
        digest = bundle.card.sha256[NETWORK]
        self.network = _networks[digest] = _networks.get(digest) or load_network(bundle)
        self.detector = method_named(bundle.card.detector).detector(self.profile, bundle.baseline)
        self.sensor = health.SensorBaseline(*bundle.baseline["sensor"].tolist())
        classifier = bundle.card.classifier
        self.diagnoser = Diagnoser(classifier, self.profile.axes, bundle.baseline) if classifier else None

    def bands(self, item: Features) -> Bands:
        hz, usual = row_frequencies(rate_hz=self.profile.rate_hz), self.detector.usual_bands_db(item.window)
        levels, baseline = (
            None if a is None else a.astype(float).round(1).tolist() for a in (bands_db(item, self.profile), usual)
        )
        return Bands(self.profile.axes, hz.round(2).tolist(), levels or [], baseline)


class Context(msgspec.Struct):
    """What one model remembers of one sensor."""

    model: str | None = None
    latents: list[Floats] = []
    memory: Memory = {}
    samples: Array | None = None  # the latest, for a classifier


class Track(msgspec.Struct):
    """The scoring state of one sensor. An open incident outlives a change of model; the context does not."""

    context: Context = msgspec.field(default_factory=Context)
    persistence: Persistence = msgspec.field(default_factory=Persistence)


class Scored(NamedTuple):
    """A result for each window, and the incidents that opened or closed."""

    features: Sequence[Features]
    results: list[Result]
    incidents: list[Incident]


class _Case:
    """One window on its way to a verdict."""

    def __init__(self, item: Features, track: Track, model: Model | None) -> None:
        if track.context.model != item.window.model:
            track.context = Context(item.window.model)
        self.item, self.context, self.persistence, self.model = item, track.context, track.persistence, model
        usual = (model.profile.axes, model.sensor) if model else (item.window.axes, health.SensorBaseline())
        self.health = health.check(item, *usual)
        self.finding = Finding(None, None) if model else None
        if model and model.diagnoser and item.window.whole:
            earlier, samples = self.context.samples, item.arrays["samples"]
            if earlier is not None and item.window.follows:
                samples = np.hstack([earlier, samples[:, -model.profile.hop_samples :]])
            self.context.samples = samples[:, -model.diagnoser.card.window_samples :].copy()
        self._samples = self.context.samples

    def illustrate(self, incident: Incident) -> None:
        if self.model and not self.model.profile.cycle:
            incident.bands = self.model.bands(self.item)
        if self.model and self.model.diagnoser and self._samples is not None:
            samples = self._samples.astype(np.float32) * np.float32(self.model.profile.reference_ms2)
            incident.diagnosis = self.model.diagnoser.diagnose(samples, self.health.live)


def score(features: Sequence[Features], tracks: Sequence[Track], models: Sequence[Model | None]) -> Scored:
    """Score windows in order, each with its sensor's track and its model."""
    cases = list(map(_Case, features, tracks, models))
    by_network: dict[Network, dict[Model, list[_Case]]] = defaultdict(lambda: defaultdict(list))
    for case in cases:
        if case.model and any(case.health.live):
            by_network[case.model.network][case.model].append(case)
    for network, by_model in by_network.items():
        _assess(network, by_model)

    scored = Scored(features, [], [])
    for case in cases:
        scored.results.append(
            result_of(case.item, case.finding, case.health, case.model.zones_mm_s if case.model else None)
        )
        if incident := case.persistence.step(scored.results[-1], case.finding and case.finding.onset_ns):
            if incident.state == "open":
                case.illustrate(incident)
            scored.incidents.append(incident)
    return scored


def _assess(network: Network, by_model: dict[Model, list[_Case]]) -> None:
    """One pass of the network serves all the baselines that share it."""
    every = [case for cases in by_model.values() for case in cases]
    error, residual, latent = network.misfit([case.item for case in every], [case.context.latents for case in every])
    live, start = np.array([case.health.live for case in every]), 0
    for model, cases in by_model.items():
        rows, start = slice(start, start + len(cases)), start + len(cases)
        observed = Observations(
            model.profile, [case.item for case in cases], live[rows], error[rows], residual[rows], latent[rows]
        )
        for case, finding in zip(
            cases, model.detector.assess(observed, [c.context.memory for c in cases]), strict=True
        ):
            case.finding = finding


def score_frames(frames: Iterable[Frame], model: Model | Callable[[str], Model | None]) -> Iterator[Scored]:
    """Score frames from a fresh start, batch by batch. `model` may be a function of the sensor's id."""
    model_of = cache(lambda sensor: model if isinstance(model, Model) else model(sensor))
    tracks: dict[str, Track] = defaultdict(Track)
    for features in features_of(frames, lambda sensor: getattr(model_of(sensor), "profile", None)):
        models = [model_of(item.window.sensor) for item in features]
        for item, chosen in zip(features, models, strict=True):
            item.window.model = chosen.id if chosen else None
        yield score(features, [tracks[item.window.sensor] for item in features], models)

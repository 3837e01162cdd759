"""The scoring stage. Files and streams both go through it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from weakref import WeakValueDictionary

import msgspec
import numpy as np

from judder.arrays import Floats
from judder.messages.features import Features
from judder.messages.frames import Frame
from judder.messages.results import Incident, Result
from judder.windowing.features import features_of
from judder_models.bundle import NETWORK, Bundle
from judder_models.detection import health
from judder_models.detection.catalogue import detector_named
from judder_models.detection.incidents import Persistence
from judder_models.detection.observations import Finding, Memory, Observations
from judder_models.detection.verdicts import result_of
from judder_models.networks.autoencoder import Autoencoder
from judder_models.networks.inference import Misfit, load_network, misfit

_networks: WeakValueDictionary[str, Autoencoder] = WeakValueDictionary()


class Model:
    """A bundle made ready to run. Bundles with the same network share one copy of it."""

    def __init__(self, bundle: Bundle) -> None:
        self.id, self.profile = bundle.card.id, bundle.card.profile
        self.zones_mm_s = bundle.card.zones_mm_s
        digest = bundle.card.sha256[NETWORK]
        self.network = _networks[digest] = _networks.get(digest) or load_network(bundle.weights)
        self.detector = detector_named(bundle.card.detector)(self.profile, bundle.baseline)
        self.sensor = health.SensorBaseline(*bundle.baseline["sensor"].tolist())


class Context(msgspec.Struct):
    """What one model remembers of one sensor."""

    model: str | None = None
    latents: list[Floats] = []
    memory: Memory = {}


class Track(msgspec.Struct):
    """The scoring state of one sensor. An open incident outlives a change of model; the context does not."""

    context: Context = msgspec.field(default_factory=Context)
    persistence: Persistence = msgspec.field(default_factory=Persistence)


def score(
    features: Sequence[Features], tracks: Sequence[Track], models: Callable[[str], Model | None]
) -> tuple[list[Result], list[Incident]]:
    """Return a result for each window, and the incidents that open or close. `tracks[i]` is window i's sensor's."""
    healths, contexts, zones = [], [], []
    findings: list[Finding | None] = []
    by_network: dict[Autoencoder, list[tuple[int, Model]]] = defaultdict(list)
    for i, (item, track) in enumerate(zip(features, tracks, strict=True)):
        model = models(item.window.model) if item.window.model else None
        if track.context.model != item.window.model:
            track.context = Context(item.window.model)
        contexts.append(track.context)
        zones.append(model.zones_mm_s if model else None)
        usual = (model.profile.axes, model.sensor) if model else (item.window.axes, health.SensorBaseline())
        healths.append(health.check(item, *usual))
        findings.append(Finding(None, None) if model else None)
        if model and any(healths[i].live):
            by_network[model.network].append((i, model))

    for network, members in by_network.items():
        fit = misfit(network, [features[i] for i, _ in members], [contexts[i].latents for i, _ in members])
        by_model: dict[Model, list[int]] = defaultdict(list)
        for row, (_, model) in enumerate(members):
            by_model[model].append(row)
        for model, rows in by_model.items():
            chosen = [members[row][0] for row in rows]
            live = np.array([healths[i].live for i in chosen])
            observed = Observations(
                model.profile, [features[i] for i in chosen], live, *Misfit(*(a[rows] for a in fit))
            )
            for i, finding in zip(
                chosen, model.detector.assess(observed, [contexts[i].memory for i in chosen]), strict=True
            ):
                findings[i] = finding

    results = list(map(result_of, features, findings, healths, zones))
    changes = [t.persistence.step(r, f and f.onset_ns) for t, r, f in zip(tracks, results, findings, strict=True)]
    return results, [incident for incident in changes if incident]


def score_frames(frames: Iterable[Frame], model: Model) -> Iterator[tuple[list[Result], list[Incident]]]:
    """Score one sensor from a fresh start, batch by batch."""
    track = Track()
    for features in features_of(frames, model.profile, model.id):
        yield score(features, [track] * len(features), lambda _: model)

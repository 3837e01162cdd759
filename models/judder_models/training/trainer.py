"""Training from end to end: profile, windows, network, baseline."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import safetensors.torch
from msgspec.structs import replace

from judder.arrays import Floats
from judder.cycles.shape import PAUSE_S, learn_shape
from judder.errors import InputError
from judder.messages.features import Features
from judder.messages.frames import Frame
from judder.windowing.features import BATCH_WINDOWS, select_axes
from judder.windowing.profile import Profile
from judder.windowing.profile_fitting import derive_profile
from judder_models.bundle import CLASSIFIER, Architecture, Bundle, Card, Provenance, Trial
from judder_models.detectors.catalogue import DEFAULT_DETECTOR, method_named
from judder_models.detectors.interface import Division, Observations, too_slow
from judder_models.measures import health
from judder_models.measures.activity import rms_limit_ms2, running
from judder_models.measures.zones import Zones
from judder_models.networks.base import Network
from judder_models.networks.building import load_network
from judder_models.networks.optimisation import Progress, Schedule
from judder_models.scoring.scorer import Model, score
from judder_models.scoring.tracks import Track
from judder_models.training.autoencoders import fit_autoencoder
from judder_models.training.corpus import Corpus, Material, collect

MIN_WINDOWS = 9
_AMPLE_WINDOWS = 60


def train(
    materials: Sequence[Material],
    *,
    detector: str | None = None,
    parent: Bundle | None = None,
    sensitivity: float | None = None,
    zones_mm_s: Zones | None = None,
    profile: Profile | None = None,
    pause_s: float = PAUSE_S,
    schedule: Schedule | None = None,
    progress: Progress | None = None,
) -> Bundle:
    """Return a bundle for these healthy recordings. With a `parent`, keep its network and learn only a baseline."""
    schedule = schedule or Schedule()
    schedule.torch_device()
    detector = detector or (parent.card.detector if parent else DEFAULT_DETECTOR)
    sensitivity = sensitivity or (parent.card.sensitivity if parent else 1.0)
    zones_mm_s = zones_mm_s or (parent.card.zones_mm_s if parent else None)
    method = method_named(detector)
    if parent and parent.card.architecture.name != method.network:
        raise InputError(
            f"the detector {detector} needs a {method.network} network, which bundle {parent.card.id} lacks"
        )
    profile = parent.card.profile if parent else profile or _profile(materials, pause_s if method.on_cycles else None)
    collected = collect(materials, profile, schedule.seed)
    corpus, sensor, warnings = usable(collected, profile)
    division = corpus.division()
    apart = corpus.apart_from(division.held_out)
    if apart.sum() < 2:
        raise InputError("the recordings are too short to hold some windows out; record for longer")
    training, held_out = corpus.where(apart), corpus.where(division.held_out)
    if parent:
        architecture, weights, network = parent.card.architecture, parent.weights, load_network(parent)
    else:
        wanted = Architecture(method.network, {"masking": schedule.masking} if method.on_cycles else {})
        architecture, network = fit_autoencoder(wanted, training.features, held_out.features, schedule, progress)
        weights = safetensors.torch.save(network.state_dict())
    card = Card(
        detector=detector,
        profile=profile,
        architecture=architecture,
        classifier=parent.card.classifier if parent else None,
        sensitivity=sensitivity,
        zones_mm_s=zones_mm_s,
        trained_on=Provenance(corpus.sources, schedule.seed, len(training.features), len(held_out.features)),
    )
    kept = {name: array for name, array in (parent.baseline if parent else {}).items() if name.startswith(CLASSIFIER)}

    def bundle_of(healthy: Observations, division: Division, trial: Trial | None = None) -> Bundle:
        baseline, covered, more = method.detector.calibrate(healthy, division, sensitivity)
        baseline["rms_limit_ms2"] = np.array([rms_limit_ms2(healthy.features)])  # only for `evaluate` to compare with
        facts = {
            "conditions": covered,
            "warnings": warnings + more,
            "parent": parent and parent.card.id,
            "trial": trial,
        }
        described = replace(card, trained_on=replace(card.trained_on, **facts))
        return Bundle.seal(described, weights, baseline | sensor.as_arrays() | kept)

    observed = observe(network, corpus, profile)
    false_incidents = _count_incidents(bundle_of(observed.where(apart), training.division()), held_out.features)
    hours = len(held_out.features) * collected.seconds_a_window() / 3600
    return bundle_of(observed, division, Trial(false_incidents, round(hours, 6)))


def _profile(materials: Sequence[Material], cycle_pause_s: float | None) -> Profile:
    def frames() -> Iterator[Frame]:
        return (frame for material in materials for frame in material.frames())

    profile = derive_profile(frames())
    return (
        Profile.for_cycles(profile.rate_hz, profile.axes, learn_shape(frames(), cycle_pause_s))
        if cycle_pause_s
        else profile
    )


def _count_incidents(bundle: Bundle, held_out: Sequence[Features]) -> int:
    """Count the incidents that a baseline made without the held-out windows opens on them."""
    model = Model(bundle)
    track = Track()
    opened = set()
    for item in held_out:
        item.window.model = model.id
    for start in range(0, len(held_out), BATCH_WINDOWS):
        batch = held_out[start : start + BATCH_WINDOWS]
        opened |= {incident.id for incident in score(batch, [track] * len(batch), [model] * len(batch)).incidents}
    return len(opened)


def observe(network: Network, corpus: Corpus, profile: Profile) -> Observations:
    """Run the network over the windows just as the scorer would."""
    features, fits = corpus.features, []
    history: list[Floats] = []
    for start in range(0, len(features), BATCH_WINDOWS):
        batch = features[start : start + BATCH_WINDOWS]
        fits.append(network.misfit(batch, [history] * len(batch)))
    return Observations(profile, features, *map(np.concatenate, zip(*fits, strict=True)))


def usable(corpus: Corpus, profile: Profile) -> tuple[Corpus, health.SensorBaseline, list[str]]:
    """Keep the windows in which a sound sensor saw a running machine."""
    whole = [
        select_axes(item.levels, item.window.axes, profile.axes, dimension=0)
        for item in corpus.features
        if item.window.whole
    ]
    sensor = health.SensorBaseline.learn(np.array(whole)) if whole else health.SensorBaseline()
    memories = [health.SensorMemory() for _ in corpus.sources]
    problems = [
        health.check(item, profile.axes, sensor, memories[source]).problem or too_slow(item, profile)
        for item, source in zip(corpus.features, corpus.source, strict=True)
    ]
    corpus = corpus.where(np.array([problem is None for problem in problems], bool))
    warnings, unit = [], "cycles that end in standby" if profile.cycle else "windows of running"
    if spoilt := Counter(filter(None, problems)):
        warnings.append(f"{spoilt.total()} windows are left out, most of them as {spoilt.most_common(1)[0][0]}")
    if corpus.features and not profile.cycle:
        corpus = corpus.where(running(corpus.features))
    if (count := len(corpus.features)) < MIN_WINDOWS:
        shortfall = f"training needs at least {MIN_WINDOWS} {unit}, and the data gives {count}"
        raise InputError("; ".join([shortfall, *warnings]))
    if count < _AMPLE_WINDOWS:
        warnings.append(f"the baseline is short: {count} {unit}, where {_AMPLE_WINDOWS} or more are advised")
    return corpus, sensor, warnings

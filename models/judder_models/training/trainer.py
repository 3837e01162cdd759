"""Training from end to end: profile, windows, network, baseline."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import safetensors.torch

from judder.arrays import Floats
from judder.errors import InputError
from judder.windowing.features import BATCH_WINDOWS
from judder.windowing.profile import Profile, derive_profile
from judder_models.bundle import Bundle, Card, Provenance
from judder_models.detection import health
from judder_models.detection.catalogue import DEFAULT_DETECTOR, detector_named
from judder_models.detection.observations import Observations, levels_of
from judder_models.networks.autoencoder import Autoencoder
from judder_models.networks.inference import misfit
from judder_models.training.autoencoders import fit_autoencoder
from judder_models.training.corpus import Corpus, Material, collect
from judder_models.training.loop import Progress, Schedule

MIN_WINDOWS = 9


def train(
    materials: Sequence[Material],
    *,
    detector: str = DEFAULT_DETECTOR,
    schedule: Schedule | None = None,
    progress: Progress | None = None,
) -> Bundle:
    schedule, kind = schedule or Schedule(), detector_named(detector)
    schedule.torch_device()
    profile = derive_profile(frame for material in materials for frame in material.frames())
    corpus, sensor = _sound_windows(collect(materials, profile, schedule.seed), profile)
    folds = corpus.folds()
    held_out = folds == folds.max()
    training = corpus.where(corpus.apart_from(held_out)).features
    if not training:
        raise InputError("the recordings are too short to hold some windows out; record for longer")
    network = fit_autoencoder(training, corpus.where(held_out).features, schedule, progress)
    baseline = kind.calibrate(observe(network, corpus, profile), held_out) | sensor.as_arrays()
    provenance = Provenance(corpus.sources, schedule.seed, len(training), int(held_out.sum()))
    card = Card(detector=detector, profile=profile, trained_on=provenance)
    return Bundle.seal(card, safetensors.torch.save(network.state_dict()), baseline)


def observe(network: Autoencoder, corpus: Corpus, profile: Profile) -> Observations:
    """Run the network over the windows just as the scorer would."""
    features, fits = corpus.features, []
    history: list[Floats] = []
    for start in range(0, len(features), BATCH_WINDOWS):
        batch = features[start : start + BATCH_WINDOWS]
        fits.append(misfit(network, batch, [history] * len(batch)))
    live = np.ones((len(features), len(profile.axes)), bool)
    return Observations(profile, features, live, *map(np.concatenate, zip(*fits, strict=True)))


def _sound_windows(corpus: Corpus, profile: Profile) -> tuple[Corpus, health.SensorBaseline]:
    problems: list[str | None] = []
    sensor = health.SensorBaseline()
    if corpus.features:
        sensor = health.SensorBaseline.learn(levels_of(corpus.features, profile.axes))
        problems = [health.check(item, profile.axes, sensor).problem for item in corpus.features]
    if (sound := problems.count(None)) < MIN_WINDOWS:
        cause = "".join(
            f" ({n} more had a sensor fault: {p})" for p, n in Counter(filter(None, problems)).most_common(1)
        )
        raise InputError(f"training needs at least {MIN_WINDOWS} windows, and the data gives {sound}{cause}")
    return corpus.where(np.array([problem is None for problem in problems])), sensor

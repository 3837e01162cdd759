"""Trains the contenders of an evaluation, all on the same healthy recordings."""

from collections.abc import Sequence

from judder.messages.features import Features
from judder.windowing.profile import Profile
from judder.windowing.profile_fitting import derive_profile
from judder_models.measures.activity import rms_limit_ms2
from judder_models.networks.building import load_network
from judder_models.networks.optimisation import Progress, Schedule
from judder_models.research.augmentation import cut_plateaus
from judder_models.research.evaluation import rivals
from judder_models.research.evaluation.contenders import (
    RMS_LIMIT,
    Contender,
    contenders_of,
    from_rms_limit,
    from_scores,
)
from judder_models.training.corpus import TrainingSource, collect
from judder_models.training.trainer import train, usable


def train_contenders(
    names: Sequence[str], sources: Sequence[TrainingSource], schedule: Schedule, progress: Progress | None = None
) -> dict[str, Contender]:
    """Return a trained contender for each name, in their order, and last the plain RMS limit.

    A name is one of judder's detectors or one of the rivals. Raises InputError for any other.
    """
    own_names = [name for name in names if name not in rivals.NAMES]
    bundles = {name: train(sources, detector=name, schedule=schedule, progress=progress) for name in own_names}
    contenders = contenders_of(bundles) if bundles else {}
    for name in dict.fromkeys(names):
        if name in rivals.SHALLOW:
            contenders[name] = _train_shallow(name, sources, schedule.seed)
        elif name == rivals.UAV_PAPER:
            contenders[name] = _train_as_the_uav_paper(sources, schedule, progress)
    if RMS_LIMIT not in contenders:
        contenders[RMS_LIMIT] = _train_rms_limit(sources, schedule.seed)
    return {name: contenders[name] for name in [*names, RMS_LIMIT]}


def _train_shallow(name: str, sources: Sequence[TrainingSource], seed: int) -> Contender:
    profile, windows = _training_windows(sources, seed)
    errors = rivals.shallow_errors(name, windows, seed)
    return from_scores(rivals.with_limit(errors, windows), profile)


def _train_as_the_uav_paper(
    sources: Sequence[TrainingSource], schedule: Schedule, progress: Progress | None
) -> Contender:
    """The paper's autoencoder under the paper's rule: it learns from only the mildest fifth of the plateaus."""
    segments = cut_plateaus((source.name, None, source.frames()) for source in sources)
    mildest = rivals.sources_of(rivals.mildest_fifth(segments))
    profile, windows = _training_windows(mildest, schedule.seed)
    bundle = train(mildest, detector=rivals.UAV_AUTOENCODER, profile=profile, schedule=schedule, progress=progress)
    errors = rivals.network_errors(load_network(bundle))
    return from_scores(rivals.with_limit(errors, windows), profile)


def _train_rms_limit(sources: Sequence[TrainingSource], seed: int) -> Contender:
    profile, windows = _training_windows(sources, seed)
    return from_rms_limit(rms_limit_ms2(windows), profile)


def _training_windows(sources: Sequence[TrainingSource], seed: int) -> tuple[Profile, list[Features]]:
    """Return the profile and the windows that `train` would learn from."""
    profile = derive_profile(frame for source in sources for frame in source.frames())
    corpus, *_ = usable(collect(sources, profile, seed), profile)
    return profile, corpus.features

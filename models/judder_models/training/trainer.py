"""Training from end to end: the profile, the windows, the network, and the baseline."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np
import safetensors.torch

from judder.cycles.shape import PAUSE_S, learn_shape
from judder.errors import TooLittleDataError
from judder.messages.frames import Frame
from judder.units import HOUR_S
from judder.windowing.features import select_axes
from judder.windowing.profile import Profile
from judder.windowing.profile_fitting import adapt_profile, derive_profile
from judder_models.bundle import Architecture, Bundle, Card, HeldOutTrial, Provenance
from judder_models.detectors.interface import Division, Observations, rate_shortfall
from judder_models.measures.activity import mark_running, rms_limit_ms2
from judder_models.measures.health import SensorMemory, check_sensor
from judder_models.measures.sensor_baseline import SensorBaseline
from judder_models.measures.zones import Zones
from judder_models.networks.base import Network
from judder_models.networks.building import load_network
from judder_models.networks.optimisation import Progress, Schedule
from judder_models.training.autoencoders import fit_autoencoder
from judder_models.training.corpus import Corpus, TrainingSource, collect
from judder_models.training.observing import count_incidents, observe
from judder_models.training.options import TrainingOptions

_LEAST_WINDOWS = 9  # three for each of the three folds
_LEAST_TRAINING_WINDOWS = 2  # that share no sample with a held-out one; a single window has no spread
_ADVISED_WINDOWS = 60  # about 40 s; limits from fewer rest on a few seconds in each fold


class Training(NamedTuple):
    """A new bundle, and what a caller may have to act on."""

    bundle: Bundle
    drift: str | None  # describes how the machine got worse within the data, if it did; the card has it as a warning


class UsableWindows(NamedTuple):
    """The windows that a baseline may be learnt from."""

    corpus: Corpus
    sensor_baseline: SensorBaseline
    warnings: list[str]


class _ReadyNetwork(NamedTuple):
    architecture: Architecture
    network: Network
    weights: bytes


def train(
    sources: Sequence[TrainingSource],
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
    """Return a bundle for these healthy recordings. With a `parent`, keep its network and learn only a baseline.

    `TrainingOptions` describes the options; those that are None come from the parent. Raises `TooLittleDataError` if
    the recordings show too little running, and another `InputError` if they or the options do not go together.
    """
    inherited = TrainingOptions.inherited_from(parent)
    options = TrainingOptions(
        detector=detector or inherited.detector,
        parent=parent,
        sensitivity=sensitivity or inherited.sensitivity,
        zones_mm_s=zones_mm_s or inherited.zones_mm_s,
        profile=profile,
        pause_s=pause_s,
        schedule=schedule or Schedule(),
        progress=progress,
    )
    return run_training(sources, options).bundle


def run_training(sources: Sequence[TrainingSource], options: TrainingOptions) -> Training:
    """Do what `train` does, and also say whether the data was drifting."""
    options.check()
    profile = _profile_for(sources, options)
    collected = collect(sources, profile, options.schedule.seed)
    windows = usable(collected, profile)

    division = windows.corpus.division()
    is_training = windows.corpus.apart_from(division.held_out)
    if is_training.sum() < _LEAST_TRAINING_WINDOWS:
        raise TooLittleDataError("the recordings are too short to hold some windows out; record for longer")
    training = windows.corpus.where(is_training)
    held_out = windows.corpus.where(division.held_out)

    ready = _ready_network(options, training, held_out)
    observed = observe(ready.network, windows.corpus.features, profile)
    maker = _BundleMaker(options, windows, ready, len(training.features), len(held_out.features))

    # A first baseline, learnt without the held-out windows, shows how often the final one will raise a false alarm.
    trial_bundle = maker.make(observed.where(is_training), training.division(), trial=None).bundle
    held_out_hours = len(held_out.features) * collected.seconds_per_window() / HOUR_S
    trial = HeldOutTrial(count_incidents(trial_bundle, held_out.features), round(held_out_hours, 6))
    return maker.make(observed, division, trial=trial)


def usable(corpus: Corpus, profile: Profile) -> UsableWindows:
    """Keep the windows in which a sound sensor saw a running machine. Raises `TooLittleDataError` for too few."""
    sensor_baseline = _learn_sensor_baseline(corpus, profile)
    problems = _sensor_problems(corpus, profile, sensor_baseline)
    corpus = corpus.where(np.array([problem is None for problem in problems], bool))
    if corpus.features and not profile.cycle:
        corpus = corpus.where(mark_running(corpus.features))

    warnings = []
    if problem_counts := Counter(filter(None, problems)):
        commonest = max(problem_counts, key=lambda problem: problem_counts[problem])
        warnings.append(f"{problem_counts.total()} windows are left out, most of them as {commonest}")
    count = len(corpus.features)
    counted = "cycles that end in standby" if profile.cycle else "windows of running"
    if count < _LEAST_WINDOWS:
        shortfall = f"training needs at least {_LEAST_WINDOWS} {counted}, and the data gives {count}"
        raise TooLittleDataError("; ".join([shortfall, *warnings]))
    if count < _ADVISED_WINDOWS:
        warnings.append(f"the baseline is short: {count} {counted}, where {_ADVISED_WINDOWS} or more are advised")
    return UsableWindows(corpus, sensor_baseline, warnings)


def _learn_sensor_baseline(corpus: Corpus, profile: Profile) -> SensorBaseline:
    whole = [item for item in corpus.features if item.window.whole]
    if not whole:
        return SensorBaseline()
    levels = [select_axes(item.levels, item.window.axes, profile.axes, dimension=0) for item in whole]
    return SensorBaseline.learn(np.array(levels))


def _sensor_problems(corpus: Corpus, profile: Profile, usual: SensorBaseline) -> list[str | None]:
    """Return what is wrong with the sensor in each window, or None."""
    memories = [SensorMemory() for _ in corpus.sources]
    problems = []
    for item, source_number in zip(corpus.features, corpus.source_numbers, strict=True):
        health = check_sensor(item, profile.axes, usual, memories[source_number])
        problems.append(health.problem or rate_shortfall(item, profile))
    return problems


def _profile_for(sources: Sequence[TrainingSource], options: TrainingOptions) -> Profile:
    """Take the given profile, or else the parent's, or else derive one from the data."""
    if options.profile:
        return options.profile
    if options.parent:
        first_frames = (frame for source in sources for frame in islice(source.frames(), 1))
        return adapt_profile(options.parent.card.profile, first_frames)

    def all_frames() -> Iterator[Frame]:
        for source in sources:
            yield from source.frames()

    profile = derive_profile(all_frames())
    if options.method.judges_cycles and options.pause_s:
        return Profile.for_cycles(profile.rate_hz, profile.axes, learn_shape(all_frames(), options.pause_s))
    return profile


def _ready_network(options: TrainingOptions, training: Corpus, held_out: Corpus) -> _ReadyNetwork:
    """Load the parent's network, or else train one."""
    if parent := options.parent:
        return _ReadyNetwork(parent.card.architecture, load_network(parent), parent.weights)
    network_options = {"masking": options.schedule.masking} if options.method.judges_cycles else {}
    fitted = fit_autoencoder(
        Architecture(options.method.network, network_options),
        training=training.features,
        held_out=held_out.features,
        schedule=options.schedule,
        progress=options.progress,
    )
    return _ReadyNetwork(fitted.architecture, fitted.network, safetensors.torch.save(fitted.network.state_dict()))


@dataclass(frozen=True)
class _BundleMaker:
    """Holds all of a bundle but the detector's baseline, which is learnt twice."""

    options: TrainingOptions
    windows: UsableWindows
    network: _ReadyNetwork
    training_windows: int
    held_out_windows: int

    def make(self, healthy: Observations, division: Division, *, trial: HeldOutTrial | None) -> Training:
        """Learn the detector's baseline from these windows, and seal it in a bundle."""
        options = self.options
        parent = options.parent
        calibration = options.method.detector.calibrate(healthy, division, sensitivity=options.sensitivity)
        warnings = self.windows.warnings + calibration.warnings
        # A classifier knows its faults by their place in the spectrum, which another rate moves.
        teacher = parent if parent and parent.card.profile == healthy.profile else None
        if parent and parent.card.classifier and not teacher:
            warnings.append(f"the classifier is left out, since it was taught at {parent.card.profile.rate_hz:g} Hz")
        provenance = Provenance(
            sources=self.windows.corpus.sources,
            seed=options.schedule.seed,
            training_windows=self.training_windows,
            held_out_windows=self.held_out_windows,
            conditions=calibration.covered,
            warnings=warnings,
            parent=parent.card.id if parent else None,
            trial=trial,
        )
        card = Card(
            detector=options.detector,
            profile=healthy.profile,
            architecture=self.network.architecture,
            classifier=teacher.card.classifier if teacher else None,
            sensitivity=options.sensitivity,
            zones_mm_s=options.zones_mm_s,
            trained_on=provenance,
        )
        arrays = {
            **calibration.baseline.as_arrays(healthy.profile),
            **self.windows.sensor_baseline.as_arrays(),
            **(teacher.classifier_arrays() if teacher else {}),
            "rms_limit_ms2": np.array([rms_limit_ms2(healthy.features)]),  # only for `judder evaluate` to compare with
        }
        return Training(Bundle.seal(card, self.network.weights, arrays), calibration.drift)

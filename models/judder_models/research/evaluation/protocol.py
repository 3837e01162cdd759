"""Which recordings train and which test, and the training of the contenders."""

from collections.abc import Sequence

from judder.errors import InputError
from judder.recordings import Entry
from judder.windowing.profile_fitting import derive_profile
from judder_models.bundle import Bundle
from judder_models.measures.activity import rms_limit_ms2
from judder_models.networks.building import load_network
from judder_models.networks.optimisation import Progress, Schedule
from judder_models.research.augmentation import plateaus
from judder_models.research.evaluation import rivals
from judder_models.research.evaluation.contenders import Contender, from_bundle, from_scores, rms_limit
from judder_models.training.corpus import Material, collect
from judder_models.training.trainer import train, usable

_PLAIN = "rms-limit"


def split(entries: Sequence[Entry]) -> tuple[list[Entry], list[Entry]]:
    """Test on all that is faulty and on every third healthy group, or recording where there are no groups."""
    units = list(dict.fromkeys(entry.group or entry.path for entry in entries if entry.is_healthy))
    if len(units) < 2:
        raise InputError("one healthy group cannot both train and test; give --train or --model")
    tested = units[::-3]
    training = [entry for entry in entries if entry.is_healthy and (entry.group or entry.path) not in tested]
    return training, [entry for entry in entries if entry not in training]


def check_apart(training: Sequence[Entry], tested: Sequence[Entry]) -> None:
    spans = [(entry.path.resolve(), entry) for entry in training]
    for test in tested:
        path = test.path.resolve()
        if any(path == other and test.from_s < entry.to_s and entry.from_s < test.to_s for other, entry in spans):
            raise InputError(f"{test.path} would be both trained and tested on")


def train_contenders(
    names: Sequence[str], materials: Sequence[Material], schedule: Schedule, progress: Progress | None = None
) -> dict[str, Contender]:
    own = [name for name in names if name not in (*rivals.SHALLOW, rivals.PAPER_RULE)]
    bundles = {name: train(materials, detector=name, schedule=schedule, progress=progress) for name in own}
    contenders = contenders_of(bundles) if bundles else {}
    for name in set(names) - set(own):
        used = materials
        if name == rivals.PAPER_RULE:
            mildest = rivals.least_severe(plateaus((m.name, None, m.frames()) for m in materials))
            used = [Material(segment.source, [segment.frame()].copy) for segment in mildest]
        profile = derive_profile(frame for material in used for frame in material.frames())
        training = usable(collect(used, profile, schedule.seed), profile)[0].features
        if name == rivals.PAPER_RULE:
            bundle = train(used, detector="cnn-bigru-ssm-ae", profile=profile, schedule=schedule, progress=progress)
            errors = rivals.network_errors(load_network(bundle))
        else:
            errors = rivals.shallow_errors(name, training, schedule.seed)
        contenders[name] = from_scores(rivals.with_limit(errors, training), profile)
    if not bundles:
        profile = derive_profile(frame for material in materials for frame in material.frames())
        limit = rms_limit_ms2(usable(collect(materials, profile, schedule.seed), profile)[0].features)
        contenders[_PLAIN] = from_scores(rms_limit(limit), profile)
    return {name: contenders[name] for name in (*names, _PLAIN)}


def contenders_of(bundles: dict[str, Bundle]) -> dict[str, Contender]:
    """The plain RMS limit always stands beside them, set on the first one's training data."""
    first = next(iter(bundles.values()))
    plain = from_scores(rms_limit(float(first.baseline["rms_limit_ms2"][0])), first.card.profile)
    return {name: from_bundle(bundle) for name, bundle in bundles.items()} | {_PLAIN: plain}

"""Which recordings train and which test, and the training of the contenders."""

from collections.abc import Sequence

from judder.errors import InputError
from judder.recordings import Entry
from judder_models.bundle import Bundle
from judder_models.evaluation.contenders import Contender, from_bundle, from_scores, rms_limit
from judder_models.training.corpus import Material
from judder_models.training.loop import Progress, Schedule
from judder_models.training.trainer import train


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
    bundles = {name: train(materials, detector=name, schedule=schedule, progress=progress) for name in names}
    return contenders_of(bundles)


def contenders_of(bundles: dict[str, Bundle]) -> dict[str, Contender]:
    """The plain RMS limit always stands beside them, set on the first one's training data."""
    first = next(iter(bundles.values()))
    plain = from_scores(rms_limit(float(first.baseline["rms_limit_ms2"][0])), first.card.profile)
    return {name: from_bundle(bundle) for name, bundle in bundles.items()} | {"rms-limit": plain}

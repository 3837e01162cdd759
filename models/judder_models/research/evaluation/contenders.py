"""Anything that can be evaluated: a bundle, or a simple detector that exists only for comparison."""

from collections.abc import Callable, Iterable, Sequence

from judder.arrays import Array
from judder.messages.features import Features
from judder.messages.frames import Frame
from judder.messages.results import Result
from judder.windowing.features import features_of
from judder.windowing.profile import Profile
from judder_models.bundle import Bundle
from judder_models.detectors.interface import Finding
from judder_models.measures.activity import overall_rms
from judder_models.measures.health import Health
from judder_models.measures.tally import weight_of
from judder_models.scoring.incidents import Persistence, Weighing
from judder_models.scoring.scorer import Model, score_frames
from judder_models.scoring.verdicts import result_of

RMS_LIMIT = "rms-limit"  # the name of the plain contender that stands beside all others

# Scores one recording from a fresh start, and returns a result for each window.
Contender = Callable[[Iterable[Frame]], list[Result]]
# Returns a score for each window, with the limit at 1.
ScoreWindows = Callable[[Sequence[Features]], Array]


def from_bundle(bundle: Bundle) -> Contender:
    """Return a contender that scores as `judder score` does."""
    model = Model(bundle)

    def run(frames: Iterable[Frame]) -> list[Result]:
        return [result for scored in score_frames(frames, model) for result in scored.results]

    return run


def from_scores(score_windows: ScoreWindows, profile: Profile) -> Contender:
    """Return a contender with the windows and the persistence of judder's own detectors, but no check of the sensor."""

    def run(frames: Iterable[Frame]) -> list[Result]:
        persistence = Persistence()
        results = []
        for batch in features_of(frames, profile):
            whole = [item for item in batch if item.window.whole]
            if not whole:
                continue
            for item, score in zip(whole, score_windows(whole).tolist(), strict=True):
                result = result_of(item, Finding(score, score), Health(None, []))  # the score is the novelty too
                persistence.step(result, Weighing(weight_of(item.window)))  # sets the result's alarm
                results.append(result)
        return results

    return run


def from_rms_limit(limit_ms2: float, profile: Profile) -> Contender:
    """Return a contender whose score is a window's overall RMS as a share of the limit."""
    return from_scores(lambda features: overall_rms(features) / limit_ms2, profile)


def contenders_of(bundles: dict[str, Bundle]) -> dict[str, Contender]:
    """Return a contender for each named bundle, and last the RMS limit that was set on the first one's data."""
    contenders = {name: from_bundle(bundle) for name, bundle in bundles.items()}
    first = next(iter(bundles.values()))
    limit_ms2 = float(first.baseline["rms_limit_ms2"][0])
    contenders[RMS_LIMIT] = from_rms_limit(limit_ms2, first.card.profile)
    return contenders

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

Contender = Callable[[Iterable[Frame]], list[Result]]
Scores = Callable[[Sequence[Features]], Array]  # one for each window, with the limit at 1


def from_bundle(bundle: Bundle) -> Contender:
    model = Model(bundle)
    return lambda frames: [result for scored in score_frames(frames, model) for result in scored.results]


def from_scores(scores: Scores, profile: Profile) -> Contender:
    """A simple detector gets the same windows and the same persistence as judder's own."""

    def run(frames: Iterable[Frame]) -> list[Result]:
        persistence, results = Persistence(), []
        for batch in features_of(frames, profile):
            if whole := [item for item in batch if item.window.whole]:
                for item, score in zip(whole, scores(whole).tolist(), strict=True):
                    results.append(result_of(item, Finding(score, score), Health(None, [])))
                    persistence.step(results[-1], Weighing(weight_of(item.window)))
        return results

    return run


def rms_limit(limit_ms2: float) -> Scores:
    return lambda features: overall_rms(features) / limit_ms2

"""Tables 2 and 4 of the UAV paper. The unit is a throttle plateau, scored by the mean over its windows."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from judder.arrays import Array
from judder.errors import InputError
from judder.messages.features import Features
from judder.recordings import Entry
from judder.windowing.features import features_of
from judder.windowing.profile import Profile
from judder.windowing.profile_fitting import derive_profile
from judder_models.networks.building import load_network
from judder_models.networks.optimisation import Progress, Schedule
from judder_models.research.augmentation import Segment
from judder_models.research.evaluation import rivals
from judder_models.research.evaluation.figures import Outcome
from judder_models.scoring.scorer import Model, score
from judder_models.scoring.tracks import Track
from judder_models.training.corpus import Material
from judder_models.training.trainer import train

_AUTOENCODERS = ("lstm-ae", "cnn-ae", "cnn-bigru-ae", "cnn-bigru-ssm-ae")
# Precision, recall, F1 and AUROC as published, on the paper's own data.
_PUBLISHED = {
    "isolation-forest": "0.981 0.104 0.189 0.722",
    "one-class-svm": "0.986 0.131 0.231 0.758",
    "lstm-ae": "0.992 0.301 0.463 0.903",
    "cnn-bigru-ssm-ae": "0.996 0.443 0.613 0.928",
}
Tables = dict[str, list[dict[str, Any]]]


def reproduce(segments: Sequence[Segment], schedule: Schedule, progress: Progress | None = None) -> Tables:
    profile = derive_profile(segment.frame() for segment in segments)
    windows = [[item for batch in features_of([segment.frame()], profile) for item in batch] for segment in segments]
    scores = partial(_scores, segments, windows, profile, schedule=schedule, progress=progress)
    normal = {id(segment) for segment in rivals.least_severe(segments)}
    mild = np.array([id(segment) in normal for segment in segments])
    by_severity = dict(scores(mild))
    tables = {
        "Table 2: the mildest fifth is normal": [
            _figures(name, values / limit, ~mild) | {"paper": _PUBLISHED.get(name)}
            for name, (values, limit) in by_severity.items()
        ],
        "Table 4: ablation": [_ablation(name, *by_severity[name], mild) for name in _AUTOENCODERS[1:]],
    }
    if all(segment.label for segment in segments):
        healthy = np.array([Entry(Path(), label=segment.label).is_healthy for segment in segments])
        sources = list(dict.fromkeys(s.source for s, sound in zip(segments, healthy, strict=True) if sound))
        if len(sources) < 2 or healthy.all():
            raise InputError("true labels need two healthy recordings or more, and a faulty one")
        tested = ~healthy | np.isin([segment.source for segment in segments], sources[::-3])
        tables["The mildest fifth is normal, judged on true labels"] = [
            _figures(name, values / limit, ~healthy) for name, (values, limit) in by_severity.items()
        ]
        tables["Trained and judged on true labels"] = [
            _figures(name, (values / limit)[tested], ~healthy[tested]) for name, (values, limit) in scores(~tested)
        ]
    return tables


def _scores(
    segments: Sequence[Segment],
    windows: Sequence[list[Features]],
    profile: Profile,
    trained: Array,
    *,
    schedule: Schedule,
    progress: Progress | None,
) -> Iterator[tuple[str, tuple[Array, float]]]:
    """Yield each detector's score for every segment, and its limit."""
    materials = [Material(s.source, [s.frame()].copy) for s, used in zip(segments, trained, strict=True) if used]
    every, counts = [item for own in windows for item in own], np.array([len(own) for own in windows])
    fit = partial(train, materials, profile=profile, schedule=schedule, progress=progress)

    def by_segment(values: Any) -> Array:
        return np.asarray(np.add.reduceat(values, counts.cumsum() - counts) / counts)

    training = [item for own, used in zip(windows, trained, strict=True) if used for item in own]
    for name in *rivals.SHALLOW, *_AUTOENCODERS:
        if name in rivals.SHALLOW:
            values = by_segment(rivals.shallow_errors(name, training, schedule.seed)(every))
        else:
            bundle = fit(detector=name)
            values = by_segment(rivals.network_errors(load_network(bundle))(every))
        yield name, (values, float(np.percentile(values[trained], rivals.PERCENTILE)))

    model = Model(fit(detector="default", parent=bundle))
    results = [r for own in windows for r in score(own, [Track()] * len(own), [model] * len(own)).results]
    yield "default, fault", (by_segment([result.score or 0 for result in results]), 1.0)
    yield "default, fault or changed", (by_segment([max(r.score or 0, r.novelty or 0) for r in results]), 1.0)


def _figures(name: str, scores: Array, faulty: Array) -> dict[str, Any]:
    figures = Outcome(name, scores.tolist(), (scores > 1).tolist(), faulty.tolist()).figures()
    # With hindsight: the fewest misses at any limit that keeps the precision.
    hits = faulty[np.argsort(-scores, kind="stable")].cumsum()
    fewest = int(faulty.sum() - hits[hits >= 0.99 * np.arange(1, len(hits) + 1)].max(initial=0))
    row = {field: getattr(figures, field) for field in ("detector", "precision", "recall", "f1", "auroc")}
    return row | {"misses": int((faulty & (scores <= 1)).sum()), "misses_at_0.99": fewest}


def _ablation(name: str, values: Array, limit: float, trained: Array) -> dict[str, Any]:
    flags = {"flagged_all": values > limit, "flagged_test": values[~trained] > limit}
    means = flags | {"mean_all": values, "mean_train": values[trained], "mean_test": values[~trained]}
    return {"detector": name, "threshold": limit} | {column: float(part.mean()) for column, part in means.items()}

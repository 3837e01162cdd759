"""Tasks on the public recordings: a folder of folds, each with train.csv and test.csv."""

from collections import Counter
from typing import NamedTuple

import numpy as np
from sklearn.metrics import roc_auc_score

from judder.recordings import Recording, read_manifest
from judder_models.training.corpus import TrainingSource


class Fold(NamedTuple):
    sources: list
    spans: list  # of the test recordings, each with its label
    frames: dict  # by path

    @classmethod
    def read(cls, folder):
        sources = [TrainingSource.of(entry, Recording(entry.path)) for entry in read_manifest(folder / "train.csv")]
        spans = read_manifest(folder / "test.csv")
        return cls(sources, spans, {span.path: list(Recording(span.path)) for span in spans})


class Grades(NamedTuple):
    auroc: float
    recall: float  # faulty windows that are `fault`
    false: float  # healthy ones
    novelty_auroc: float
    noticed: float  # faulty windows that are `fault` or `changed`
    noticed_false: float
    false_alarms: float  # healthy spans with an alarm
    blind: float  # windows that were not judged


def grade(fold, results_of):
    """`results_of` takes a recording's frames."""
    results = {path: results_of(frames) for path, frames in fold.frames.items()}
    healthy = []
    faulty = []
    alarms = []
    for span in fold.spans:
        origin_ns = fold.frames[span.path][0].start_ns
        inside = [r for r in results[span.path] if span.from_s <= _middle_s(r, origin_ns) <= span.to_s]
        (healthy if span.is_healthy else faulty).extend(inside)
        if span.is_healthy:
            alarms.append(any(result.alarm for result in inside))

    def auroc(field):
        labels = [False] * len(healthy) + [True] * len(faulty)
        return roc_auc_score(labels, [getattr(result, field) or 0 for result in healthy + faulty])

    return Grades(
        auroc=auroc("score"),
        recall=_share(faulty, "fault"),
        false=_share(healthy, "fault"),
        novelty_auroc=auroc("novelty"),
        noticed=_share(faulty, "fault", "changed"),
        noticed_false=_share(healthy, "fault", "changed"),
        false_alarms=np.mean(alarms),
        blind=_share(healthy + faulty, "sensor_fault", "unfamiliar", "idle"),
    )


def mean_of(grades):
    return Grades(*np.mean(grades, axis=0).tolist())


def _middle_s(result, origin_ns):
    return ((result.start_ns + result.end_ns) / 2 - origin_ns) / 1e9


def _share(results, *verdicts):
    counts = Counter(result.verdict for result in results)
    return sum(counts[verdict] for verdict in verdicts) / len(results)

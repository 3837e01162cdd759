"""Tables 2 and 4 of "Signal Intelligence: Vibration-Driven Deep Learning for Anomaly Detection of Rotary-Wing UAVs".

The protocol:
1. Cut the flights into segments, one for each throttle plateau.
2. Call the mildest fifth of the segments normal, and all others anomalous.
3. Train each detector on the normal segments. A segment's score is the mean over its windows.
4. Flag the segments whose score is over the 99th percentile of those in training.

Two things are added to the paper's: judder's default detector, and, where the segments have labels, the same
comparison against those labels.
"""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import precision_recall_curve

from judder.arrays import Array
from judder.errors import InputError
from judder.messages.features import Features
from judder.messages.results import Result
from judder.windowing.features import features_of
from judder.windowing.profile_fitting import derive_profile
from judder_models.bundle import Bundle
from judder_models.networks.building import load_network
from judder_models.networks.optimisation import Progress, Schedule
from judder_models.research.augmentation import Segment
from judder_models.research.evaluation import rivals
from judder_models.research.evaluation.metrics import metrics_of
from judder_models.research.evaluation.protocol import chosen_for_test
from judder_models.research.papers.table import Table
from judder_models.scoring.scorer import Model, score
from judder_models.scoring.tracks import Track
from judder_models.training.trainer import train

_ABLATIONS = ("cnn-ae", "cnn-bigru-ae", rivals.UAV_AUTOENCODER)
_AUTOENCODERS = ("lstm-ae", *_ABLATIONS)
# Precision, recall, F1 and AUROC in Table 2, on the paper's own data.
_PUBLISHED = {
    rivals.ISOLATION_FOREST: "0.981 0.104 0.189 0.722",
    rivals.ONE_CLASS_SVM: "0.986 0.131 0.231 0.758",
    "lstm-ae": "0.992 0.301 0.463 0.903",
    rivals.UAV_AUTOENCODER: "0.996 0.443 0.613 0.928",
}
_HINDSIGHT_PRECISION = 0.99  # about that of every detector in the paper's Table 2


class DetectionRow(msgspec.Struct):
    """A row of Table 2. Its figures count segments, and None is one that the labels cannot give."""

    detector: str
    precision: float | None
    recall: float | None
    f1: float | None
    auroc: float | None
    misses: int
    fewest_misses: int = msgspec.field(name="misses_at_0.99")  # at the best limit that keeps that precision
    paper: str | msgspec.UnsetType | None = msgspec.UNSET  # the published figures; unset in a table of judder's own


class AblationRow(msgspec.Struct):
    """A row of Table 4. The test segments are those that were not trained on."""

    detector: str
    threshold: float  # a reconstruction error, as are the means
    flagged_all: float  # the share of the segments
    flagged_test: float
    mean_all: float
    mean_train: float
    mean_test: float


class _Scores(NamedTuple):
    """What one detector made of the segments, in its own unit."""

    values: Array  # (segments,)
    limit: float

    def select(self, mask: Array) -> "_Scores":
        return _Scores(self.values[mask], self.limit)


def reproduce(segments: Sequence[Segment], schedule: Schedule, progress: Progress | None = None) -> list[Table]:
    """Return Tables 2 and 4. If all segments have labels, two tables follow that are judged on those.

    Raises InputError if there are labels, but not two healthy recordings and a faulty one.
    """
    comparison = _Comparison(segments, schedule, progress)
    mildest = set(rivals.mildest_fifth(segments))
    is_mild = np.array([segment in mildest for segment in segments])
    trained_on_mild = comparison.train_and_score(is_mild)

    table_2 = _detection_rows(trained_on_mild, faulty=~is_mild)
    for row in table_2:
        row.paper = _PUBLISHED.get(row.detector)
    table_4 = [_ablation_row(name, trained_on_mild[name], is_mild) for name in _ABLATIONS]
    tables = [Table("Table 2: the mildest fifth is normal", table_2), Table("Table 4: ablation", table_4)]
    if not all(segment.label for segment in segments):
        return tables

    is_faulty = np.array([not segment.is_healthy for segment in segments])
    is_tested = _tested_on_true_labels(segments)
    trained_on_healthy = comparison.train_and_score(~is_tested)
    test_scores = {name: scores.select(is_tested) for name, scores in trained_on_healthy.items()}
    return [
        *tables,
        Table("The mildest fifth is normal, judged on true labels", _detection_rows(trained_on_mild, faulty=is_faulty)),
        Table("Trained and judged on true labels", _detection_rows(test_scores, faulty=is_faulty[is_tested])),
    ]


def _tested_on_true_labels(segments: Sequence[Segment]) -> Array:
    """Mark all faulty segments, and those of every third healthy recording."""
    healthy_sources = list(dict.fromkeys(segment.source for segment in segments if segment.is_healthy))
    if len(healthy_sources) < 2 or all(segment.is_healthy for segment in segments):
        raise InputError("true labels need two healthy recordings or more, and a faulty one")
    tested_sources = chosen_for_test(healthy_sources)
    return np.array([not segment.is_healthy or segment.source in tested_sources for segment in segments])


class _Comparison:
    """Trains all the detectors on some of the segments. The windows are computed once, for any number of rounds."""

    def __init__(self, segments: Sequence[Segment], schedule: Schedule, progress: Progress | None) -> None:
        self._segments = segments
        self._schedule = schedule
        self._progress = progress
        self._profile = derive_profile(segment.frame() for segment in segments)
        self._windows_by_segment = [self._windows_of(segment) for segment in segments]

    def train_and_score(self, is_trained: Array) -> dict[str, _Scores]:
        """Train on the marked segments, and return each detector's scores for all segments."""
        all_windows = [item for windows in self._windows_by_segment for item in windows]
        training_windows = [item for windows in compress(self._windows_by_segment, is_trained) for item in windows]
        bundles = {name: self._train(name, is_trained) for name in _AUTOENCODERS}

        detectors = {
            name: rivals.shallow_errors(name, training_windows, self._schedule.seed) for name in rivals.SHALLOW
        }
        detectors |= {name: rivals.network_errors(load_network(bundle)) for name, bundle in bundles.items()}
        scores = {}
        for name, errors_of in detectors.items():
            errors = self._mean_by_segment(errors_of(all_windows))
            scores[name] = _Scores(errors, limit=float(np.percentile(errors[is_trained], rivals.LIMIT_PERCENTILE)))

        default = self._train("default", is_trained, parent=bundles[rivals.UAV_AUTOENCODER])
        return scores | self._default_scores(default)

    def _default_scores(self, bundle: Bundle) -> dict[str, _Scores]:
        """The default detector keeps its own limit of 1. It is judged without its novelty, and with it."""
        model = Model(bundle)
        results: list[Result] = []
        for windows in self._windows_by_segment:
            track = Track()
            results += score(windows, [track] * len(windows), [model] * len(windows)).results
        fault = np.array([result.score or 0.0 for result in results])
        changed = np.array([result.novelty or 0.0 for result in results])
        return {
            "default, fault": _Scores(self._mean_by_segment(fault), limit=1.0),
            "default, fault or changed": _Scores(self._mean_by_segment(np.maximum(fault, changed)), limit=1.0),
        }

    def _windows_of(self, segment: Segment) -> list[Features]:
        return [item for batch in features_of([segment.frame()], self._profile) for item in batch]

    def _train(self, detector: str, is_trained: Array, parent: Bundle | None = None) -> Bundle:
        return train(
            rivals.sources_of(compress(self._segments, is_trained)),
            detector=detector,
            parent=parent,
            profile=self._profile,
            schedule=self._schedule,
            progress=self._progress,
        )

    def _mean_by_segment(self, by_window: ArrayLike) -> Array:
        counts = np.array([len(windows) for windows in self._windows_by_segment])
        starts = counts.cumsum() - counts
        return np.asarray(np.add.reduceat(by_window, starts) / counts)


def _detection_rows(scores_by_detector: dict[str, _Scores], *, faulty: Array) -> list[DetectionRow]:
    rows = []
    for name, (values, limit) in scores_by_detector.items():
        scores = values / limit
        flagged = scores > 1
        metrics = metrics_of(scores=scores, flagged=flagged, faulty=faulty)
        row = DetectionRow(
            detector=name,
            precision=metrics.precision,
            recall=metrics.recall,
            f1=metrics.f1,
            auroc=metrics.auroc,
            misses=int(np.count_nonzero(faulty & ~flagged)),
            fewest_misses=_fewest_misses(scores, faulty),
        )
        rows.append(row)
    return rows


def _fewest_misses(scores: Array, faulty: Array) -> int:
    """Return the misses at the lowest limit that is still precise enough. No limit can part segments of equal score."""
    precisions, recalls, _ = precision_recall_curve(faulty, scores)
    best_recall = recalls[precisions >= _HINDSIGHT_PRECISION].max()
    return round(float((1 - best_recall) * faulty.sum()))


def _ablation_row(name: str, scores: _Scores, is_trained: Array) -> AblationRow:
    errors, limit = scores
    flagged = errors > limit
    return AblationRow(
        detector=name,
        threshold=limit,
        flagged_all=float(flagged.mean()),
        flagged_test=float(flagged[~is_trained].mean()),
        mean_all=float(errors.mean()),
        mean_train=float(errors[is_trained].mean()),
        mean_test=float(errors[~is_trained].mean()),
    )

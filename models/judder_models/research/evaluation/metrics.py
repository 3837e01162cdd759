"""The usual measures of a detector, for cases that are each faulty or healthy."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import precision_recall_fscore_support, roc_auc_score


class Metrics(NamedTuple):
    """Each lies between 0 and 1, or is None where the cases cannot give it."""

    auroc: float | None  # needs both faulty and healthy cases
    precision: float | None  # needs a flagged case
    recall: float | None  # needs a faulty case
    f1: float | None  # needs a faulty case


def metrics_of(*, scores: ArrayLike, flagged: ArrayLike, faulty: ArrayLike) -> Metrics:
    """Measure a detector from its score and its decision on each case. All three arguments are `(cases,)`."""
    has_flagged = np.any(flagged)
    has_faulty = np.any(faulty)
    has_healthy = not np.all(faulty)
    precision, recall, f1, _ = precision_recall_fscore_support(faulty, flagged, average="binary", zero_division=0)
    return Metrics(
        auroc=float(roc_auc_score(faulty, scores)) if has_faulty and has_healthy else None,
        precision=float(precision) if has_flagged else None,
        recall=float(recall) if has_faulty else None,
        f1=float(f1) if has_faulty else None,
    )

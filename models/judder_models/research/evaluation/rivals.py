"""The UAV paper's detectors that exist only to be compared with. Each limit is the 99th percentile in training."""

from collections.abc import Callable, Sequence

import numpy as np
from sklearn.ensemble import IsolationForest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import OneClassSVM

from judder.arrays import Array, Floats
from judder.messages.features import Features
from judder.windowing.features import BATCH_WINDOWS
from judder_models.networks.base import Network
from judder_models.research.augmentation import Segment, by_severity

SHALLOW = ("isolation-forest", "one-class-svm")
PAPER_RULE = "uav-paper"
NORMAL_SHARE, PERCENTILE = 0.2, 99
Errors = Callable[[Sequence[Features]], Array]  # one for each window, in any unit


def least_severe(segments: Sequence[Segment]) -> list[Segment]:
    return by_severity(segments)[: max(1, round(NORMAL_SHARE * len(segments)))]


def shallow_errors(name: str, training: Sequence[Features], seed: int) -> Errors:
    """Both take the mean of each scalogram row."""

    def rows(features: Sequence[Features]) -> Array:
        return np.array([item.stored_image().mean(axis=-1).ravel() for item in features])

    fitted = rows(training[:: len(training) // 2000 + 1])
    if name == "isolation-forest":
        forest = IsolationForest(random_state=seed).fit(fitted)
        return lambda features: -forest.score_samples(rows(features))
    machine = make_pipeline(StandardScaler(), OneClassSVM(nu=0.05)).fit(fitted)
    return lambda features: 1 / (machine.score_samples(rows(features)) + 1e-9)


def network_errors(network: Network) -> Errors:
    history: list[Floats] = []

    def errors(features: Sequence[Features]) -> Array:
        batches = (features[start : start + BATCH_WINDOWS] for start in range(0, len(features), BATCH_WINDOWS))
        return np.concatenate([network.misfit(batch, [history] * len(batch)).error for batch in batches])

    return errors


def with_limit(errors: Errors, training: Sequence[Features]) -> Errors:
    limit = np.percentile(errors(training), PERCENTILE)
    return lambda features: np.asarray(errors(features) / limit)

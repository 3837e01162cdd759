"""The detectors that exist only to be compared with, and that cannot be saved as bundles.

They are those of Table 2 of "Signal Intelligence: Vibration-Driven Deep Learning for Anomaly Detection of Rotary-Wing
UAVs", with that paper's rules for what is normal and for where the limit lies.
"""

from collections.abc import Callable, Iterable, Sequence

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
from judder_models.research.evaluation.contenders import ScoreWindows
from judder_models.training.corpus import TrainingSource

ISOLATION_FOREST = "isolation-forest"
ONE_CLASS_SVM = "one-class-svm"
UAV_PAPER = "uav-paper"  # the paper's autoencoder, trained and limited by the paper's rules
SHALLOW = (ISOLATION_FOREST, ONE_CLASS_SVM)
NAMES = (*SHALLOW, UAV_PAPER)
UAV_AUTOENCODER = "cnn-bigru-ssm-ae"  # judder's detector with the paper's network

LIMIT_PERCENTILE = 99  # of the errors in training, as in the paper
_NORMAL_SHARE = 0.2  # the paper takes this share of the segments, the mildest, as normal
_MAX_FITTED_WINDOWS = 2000  # an SVM's training time grows at least with the square of their number
_SVM_OUTLIER_SHARE = 0.05  # of the training windows; more would fit a tighter boundary, with more support vectors
_SVM_SIMILARITY_FLOOR = 1e-9  # far from all support vectors the similarity is 0, which has no inverse

# Returns an error for each window, in any unit. The higher it is, the less the window is like those in training.
ErrorsOf = Callable[[Sequence[Features]], Array]


def mildest_fifth(segments: Sequence[Segment]) -> list[Segment]:
    """Return the segments that the paper takes as normal, whatever their labels. There is at least one."""
    count = max(1, round(_NORMAL_SHARE * len(segments)))
    return by_severity(segments)[:count]


def sources_of(segments: Iterable[Segment]) -> list[TrainingSource]:
    """Return each segment as a recording of its own to train on."""
    return [TrainingSource(segment.source, [segment.frame()].copy) for segment in segments]


def shallow_errors(name: str, training: Sequence[Features], seed: int) -> ErrorsOf:
    """Fit one of the `SHALLOW` detectors to the mean of each scalogram row of the training windows."""
    stride = len(training) // _MAX_FITTED_WINDOWS + 1
    training_means = _row_means(training[::stride])
    if name == ISOLATION_FOREST:
        forest = IsolationForest(random_state=seed).fit(training_means)
        return lambda features: -forest.score_samples(_row_means(features))
    svm = make_pipeline(StandardScaler(), OneClassSVM(nu=_SVM_OUTLIER_SHARE)).fit(training_means)
    return lambda features: 1 / (svm.score_samples(_row_means(features)) + _SVM_SIMILARITY_FLOOR)


def _row_means(features: Sequence[Features]) -> Array:
    """Return `(windows, axes * rows)`."""
    return np.array([item.stored_image().mean(axis=-1).ravel() for item in features])


def network_errors(network: Network) -> ErrorsOf:
    """Measure by the mean reconstruction error. The windows of all calls are taken as one sensor's, in their order."""
    history: list[Floats] = []

    def errors_of(features: Sequence[Features]) -> Array:
        errors = []
        for start in range(0, len(features), BATCH_WINDOWS):
            batch = features[start : start + BATCH_WINDOWS]
            errors.append(network.misfit(batch, [history] * len(batch)).error)
        return np.concatenate(errors)

    return errors_of


def with_limit(errors_of: ErrorsOf, training: Sequence[Features]) -> ScoreWindows:
    """Turn errors into scores, where 1 is the 99th percentile of the errors in training."""
    limit = np.percentile(errors_of(training), LIMIT_PERCENTILE)
    return lambda features: np.asarray(errors_of(features) / limit)

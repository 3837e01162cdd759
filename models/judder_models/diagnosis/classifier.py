"""A classifier inside a bundle. It names a fault only if the samples look like those that it learnt the name from.

A classifier must choose one of its labels for any input. So each label also gets a centre among the network's pooled
features, and a Mahalanobis distance from that centre beyond which the answer is `unknown`.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from msgspec.structs import replace
from scipy.special import softmax

from judder.arrays import Array, Floats
from judder.errors import InputError, TooLittleDataError
from judder.messages.results import Diagnosis
from judder_models.bundle import CLASSIFIER_PREFIX, Bundle, ClassifierCard, NamedArrays
from judder_models.diagnosis.examples import DOMAIN_COUNT, HEALTHY, PARALLEL, SELECTIVE, Examples, centred, views_of
from judder_models.diagnosis.fitting import classify_views, fit_classifier
from judder_models.measures.mahalanobis import fit_whitening
from judder_models.networks.classifier import Classifier
from judder_models.networks.optimisation import Progress, Schedule

UNKNOWN = "unknown"
_LEAST_CONFIDENCE = 0.6  # a clear majority of the probability; trades wrong names against more that are unknown
_DISTANCE_QUANTILE = 0.95  # of a label's held-out windows, so that a few odd ones do not set its limit
_HEADROOM_RATIO = 1.25  # a new recording lies further off than the rest of one that was learnt from

_NETWORK_PREFIX = f"{CLASSIFIER_PREFIX}network."
_CENTRES = f"{CLASSIFIER_PREFIX}centres"
_WHITENING = f"{CLASSIFIER_PREFIX}whitening"
_DISTANCE_LIMITS = f"{CLASSIFIER_PREFIX}reach"


@dataclass(frozen=True, kw_only=True)
class ClassifierBaseline:
    """All that a classifier has learnt. Its features are the logarithms of the network's pooled ones."""

    network: Classifier
    centres: Array  # (labels, views, features): the mean of each label's training windows
    whitening: Array  # (features, features): makes the length of a deviation its Mahalanobis distance
    distance_limits: Array  # (labels,): beyond which a window is unlike that label's

    @classmethod
    def from_arrays(cls, arrays: NamedArrays, card: ClassifierCard, axes: str) -> "ClassifierBaseline":
        """Read the classifier's part of a baseline file, for a profile with these axes."""
        channels = len(axes) if card.loading == PARALLEL else 1
        network = Classifier(channels, len(card.labels)).eval()
        network.load_state_dict({name: torch.tensor(arrays[_NETWORK_PREFIX + name]) for name in network.state_dict()})
        return cls(
            network=network,
            centres=arrays[_CENTRES],
            whitening=arrays[_WHITENING],
            distance_limits=arrays[_DISTANCE_LIMITS],
        )

    def as_arrays(self) -> NamedArrays:
        """Return the classifier's part of a baseline file."""
        arrays = {_NETWORK_PREFIX + name: tensor.numpy() for name, tensor in self.network.state_dict().items()}
        arrays[_CENTRES] = self.centres
        arrays[_WHITENING] = np.ascontiguousarray(self.whitening)
        arrays[_DISTANCE_LIMITS] = self.distance_limits
        return arrays


def attach(
    bundle: Bundle, examples: Examples, loading: str, schedule: Schedule, progress: Progress | None = None
) -> Bundle:
    """Return a new bundle: this one with a classifier, trained on the first three quarters of each recording.

    Raises `InputError` for a bundle that judges cycles, and `TooLittleDataError` if a label has no window to hold out.
    """
    if bundle.card.profile.cycle:
        raise InputError("a classifier needs a bundle for sliding windows, not for cycles")
    is_held_out = examples.domains == DOMAIN_COUNT - 1
    if len(set(examples.classes[is_held_out])) < len(examples.labels):
        raise TooLittleDataError(
            f"each label needs a recording of {DOMAIN_COUNT} windows or more; try a shorter --window"
        )

    network = fit_classifier(
        examples, training=~is_held_out, validation=is_held_out, loading=loading, schedule=schedule, progress=progress
    )
    baseline = _learn_distances(network, examples, loading, is_held_out)
    card = replace(
        bundle.card,
        profile=replace(bundle.card.profile, keeps_samples=True),
        classifier=ClassifierCard(examples.labels, loading, window_samples=examples.windows.shape[-1]),
    )
    return Bundle.seal(card, bundle.weights, bundle.baseline | baseline.as_arrays())


def _learn_distances(network: Classifier, examples: Examples, loading: str, is_held_out: Array) -> ClassifierBaseline:
    """Find each label's centre among the training windows, and its limit among the held-out ones."""
    _, pooled = classify_views(network, views_of(examples.windows, loading, examples.axes))
    features = np.log1p(pooled)  # (windows, views, features)
    label_masks = [examples.classes == number for number in range(len(examples.labels))]
    centres = np.array([features[has_label & ~is_held_out].mean(axis=0) for has_label in label_masks])
    deviations = features - centres[examples.classes]
    whitening = fit_whitening(deviations[~is_held_out].reshape(-1, features.shape[-1]))
    distances = np.linalg.norm(deviations @ whitening, axis=-1).mean(axis=1)
    limits = [
        _HEADROOM_RATIO * np.quantile(distances[has_label & is_held_out], _DISTANCE_QUANTILE)
        for has_label in label_masks
    ]
    return ClassifierBaseline(network=network, centres=centres, whitening=whitening, distance_limits=np.array(limits))


class Diagnoser:
    """Names the fault in one sensor's latest samples."""

    def __init__(self, card: ClassifierCard, axes: str, baseline: ClassifierBaseline) -> None:
        self.card = card
        self._axes = axes
        self._baseline = baseline

    def diagnose(self, samples: Floats, live: Sequence[bool]) -> Diagnosis:
        """Classify `(axes, samples)` in m/s², of which only the `live` axes count.

        The answer is `unknown` if the network is unsure, if it says healthy, or if the samples are unlike its examples.
        """
        shown = views_of(centred(samples[None]), self.card.loading, self._axes, live)
        (log_probabilities,), (pooled,) = classify_views(self._baseline.network, shown)
        probabilities = softmax(log_probabilities.mean(axis=0))
        best = int(probabilities.argmax())
        label = self.card.labels[best]
        confidence = probabilities[best]
        if label != HEALTHY and confidence >= _LEAST_CONFIDENCE and self._is_familiar(pooled, best, live):
            return Diagnosis(label, round(float(confidence), 3))
        return Diagnosis(UNKNOWN, None)

    def _is_familiar(self, pooled: Array, label_number: int, live: Sequence[bool]) -> bool:
        """Say whether `(views, features)` lie within this label's limit."""
        centres = self._baseline.centres[label_number]
        if self.card.loading == SELECTIVE:  # each axis is a view, and a dead one was not shown
            centres = centres[np.array(live)]
        deviations = np.log1p(pooled) - centres
        distance = np.linalg.norm(deviations @ self._baseline.whitening, axis=-1).mean()
        return bool(distance <= self._baseline.distance_limits[label_number])


def load_diagnoser(bundle: Bundle) -> Diagnoser | None:
    """Return the bundle's classifier, ready to run, or None if it has none."""
    card = bundle.card.classifier
    if card is None:
        return None
    axes = bundle.card.profile.axes
    return Diagnoser(card, axes, ClassifierBaseline.from_arrays(bundle.baseline, card, axes))

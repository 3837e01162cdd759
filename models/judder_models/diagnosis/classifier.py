"""A classifier inside a bundle. It names a fault only if the samples look like those that it learnt the name from."""

from collections.abc import Sequence

import msgspec
import numpy as np
import torch
from scipy.special import softmax

from judder.arrays import Array, Floats
from judder.errors import InputError
from judder.messages.results import Diagnosis
from judder_models.bundle import CLASSIFIER, Bundle, ClassifierCard
from judder_models.diagnosis.examples import DOMAINS, HEALTHY, Examples, centred, views
from judder_models.diagnosis.fitting import consult, fit_classifier
from judder_models.measures.mahalanobis import whitening_of
from judder_models.networks.classifier import Classifier
from judder_models.networks.optimisation import Progress, Schedule

UNKNOWN = "unknown"
_LEAST_CONFIDENCE, _HEADROOM = 0.6, 1.25


def attach(
    bundle: Bundle, examples: Examples, loading: str, schedule: Schedule, progress: Progress | None = None
) -> Bundle:
    """Return the bundle with a classifier, trained on the first three quarters of each recording."""
    held_out = examples.domains == DOMAINS - 1
    if bundle.card.profile.cycle:
        raise InputError("a classifier needs a bundle for sliding windows, not for cycles")
    if len(set(examples.classes[held_out])) < len(examples.labels):
        raise InputError(f"each label needs a recording of {DOMAINS} windows or more; try a shorter --window")
    network = fit_classifier(examples, ~held_out, held_out, loading, schedule, progress)
    pooled = np.log1p(consult(network, views(examples.windows, loading, examples.axes))[1])
    kinds = [examples.classes == number for number in range(len(examples.labels))]
    centres = np.array([pooled[kind & ~held_out].mean(axis=0) for kind in kinds])
    deviations = pooled - centres[examples.classes]
    whitening = whitening_of(deviations[~held_out].reshape(-1, pooled.shape[-1]))
    distances = np.linalg.norm(deviations @ whitening, axis=-1).mean(axis=1)
    reach = np.array([_HEADROOM * np.quantile(distances[kind & held_out], 0.95) for kind in kinds])

    arrays = {f"network.{name}": tensor.numpy() for name, tensor in network.state_dict().items()}
    arrays |= {"centres": centres, "whitening": np.ascontiguousarray(whitening), "reach": reach}
    samples = examples.windows.shape[-1]
    profile = msgspec.structs.replace(bundle.card.profile, keeps_samples=True)
    card = msgspec.structs.replace(
        bundle.card, profile=profile, classifier=ClassifierCard(examples.labels, loading, samples)
    )
    return Bundle.seal(card, bundle.weights, bundle.baseline | {CLASSIFIER + name: a for name, a in arrays.items()})


class Diagnoser:
    def __init__(self, card: ClassifierCard, axes: str, baseline: dict[str, Array]) -> None:
        self.card, self._axes = card, axes
        self._arrays = {name.removeprefix(CLASSIFIER): a for name, a in baseline.items() if name.startswith(CLASSIFIER)}
        self._network = Classifier(len(axes) if card.loading == "parallel" else 1, len(card.labels)).eval()
        self._network.load_state_dict(
            {name: torch.tensor(self._arrays[f"network.{name}"]) for name in self._network.state_dict()}
        )

    def diagnose(self, samples: Floats, live: Sequence[bool]) -> Diagnosis:
        shown = views(centred(samples[None]), self.card.loading, self._axes, live)
        (evidence,), (pooled,) = consult(self._network, shown)
        chances = softmax(evidence.mean(axis=0))
        best, own = int(chances.argmax()), np.array(live) if self.card.loading == "selective" else slice(None)
        deviations = np.log1p(pooled) - self._arrays["centres"][best][own]
        familiar = np.linalg.norm(deviations @ self._arrays["whitening"], axis=-1).mean() <= self._arrays["reach"][best]
        if familiar and chances[best] >= _LEAST_CONFIDENCE and self.card.labels[best] != HEALTHY:
            return Diagnosis(self.card.labels[best], round(float(chances[best]), 3))
        return Diagnosis(UNKNOWN, None)

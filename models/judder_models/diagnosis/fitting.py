"""Trains the classifier, and asks it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from judder.arrays import Array, Floats
from judder_models.diagnosis.examples import Examples, views
from judder_models.networks.classifier import Classifier
from judder_models.networks.optimisation import Progress, Schedule, optimise

EPOCHS, _BATCH = 30, 32


def fit_classifier(
    examples: Examples,
    training: Array,
    validation: Array,
    loading: str,
    schedule: Schedule,
    progress: Progress | None = None,
) -> Classifier:
    """An epoch shows each window once. Under selective embedding its axis is the next one each time."""
    torch.manual_seed(schedule.seed)
    rng, device = np.random.default_rng(schedule.seed), schedule.torch_device()
    shown, classes = (
        torch.from_numpy(views(examples.windows, loading, examples.axes)),
        torch.from_numpy(examples.classes),
    )
    network = Classifier(shown.shape[2], len(examples.labels))
    weights = (1 / torch.bincount(classes[training], minlength=len(examples.labels)).clamp(min=1)).to(device)

    def batches(members: Array, turn: int) -> list[tuple[Tensor, Tensor]]:
        parts = np.array_split(members, -(-len(members) // _BATCH))
        return [(shown[part, (part + turn) % shown.shape[1]], classes[part]) for part in parts]

    def epochs() -> Iterator[tuple[Tensor, Tensor]]:
        for turn in range(schedule.epochs):
            yield from batches(rng.permutation(np.flatnonzero(training)), turn)

    def loss(batch: tuple[Tensor, Tensor]) -> Tensor:
        return functional.cross_entropy(network(batch[0].to(device)), batch[1].to(device), weights)

    plan = replace(schedule, steps=-(-int(training.sum()) // _BATCH), patience=schedule.epochs)
    optimise(network, loss, epochs(), batches(rng.permutation(np.flatnonzero(validation)), 0), plan, progress)
    return network


@torch.inference_mode()
def consult(network: Classifier, shown: Floats) -> tuple[Array, Array]:
    """For `(n, views, channels, samples)`, return each view's log-probabilities and pooled features."""
    pooled = torch.cat([network.features(part) for part in torch.from_numpy(shown).flatten(0, 1).split(_BATCH)])
    evidence = network.head(pooled).log_softmax(dim=1)
    return evidence.numpy().reshape(*shown.shape[:2], -1), pooled.numpy().reshape(*shown.shape[:2], -1)

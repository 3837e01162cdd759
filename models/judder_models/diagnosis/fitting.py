"""Trains the classifier, and runs it on windows."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from judder.arrays import Array, Floats
from judder_models.diagnosis.examples import Examples, views_of
from judder_models.networks.classifier import Classifier
from judder_models.networks.optimisation import Progress, Schedule, optimise

_BATCH_WINDOWS = 32  # the paper's


class ClassifierOutput(NamedTuple):
    """What the classifier makes of each view of n windows."""

    log_probabilities: Array  # (n, views, classes)
    features: Array  # (n, views, 64): what its linear layers are given


class _Batch(NamedTuple):
    windows: Tensor  # (n, channels, samples): one view of each
    classes: Tensor  # (n,)


def fit_classifier(
    examples: Examples,
    *,
    training: Array,
    validation: Array,
    loading: str,
    schedule: Schedule,
    progress: Progress | None = None,
) -> Classifier:
    """Train a classifier, and return it with the weights that did best in validation.

    `training` and `validation` are boolean masks of the examples. An epoch shows each training window once, whatever
    the schedule's steps, and training does not stop early. Under selective embedding, a window shows its next axis in
    each epoch. All classes weigh the same in the loss, however many windows they have.
    """
    torch.manual_seed(schedule.seed)
    rng = np.random.default_rng(schedule.seed)
    device = schedule.torch_device()

    all_views = torch.from_numpy(views_of(examples.windows, loading, examples.axes))
    classes = torch.from_numpy(examples.classes)
    _, view_count, channels, _ = all_views.shape
    network = Classifier(channels, len(examples.labels))
    class_counts = torch.bincount(classes[training], minlength=len(examples.labels))
    class_weights = (1 / class_counts.clamp(min=1)).to(device)

    def shuffled_batches(mask: Array, epoch: int) -> Iterator[_Batch]:
        shuffled = rng.permutation(np.flatnonzero(mask))
        for numbers in np.array_split(shuffled, _batch_count(mask)):
            view_numbers = (numbers + epoch) % view_count
            yield _Batch(all_views[numbers, view_numbers], classes[numbers])

    def training_batches() -> Iterator[_Batch]:
        for epoch in range(schedule.epochs):
            yield from shuffled_batches(training, epoch)

    def loss(batch: _Batch) -> Tensor:
        logits = network(batch.windows.to(device))
        return functional.cross_entropy(logits, batch.classes.to(device), class_weights)

    validation_batches = list(shuffled_batches(validation, epoch=0))
    whole_passes = replace(schedule, steps_per_epoch=_batch_count(training), patience=schedule.epochs)
    optimise(network, loss, training_batches(), validation_batches, whole_passes, progress)
    return network


def _batch_count(mask: Array) -> int:
    return math.ceil(int(mask.sum()) / _BATCH_WINDOWS)


@torch.inference_mode()
def classify_views(network: Classifier, shown: Floats) -> ClassifierOutput:
    """Run the classifier on each view of `(n, views, channels, samples)`."""
    count, view_count, _, _ = shown.shape
    batches = torch.from_numpy(shown).flatten(0, 1).split(_BATCH_WINDOWS)
    features = torch.cat([network.features(batch) for batch in batches])
    log_probabilities = network.head(features).log_softmax(dim=1)
    return ClassifierOutput(
        log_probabilities=log_probabilities.numpy().reshape(count, view_count, -1),
        features=features.numpy().reshape(count, view_count, -1),
    )

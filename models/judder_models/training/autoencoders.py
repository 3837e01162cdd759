"""Fits an autoencoder to sequences of healthy windows."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
import torch
from torch import Tensor

from judder.messages.features import SCALOGRAM_STEPS, Features
from judder_models.networks.autoencoder import SEQUENCE_WINDOWS, Autoencoder
from judder_models.networks.inference import network_inputs
from judder_models.training.loop import Progress, Schedule, optimise

_BATCH_SEQUENCES, _HELD_OUT_BATCHES = 8, 6
_Batch = tuple[Tensor, Tensor, Tensor]


def fit_autoencoder(
    training: Sequence[Features], held_out: Sequence[Features], schedule: Schedule, progress: Progress | None = None
) -> Autoencoder:
    torch.manual_seed(schedule.seed)
    rng, device = np.random.default_rng(schedule.seed), schedule.torch_device()
    network = Autoencoder(len(training[0].arrays["scalogram"]))
    rows = np.mean([item.arrays["scalogram"].mean(axis=-1, keepdims=True) for item in training], axis=0)
    network.mean_image.copy_(torch.from_numpy(rows / SCALOGRAM_STEPS))

    def loss(batch: _Batch) -> Tensor:
        scalograms, throttle, lengths = (tensor.to(device) for tensor in batch)
        return network.loss(network.prepare(scalograms), throttle, lengths)

    checks = list(islice(_batches(held_out, rng), _HELD_OUT_BATCHES))
    optimise(network, loss, _batches(training, rng), checks, schedule, progress)
    return network


def _batches(features: Sequence[Features], rng: np.random.Generator) -> Iterator[_Batch]:
    """Draw trailing sequences as the scorer will see them: short after a break, and now and then without throttle."""
    scalograms, throttle = network_inputs(features)
    available = np.ones(len(features), int)
    for i in range(1, len(features)):
        if features[i].window.follows:
            available[i] = min(available[i - 1] + 1, SEQUENCE_WINDOWS)
    count = round(_BATCH_SEQUENCES * SEQUENCE_WINDOWS / available.mean())
    while True:
        last = rng.integers(len(features), size=count)
        lengths = np.minimum(available[last], rng.integers(1, 3 * SEQUENCE_WINDOWS, size=count))
        steps = np.minimum((last - lengths + 1)[:, None] + np.arange(lengths.max()), last[:, None])
        hidden = torch.from_numpy(rng.random((count, 1)) < 0.1)
        yield scalograms[steps], throttle[steps].masked_fill(hidden, torch.nan), torch.from_numpy(lengths)

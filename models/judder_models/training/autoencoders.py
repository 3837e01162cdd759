"""Fits an autoencoder to healthy windows, and searches for an architecture that fits well."""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from judder.errors import InputError
from judder.messages.features import SCALOGRAM_STEPS, Features
from judder_models.bundle import Architecture
from judder_models.detectors.catalogue import CYCLE_NETWORK
from judder_models.networks.base import Network
from judder_models.networks.building import build_network
from judder_models.networks.cycle_autoencoder import SEARCH_SPACE
from judder_models.networks.optimisation import Progress, Schedule, optimise

_HELD_OUT_BATCHES = 6  # that each epoch is checked on; trades the noise of the check against its time


class FittedAutoencoder(NamedTuple):
    """A trained network, on the CPU and ready to score."""

    architecture: Architecture
    network: Network
    held_out_loss: float


def fit_autoencoder(
    architecture: Architecture,
    *,
    training: Sequence[Features],
    held_out: Sequence[Features],
    schedule: Schedule,
    progress: Progress | None = None,
) -> FittedAutoencoder:
    """Try the architecture and `schedule.search_trials` random variations. Keep the best on held-out windows.

    Raises `InputError` if there are trials for an architecture that has no variations.
    """
    candidates = [architecture, *_variations(architecture, schedule)]
    fits = (_fit(candidate, training, held_out, schedule, progress) for candidate in candidates)
    return min(fits, key=lambda fit: fit.held_out_loss)


def _variations(architecture: Architecture, schedule: Schedule) -> list[Architecture]:
    """Draw the candidates of a random search."""
    if not schedule.search_trials:
        return []
    if architecture.name != CYCLE_NETWORK:
        raise InputError("--search is for the cycle detectors")

    from sklearn.model_selection import ParameterSampler  # slow to import, and only a search needs it

    drawn = ParameterSampler(SEARCH_SPACE, schedule.search_trials, random_state=schedule.seed)
    return [Architecture(architecture.name, architecture.options | options) for options in drawn]


def _fit(
    architecture: Architecture,
    training: Sequence[Features],
    held_out: Sequence[Features],
    schedule: Schedule,
    progress: Progress | None,
) -> FittedAutoencoder:
    torch.manual_seed(schedule.seed)
    rng = np.random.default_rng(schedule.seed)
    device = schedule.torch_device()
    axes = len(training[0].stored_image())
    network = build_network(architecture, axes)
    _set_mean_image(network, training)

    def loss_of(batch: tuple[Tensor, ...]) -> Tensor:
        stored_images, *other_arguments = (tensor.to(device) for tensor in batch)
        return network.loss(network.prepare(stored_images), *other_arguments)

    held_out_batches = list(islice(network.batches(held_out, rng), _HELD_OUT_BATCHES))
    held_out_loss = optimise(network, loss_of, network.batches(training, rng), held_out_batches, schedule, progress)
    return FittedAutoencoder(architecture, network, held_out_loss)


def _set_mean_image(network: Network, training: Sequence[Features]) -> None:
    """Give the network the mean that it takes off each image. One for sliding windows has the mean of each row."""
    mean_steps = sum(item.stored_image() / len(training) for item in training)
    mean_image = torch.from_numpy(mean_steps) / SCALOGRAM_STEPS
    if mean_image.shape != network.mean_image.shape:
        mean_image = mean_image.mean(dim=2, keepdim=True)
    network.mean_image.copy_(mean_image)

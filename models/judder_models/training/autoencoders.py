"""Fits an autoencoder to healthy windows, and searches for one that fits well."""

from collections.abc import Sequence
from itertools import islice

import numpy as np
import torch
from torch import Tensor

from judder.errors import InputError
from judder.messages.features import SCALOGRAM_STEPS, Features
from judder_models.bundle import Architecture
from judder_models.networks.base import Network
from judder_models.networks.building import build_network
from judder_models.networks.cycle_autoencoder import SEARCH_SPACE
from judder_models.networks.optimisation import Progress, Schedule, optimise

_HELD_OUT_BATCHES = 6


def fit_autoencoder(
    architecture: Architecture,
    training: Sequence[Features],
    held_out: Sequence[Features],
    schedule: Schedule,
    progress: Progress | None = None,
) -> tuple[Architecture, Network]:
    """Try the architecture as given and in `schedule.trials` random variations. Keep the best on held-out windows."""
    candidates = [architecture]
    if schedule.trials:
        from sklearn.model_selection import ParameterSampler

        if architecture.name != "cycle-cnn":
            raise InputError("--search is for the cycle detectors")
        drawn = ParameterSampler(SEARCH_SPACE, schedule.trials, random_state=schedule.seed)
        candidates += [Architecture(architecture.name, architecture.options | options) for options in drawn]
    fits = ((*_fit(candidate, training, held_out, schedule, progress), candidate) for candidate in candidates)
    _, network, best = min(fits, key=lambda fit: fit[0])
    return best, network


def _fit(
    architecture: Architecture,
    training: Sequence[Features],
    held_out: Sequence[Features],
    schedule: Schedule,
    progress: Progress | None,
) -> tuple[float, Network]:
    torch.manual_seed(schedule.seed)
    rng, device = np.random.default_rng(schedule.seed), schedule.torch_device()
    network = build_network(architecture, len(training[0].stored_image()))
    mean = torch.from_numpy(sum(item.stored_image() / len(training) for item in training)) / SCALOGRAM_STEPS
    network.mean_image.copy_(mean if mean.shape == network.mean_image.shape else mean.mean(dim=2, keepdim=True))

    def loss(batch: tuple[Tensor, ...]) -> Tensor:
        stored, *others = (tensor.to(device) for tensor in batch)
        return network.loss(network.prepare(stored), *others)

    checks = list(islice(network.batches(held_out, rng), _HELD_OUT_BATCHES))
    return optimise(network, loss, network.batches(training, rng), checks, schedule, progress), network

"""Runs an autoencoder on a stream: each window is encoded once, and rebuilt as the last step of a trailing sequence."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import safetensors.torch
import torch

from judder.arrays import Floats
from judder.messages.features import Features
from judder_models.networks.autoencoder import LATENT, SEQUENCE_WINDOWS, Autoencoder


class Misfit(NamedTuple):
    """How each window differs from its reconstruction, in units of log(1 + |CWT|)."""

    error: Floats  # (n,): the mean absolute difference
    residual: Floats  # (n, axes, rows): the mean signed difference


def load_network(weights: bytes) -> Autoencoder:
    tensors = safetensors.torch.load(weights)
    network = Autoencoder(len(tensors["mean_image"]))
    network.load_state_dict(tensors)
    return network.eval()


def network_inputs(features: Sequence[Features]) -> tuple[torch.Tensor, torch.Tensor]:
    scalograms = np.stack([item.arrays["scalogram"] for item in features])
    throttle = np.array([item.window.conditions.get("throttle", np.nan) for item in features], np.float32)
    return torch.from_numpy(scalograms), torch.from_numpy(throttle)


@torch.inference_mode()
def reconstruct(
    network: Autoencoder, features: Sequence[Features], histories: Sequence[list[Floats]]
) -> tuple[torch.Tensor, torch.Tensor]:
    """Return the images and their reconstructions. It updates `histories[i]`, window i's sensor's latents."""
    scalograms, throttle = network_inputs(features)
    images = network.prepare(scalograms)
    sequences = np.zeros((len(features), SEQUENCE_WINDOWS, LATENT), np.float32)
    lengths = np.empty(len(features), np.int64)
    for i, (latent, history) in enumerate(zip(network.encode(images, throttle).numpy(), histories, strict=True)):
        if not features[i].window.follows:
            history.clear()
        history.append(latent.copy())
        sequences[i, : len(history)], lengths[i] = history, len(history)
        del history[: 1 - SEQUENCE_WINDOWS]
    related = network.relate(torch.from_numpy(sequences), torch.from_numpy(lengths))
    return images, network.decode(related[torch.arange(len(features)), lengths - 1])


@torch.inference_mode()
def misfit(network: Autoencoder, features: Sequence[Features], histories: Sequence[list[Floats]]) -> Misfit:
    images, rebuilt = reconstruct(network, features, histories)
    difference = images.sub_(rebuilt)
    residual = difference.mean(dim=3).numpy()
    return Misfit(difference.abs_().mean(dim=(1, 2, 3)).numpy(), residual)

"""What training and scoring ask of any autoencoder."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from judder.arrays import Floats
from judder.messages.features import SCALOGRAM_STEPS, Features


class Misfit(NamedTuple):
    """How each window differs from its reconstruction, in natural logarithms of amplitude."""

    error: Floats  # (n,): the mean absolute difference
    residual: Floats  # the signed difference: for each axis and row, or for a cycle each pixel
    latent: Floats


class Network(nn.Module):
    """`histories[i]` holds the recent latents of window i's sensor, and is updated."""

    image: str  # the array of the features that it rebuilds
    mean_image: Tensor

    def stored_images(self, features: Sequence[Features]) -> Tensor:
        return torch.from_numpy(np.stack([item.arrays[self.image] for item in features]))

    def prepare(self, stored: Tensor) -> Tensor:
        """Turn stored images into the network's input."""
        return stored.float().mul_(1 / SCALOGRAM_STEPS).sub_(self.mean_image)

    def batches(self, features: Sequence[Features], rng: np.random.Generator) -> Iterator[tuple[Tensor, ...]]:
        """Yield, for ever, stored images followed by the further arguments of `loss`."""
        raise NotImplementedError

    def loss(self, images: Tensor, *others: Tensor) -> Tensor:
        raise NotImplementedError

    def reconstruct(
        self, features: Sequence[Features], histories: Sequence[list[Floats]]
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return the images, their reconstructions and their latents."""
        raise NotImplementedError

    def reduce(self, difference: Tensor) -> Tensor:
        return difference.mean(dim=3)

    @torch.inference_mode()
    def misfit(self, features: Sequence[Features], histories: Sequence[list[Floats]]) -> Misfit:
        images, rebuilt, latents = self.reconstruct(features, histories)
        difference = images.sub_(rebuilt)
        residual = self.reduce(difference).numpy()
        return Misfit(difference.abs_().mean(dim=(1, 2, 3)).numpy(), residual, latents.numpy())

"""What training and scoring ask of any autoencoder."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from judder.arrays import Floats
from judder.messages.features import SCALOGRAM_STEPS, Features
from judder_models.networks.pixels import interleave, mean_differences

# Once glibc has freed a block this large, it reuses smaller ones instead of faulting in new pages for each batch.
np.empty(30 << 20, np.uint8)


class Misfits(NamedTuple):
    """How each window differs from its reconstruction, in natural logarithms of amplitude."""

    error: Floats  # (n,): the mean absolute difference
    residual: Floats  # the signed difference: for each axis and row, or for a cycle each pixel
    latent: Floats


class Network(nn.Module):
    """`histories[i]` holds the recent latents of window i's sensor, and is updated."""

    image: str  # what the images that it rebuilds are called
    mean_image: Tensor

    def stored_images(self, features: Sequence[Features]) -> Tensor:
        axes, rows, columns = features[0].stored_image().shape
        stored = np.empty((len(features), rows, columns, axes), np.uint8)
        for item, out in zip(features, stored, strict=True):
            interleave(item.stored_image(), out)
        return torch.from_numpy(stored).permute(0, 3, 1, 2)

    def prepare(self, stored: Tensor) -> Tensor:
        """Turn stored images into the network's input."""
        mean = self.mean_image.expand(1, *stored.shape[-3:]).contiguous(memory_format=torch.channels_last)
        images = stored.float()
        return torch.add(-mean, images, alpha=1 / SCALOGRAM_STEPS, out=images)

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

    def compare(self, images: Tensor, rebuilt: Tensor) -> tuple[Floats, Floats]:
        """Return the error and the residual of a `Misfits`."""
        return mean_differences(*(batch.permute(0, 2, 3, 1).contiguous().numpy() for batch in (images, rebuilt)))

    @torch.inference_mode()
    def misfit(self, features: Sequence[Features], histories: Sequence[list[Floats]]) -> Misfits:
        images, rebuilt, latents = self.reconstruct(features, histories)
        return Misfits(*self.compare(images, rebuilt), latents.numpy())

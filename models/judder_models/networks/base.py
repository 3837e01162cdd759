"""What training and scoring ask of any autoencoder.

Shapes:
    n         windows in a batch
    stored    (n, axes, rows, columns)   images as features carry them: uint8, in steps of 1 / SCALOGRAM_STEPS
    images    (n, axes, rows, columns)   natural logarithms of amplitude, less the mean of the training data
    latents   (n, latent size)

Images lie channels-last in memory: the values of all axes at one pixel are neighbours.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from judder.arrays import Floats
from judder.messages.features import SCALOGRAM_STEPS, Features
from judder_models.networks.pixels import interleave, mean_differences


class Reconstruction(NamedTuple):
    """A batch of images, what the network rebuilt from them, and the latents in between."""

    images: Tensor
    rebuilt: Tensor
    latents: Tensor


class Misfits(NamedTuple):
    """How each window differs from its reconstruction, in natural logarithms of amplitude."""

    error: Floats  # (n,): the mean absolute difference
    residual: Floats  # the signed difference: (n, axes, rows), or for cycles (n, axes, rows, columns)
    latent: Floats  # (n, latent size)


class Network(nn.Module):
    """An autoencoder of images. A subclass gives `batches` and `loss` for training, and `reconstruct` for scoring."""

    image_name: str  # what reports call the images that it rebuilds
    mean_image: Tensor  # of the training data: (axes, rows, columns), or (axes, rows, 1) if all columns share it

    def stored_images(self, features: Sequence[Features]) -> Tensor:
        """Stack the windows' stored images, which must all have one shape."""
        axes, rows, columns = features[0].stored_image().shape
        stored = np.empty((len(features), rows, columns, axes), np.uint8)
        for item, out in zip(features, stored, strict=True):
            interleave(item.stored_image(), out)
        return torch.from_numpy(stored).permute(0, 3, 1, 2)

    def prepare(self, stored: Tensor) -> Tensor:
        """Turn stored images into the network's input: `stored / SCALOGRAM_STEPS - mean_image`, in one pass."""
        mean = self.mean_image.expand(1, *stored.shape[-3:]).contiguous(memory_format=torch.channels_last)
        images = stored.float()
        return torch.add(-mean, images, alpha=1 / SCALOGRAM_STEPS, out=images)

    def batches(self, features: Sequence[Features], rng: np.random.Generator) -> Iterator[tuple[Tensor, ...]]:
        """Draw training batches without end. Each holds stored images, followed by the further arguments of `loss`."""
        raise NotImplementedError

    def loss(self, images: Tensor, *others: Tensor) -> Tensor:
        """Return the scalar loss of one of the `batches`, once `prepare` has been applied to its stored images."""
        raise NotImplementedError

    def reconstruct(self, features: Sequence[Features], histories: Sequence[list[Floats]]) -> Reconstruction:
        """Encode and rebuild the windows' images.

        `histories[i]` holds the latest latents of window i's sensor, oldest first. A network that looks at earlier
        windows updates it in place. Windows of one sensor share one list, and must come in the order of their time.
        """
        raise NotImplementedError

    def compare(self, images: Tensor, rebuilt: Tensor) -> tuple[Floats, Floats]:
        """Return the `error` and the `residual` of a `Misfits`."""
        return mean_differences(_pixels_of(images), _pixels_of(rebuilt))

    @torch.inference_mode()
    def misfit(self, features: Sequence[Features], histories: Sequence[list[Floats]]) -> Misfits:
        """Rebuild the windows' images, and measure the difference. See `reconstruct` for `histories`."""
        images, rebuilt, latents = self.reconstruct(features, histories)
        error, residual = self.compare(images, rebuilt)
        return Misfits(error, residual, latents.numpy())


def _pixels_of(images: Tensor) -> Floats:
    """Return `(n, rows, columns, axes)`. Images that lie channels-last are not copied."""
    return images.permute(0, 2, 3, 1).contiguous().numpy()

"""The convolutional autoencoder for whole cycles.

It follows "Convolutional autoencoder based condition monitoring system for unique complex technical systems".

Shapes, for n cycles:
    images    (n, axes, 64, 100)   spectrograms of whole cycles, less the mean of the training data
    padded    (n, axes, 64, 128)   the same, padded with zeros to powers of two
    maps      (n, filters * 2 ** (layers - 1), 64 / 2 ** layers, 128 / 2 ** layers)   after the last convolution
    latents   (n, latent)
"""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from typing_extensions import override

from judder.arrays import Floats
from judder.cycles.features import COLUMNS, ROWS
from judder.messages.features import Features
from judder_models.networks.base import Network, Reconstruction

_ACTIVATIONS = {"ReLU": nn.ReLU, "ELU": nn.ELU, "LeakyReLU": nn.LeakyReLU}

# What `--search` draws from: the default of each option of `CycleAutoencoder`, and its neighbours.
SEARCH_SPACE = {
    "layers": [2, 3, 4],
    "filters": [4, 8, 16],
    "kernel": [3, 5],
    "latent": [8, 16, 32],
    "dropout": [0.0, 0.1, 0.2],
    "activation": list(_ACTIVATIONS),
}

_PADDED_ROWS = 2 ** math.ceil(math.log2(ROWS))  # a power of two, as in the paper, so that each layer can halve it
_PADDED_COLUMNS = 2 ** math.ceil(math.log2(COLUMNS))  # likewise
_BATCH_CYCLES = 16  # more would steady the gradient, and slow each step
# Of an image's height or width. A wider mask teaches the network to ignore larger anomalies, but leaves it less to see.
_MAX_MASK_SHARE = 0.15


class CycleAutoencoder(Network):
    """Strided convolutions down to a small latent, and their mirror image back up. Each cycle is rebuilt by itself."""

    image_name = "spectrogram"

    def __init__(
        self,
        axes: int,
        *,
        layers: int = 3,
        filters: int = 8,
        kernel: int = 3,
        latent: int = 16,
        dropout: float = 0.1,
        activation: str = "ELU",
        masking: bool = True,
    ) -> None:
        """Bundles store these options by name.

        The first of the `layers` has `filters` channels, and each further one twice as many. With `masking`, training
        hides parts of the input, and the image must still be rebuilt whole. So the network learns to leave out of its
        reconstruction what does not belong to a healthy cycle.
        """
        super().__init__()
        self.register_buffer("mean_image", torch.zeros(axes, ROWS, COLUMNS))
        self.masking = masking

        make_activation = _ACTIVATIONS[activation]
        channels = [axes] + [filters * 2**layer for layer in range(layers)]
        maps_shape = (channels[-1], _PADDED_ROWS // 2**layers, _PADDED_COLUMNS // 2**layers)
        maps_size = math.prod(maps_shape)
        padding = kernel // 2

        self.encoder = nn.Sequential()
        for in_channels, out_channels in pairwise(channels):
            self.encoder.append(nn.Conv2d(in_channels, out_channels, kernel, stride=2, padding=padding))
            self.encoder.append(make_activation())
        self.encoder.extend([nn.Flatten(), nn.Dropout(dropout), nn.Linear(maps_size, latent)])

        self.decoder = nn.Sequential(nn.Linear(latent, maps_size), nn.Unflatten(1, maps_shape))
        for in_channels, out_channels in pairwise(reversed(channels)):
            self.decoder.append(make_activation())
            self.decoder.append(
                nn.ConvTranspose2d(in_channels, out_channels, kernel, stride=2, padding=padding, output_padding=1)
            )

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Return the rebuilt images and the latents."""
        padded = functional.pad(images, (0, _PADDED_COLUMNS - COLUMNS, 0, _PADDED_ROWS - ROWS))
        latents = self.encoder(padded.contiguous(memory_format=torch.channels_last))
        rebuilt = self.decoder(latents)[..., :ROWS, :COLUMNS]
        return rebuilt, latents

    @override
    def batches(self, features: Sequence[Features], rng: np.random.Generator) -> Iterator[tuple[Tensor, ...]]:
        stored = self.stored_images(features)
        while True:
            drawn = rng.integers(len(features), size=_BATCH_CYCLES)
            yield (stored[drawn],)

    @override
    def loss(self, images: Tensor, *others: Tensor) -> Tensor:
        inputs = images
        if self.training and self.masking:
            # A mask has the mean of the spectrogram itself, not that of its difference from the training data.
            inputs = mask_time_and_frequency(images + self.mean_image) - self.mean_image
        rebuilt, _ = self(inputs)
        return functional.l1_loss(rebuilt, images)

    @override
    @torch.inference_mode()
    def reconstruct(self, features: Sequence[Features], histories: Sequence[list[Floats]]) -> Reconstruction:
        images = self.prepare(self.stored_images(features))
        rebuilt, latents = self(images)
        return Reconstruction(images, rebuilt, latents)

    @override
    def compare(self, images: Tensor, rebuilt: Tensor) -> tuple[Floats, Floats]:
        residual = (images - rebuilt).contiguous()
        error = residual.abs().mean(dim=(1, 2, 3))
        return error.numpy(), residual.numpy()


def mask_time_and_frequency(images: Tensor) -> Tensor:
    """The paper's augmentation: set a random run of rows, and one of columns, to the mean of each axis's image.

    Every other image is left whole. The runs are drawn from torch's global generator.
    """
    count, _, rows, columns = images.shape
    hidden = torch.zeros(count, 1, rows, columns, dtype=torch.bool, device=images.device)
    for number in range(0, count, 2):
        hidden[number, :, _random_run(rows), :] = True
        hidden[number, :, :, _random_run(columns)] = True
    means = images.mean(dim=(2, 3), keepdim=True)
    return torch.where(hidden, means, images)


def _random_run(size: int) -> slice:
    """Draw a run of consecutive indices below `size`. It may be empty."""
    max_width = round(_MAX_MASK_SHARE * size)
    width = int(torch.randint(max_width + 1, ()))
    start = int(torch.randint(size - width + 1, ()))
    return slice(start, start + width)

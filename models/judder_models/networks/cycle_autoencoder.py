"""The drop-tower paper's convolutional autoencoder. Images are `(n, axes, 64, 100)` spectrograms of whole cycles."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from judder.arrays import Floats
from judder.cycles.features import COLUMNS, ROWS
from judder.messages.features import Features
from judder_models.networks.base import Network

SEARCH_SPACE = {
    "layers": [2, 3, 4],
    "filters": [4, 8, 16],
    "kernel": [3, 5],
    "latent": [8, 16, 32],
    "dropout": [0.0, 0.1, 0.2],
    "activation": ["ReLU", "ELU", "LeakyReLU"],
}
_PADDED = tuple(1 << (size - 1).bit_length() for size in (ROWS, COLUMNS))
_BATCH_CYCLES, _WIDEST_MASK = 16, 0.15


def mask(images: Tensor) -> Tensor:
    """Set a random run of rows and one of columns to each image's mean, in half of the images."""
    hidden = torch.zeros(len(images), 1, *images.shape[2:], dtype=torch.bool, device=images.device)
    for image in hidden[::2]:
        for dimension in 1, 2:
            size = image.shape[dimension]
            width = int(torch.randint(round(_WIDEST_MASK * size) + 1, ()))
            image.narrow(dimension, int(torch.randint(size - width + 1, ())), width).fill_(True)
    return torch.where(hidden, images.mean(dim=(2, 3), keepdim=True), images)


class CycleAutoencoder(Network):
    image = "spectrogram"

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
        super().__init__()
        self.register_buffer("mean_image", torch.zeros(axes, ROWS, COLUMNS))
        self.masking, bend = masking, {"ReLU": nn.ReLU, "ELU": nn.ELU, "LeakyReLU": nn.LeakyReLU}[activation]
        widths = [axes, *(filters << layer for layer in range(layers))]
        smallest = widths[-1], _PADDED[0] >> layers, _PADDED[1] >> layers
        self.encoder = nn.Sequential()
        for inner, outer in pairwise(widths):
            self.encoder.extend([nn.Conv2d(inner, outer, kernel, stride=2, padding=kernel // 2), bend()])
        self.encoder.extend([nn.Flatten(), nn.Dropout(dropout), nn.Linear(int(np.prod(smallest)), latent)])
        self.decoder = nn.Sequential(nn.Linear(latent, int(np.prod(smallest))), nn.Unflatten(1, smallest))
        for outer, inner in pairwise(reversed(widths)):
            self.decoder.extend([bend(), nn.ConvTranspose2d(outer, inner, kernel, 2, kernel // 2, output_padding=1)])

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        padded = functional.pad(images, (0, _PADDED[1] - COLUMNS, 0, _PADDED[0] - ROWS))
        latents = self.encoder(padded.contiguous(memory_format=torch.channels_last))
        return self.decoder(latents)[..., :ROWS, :COLUMNS], latents

    def loss(self, images: Tensor, *others: Tensor) -> Tensor:
        """A masked image must be rebuilt whole, which teaches the network to paint over what does not belong."""
        seen = mask(images + self.mean_image) - self.mean_image if self.training and self.masking else images
        return functional.l1_loss(self(seen)[0], images)

    def batches(self, features: Sequence[Features], rng: np.random.Generator) -> Iterator[tuple[Tensor, ...]]:
        stored = self.stored_images(features)
        while True:
            yield (stored[rng.integers(len(features), size=_BATCH_CYCLES)],)

    @torch.inference_mode()
    def reconstruct(
        self, features: Sequence[Features], histories: Sequence[list[Floats]]
    ) -> tuple[Tensor, Tensor, Tensor]:
        images = self.prepare(self.stored_images(features))
        rebuilt, latents = self(images)
        return images, rebuilt, latents

    def compare(self, images: Tensor, rebuilt: Tensor) -> tuple[Floats, Floats]:
        difference = (images - rebuilt).contiguous()
        return difference.abs().mean(dim=(1, 2, 3)).numpy(), difference.numpy()

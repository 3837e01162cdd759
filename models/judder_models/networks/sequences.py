"""Autoencoders over sequences of scalograms. Each window is encoded once, and rebuilt as the last step of its own.

Shapes:
    images    (n, axes, 48, 96)   scalograms, less the mean of the training data
    throttle  (n,)                percent, NaN where there is none
    latents   (n, 192), or (b, s, 192) as b sequences of up to s windows, padded at the end
    lengths   (b,)                windows in each sequence
"""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from judder.arrays import Floats
from judder.dsp.cwt import ROWS
from judder.messages.features import Features
from judder_models.networks.base import Network

LATENT = 192
SEQUENCE_WINDOWS = 4
_BATCH_WINDOWS = 32


def throttle_of(features: Sequence[Features]) -> Tensor:
    return torch.tensor([item.window.conditions.get("throttle", np.nan) for item in features], dtype=torch.float32)


class SequenceAutoencoder(Network):
    image = "scalogram"

    def __init__(self, axes: int) -> None:
        super().__init__()
        self.register_buffer("mean_image", torch.zeros(axes, ROWS, 1))

    def encode(self, images: Tensor, throttle: Tensor) -> Tensor:
        raise NotImplementedError

    def relate(self, latents: Tensor, lengths: Tensor) -> Tensor:
        """Let the windows of each sequence see each other. Padding reaches no window."""
        return latents

    def decode(self, latents: Tensor) -> Tensor:
        raise NotImplementedError

    def loss(self, images: Tensor, *others: Tensor) -> Tensor:
        """The masked L1 loss of `(b, s, ...)` sequences: the mean error of each one's real windows, averaged."""
        throttle, lengths = others
        real = torch.arange(images.shape[1], device=images.device) < lengths[:, None]
        windows, latents = images[real], images.new_zeros(*real.shape, LATENT)
        latents[real] = self.encode(windows, throttle[real])
        errors = (self.decode(self.relate(latents, lengths)[real]) - windows).abs().mean(dim=(1, 2, 3))
        return (errors / lengths.repeat_interleave(lengths)).sum() / len(lengths)

    def batches(self, features: Sequence[Features], rng: np.random.Generator) -> Iterator[tuple[Tensor, ...]]:
        """Draw trailing sequences as the scorer sees them: short after a break, and now and then with no throttle."""
        stored, throttle, available = self.stored_images(features), throttle_of(features), np.ones(len(features), int)
        for i in range(1, len(features)):
            if features[i].window.follows:
                available[i] = min(available[i - 1] + 1, SEQUENCE_WINDOWS)
        count = round(_BATCH_WINDOWS / available.mean())
        while True:
            last = rng.integers(len(features), size=count)
            lengths = np.minimum(available[last], rng.integers(1, 3 * SEQUENCE_WINDOWS, size=count))
            steps = np.minimum((last - lengths + 1)[:, None] + np.arange(lengths.max()), last[:, None])
            hidden = torch.from_numpy(rng.random((count, 1)) < 0.1)
            yield stored[steps], throttle[steps].masked_fill(hidden, torch.nan), torch.from_numpy(lengths)

    @torch.inference_mode()
    def reconstruct(
        self, features: Sequence[Features], histories: Sequence[list[Floats]]
    ) -> tuple[Tensor, Tensor, Tensor]:
        images = self.prepare(self.stored_images(features))
        latents = self.encode(images, throttle_of(features))
        sequences = np.zeros((len(features), SEQUENCE_WINDOWS, LATENT), np.float32)
        lengths = np.empty(len(features), np.int64)
        for i, (latent, history) in enumerate(zip(latents.numpy(), histories, strict=True)):
            if not features[i].window.follows:
                history.clear()
            history.append(latent.copy())
            sequences[i, : len(history)], lengths[i] = history, len(history)
            del history[: 1 - SEQUENCE_WINDOWS]
        related = self.relate(torch.from_numpy(sequences), torch.from_numpy(lengths))
        return images, self.decode(related[torch.arange(len(features)), lengths - 1]), latents

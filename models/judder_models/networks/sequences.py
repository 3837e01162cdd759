"""Autoencoders over sequences of scalograms.

The scheme is that of section 2.3 of "Signal Intelligence: Vibration-Driven Deep Learning for Anomaly Detection of
Rotary-Wing UAVs": encode each window, relate the windows of a sequence, and decode each window. In scoring, a window
is encoded once, and rebuilt as the last step of the sequence that ends with it. So it depends on no later window.

Shapes, for n windows that form b sequences of up to s:
    images    (n, axes, 48, 96)   scalograms, less the mean of the training data
    throttle  (n,)                percent, NaN where there is none
    latents   (n, 192)
    lengths   (b,)                windows in each sequence

As sequences, images, throttle and latents have (b, s) in place of n, and are padded at the end.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor
from typing_extensions import override

from judder.arrays import Array, Floats
from judder.dsp.cwt import ROWS
from judder.messages.features import Features
from judder_models.networks.base import Network, Reconstruction

LATENT_SIZE = 192  # the paper's
SEQUENCE_WINDOWS = 4  # a longer sequence gives more context, and costs time and state for each sensor
_BATCH_WINDOWS = 32  # on average; more would steady the gradient, and slow each step
# A sequence's length is drawn below this and then capped, so most are full and some are as short as after a break.
_DRAWN_LENGTH_BOUND_WINDOWS = 3 * SEQUENCE_WINDOWS
_NO_THROTTLE_SHARE = 0.1  # of the training sequences, so that the network also serves sensors that send none


class SequenceAutoencoder(Network):
    """Training and scoring for any network that gives `encode` and `decode`, and perhaps `relate`."""

    image_name = "scalogram"

    def __init__(self, axes: int) -> None:
        super().__init__()
        self.register_buffer("mean_image", torch.zeros(axes, ROWS, 1))

    def encode(self, images: Tensor, throttle: Tensor) -> Tensor:
        """Return each window's latent, `(n, 192)`, from that window alone."""
        raise NotImplementedError

    def relate(self, latents: Tensor, lengths: Tensor) -> Tensor:
        """Let the windows of each sequence inform each other, `(b, s, 192)` in and out. Padding affects no window."""
        return latents

    def decode(self, latents: Tensor) -> Tensor:
        """Return the image of each of `(n, 192)` latents."""
        raise NotImplementedError

    @override
    def batches(self, features: Sequence[Features], rng: np.random.Generator) -> Iterator[tuple[Tensor, ...]]:
        stored = self.stored_images(features)
        throttle = throttle_of(features)
        max_lengths = _trailing_lengths(features)
        sequence_count = round(_BATCH_WINDOWS / max_lengths.mean())
        while True:
            last = rng.integers(len(features), size=sequence_count)
            drawn_lengths = rng.integers(1, _DRAWN_LENGTH_BOUND_WINDOWS, size=sequence_count)
            lengths = np.minimum(max_lengths[last], drawn_lengths)
            first = last - lengths + 1
            # The numbers of the windows, (b, s). A short sequence is padded with its last one.
            windows = np.minimum(first[:, None] + np.arange(lengths.max()), last[:, None])

            hides_throttle = torch.from_numpy(rng.random((sequence_count, 1)) < _NO_THROTTLE_SHARE)
            shown_throttle = throttle[windows].masked_fill(hides_throttle, torch.nan)
            yield stored[windows], shown_throttle, torch.from_numpy(lengths)

    @override
    def loss(self, images: Tensor, *others: Tensor) -> Tensor:
        # The masked L1 loss of the paper's equation 11: the mean over sequences of their real windows' mean error.
        throttle, lengths = others
        is_real = torch.arange(images.shape[1], device=images.device) < lengths[:, None]
        real_images = images[is_real]

        latents = images.new_zeros(*is_real.shape, LATENT_SIZE)
        latents[is_real] = self.encode(real_images, throttle[is_real])
        related = self.relate(latents, lengths)
        rebuilt = self.decode(related[is_real])

        errors = (rebuilt - real_images).abs().mean(dim=(1, 2, 3))
        length_by_window = lengths.repeat_interleave(lengths)
        return (errors / length_by_window).sum() / len(lengths)

    @override
    @torch.inference_mode()
    def reconstruct(self, features: Sequence[Features], histories: Sequence[list[Floats]]) -> Reconstruction:
        images = self.prepare(self.stored_images(features))
        latents = self.encode(images, throttle_of(features))
        sequences, lengths = _extend_histories(features, latents.numpy(), histories)
        related = self.relate(torch.from_numpy(sequences), torch.from_numpy(lengths))
        last_steps = related[torch.arange(len(features)), lengths - 1]
        return Reconstruction(images, self.decode(last_steps), latents)


def throttle_of(features: Sequence[Features]) -> Tensor:
    """Return each window's throttle in percent, or NaN where it has none."""
    throttle = [item.window.conditions.get("throttle", np.nan) for item in features]
    return torch.tensor(throttle, dtype=torch.float32)


def _trailing_lengths(features: Sequence[Features]) -> Array:
    """Return, for each window, the length of the longest sequence that ends with it and spans no break."""
    lengths = np.ones(len(features), int)
    for i in range(1, len(features)):
        if features[i].window.follows:
            lengths[i] = min(lengths[i - 1] + 1, SEQUENCE_WINDOWS)
    return lengths


def _extend_histories(
    features: Sequence[Features], latents: Floats, histories: Sequence[list[Floats]]
) -> tuple[Floats, Array]:
    """Add each latent to its history. Return the sequence that ends with each window, `(n, s, 192)`, and its length."""
    sequences = np.zeros((len(features), SEQUENCE_WINDOWS, LATENT_SIZE), np.float32)
    lengths = np.empty(len(features), np.int64)
    for i, (latent, history) in enumerate(zip(latents, histories, strict=True)):
        if not features[i].window.follows:
            history.clear()
        history.append(latent.copy())  # a view would keep its whole batch alive
        sequences[i, : len(history)] = history
        lengths[i] = len(history)
        del history[: -(SEQUENCE_WINDOWS - 1)]  # the next window needs no more than these
    return sequences, lengths

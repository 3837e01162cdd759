"""The CNN-BiGRU-SSM autoencoder, and its ablations.

It follows section 2.3 of "Signal Intelligence: Vibration-Driven Deep Learning for Anomaly Detection of Rotary-Wing
UAVs".

Shapes, for n windows that form b sequences of up to s:
    images    (n, axes, 48, 96)   scalograms, less the mean of the training data
    maps      (n, 64, 6, 12)      after the encoder's three convolutions, and before the decoder's
    throttle  (n,)                percent, NaN where there is none
    latents   (n, 192), or (b, s, 192) as sequences that are padded at the end
    lengths   (b,)                windows in each sequence
"""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence
from typing_extensions import override

from judder.dsp.cwt import COLUMNS, ROWS
from judder_models.networks.sequences import LATENT_SIZE, SequenceAutoencoder
from judder_models.networks.state_space import SelectiveStateSpace

# The channels double as each convolution halves both sides. More would hold more detail, and cost time on every window.
_CHANNELS = (16, 32, 64)
_MAP_ROWS = ROWS // 8  # three strides of 2
_MAP_COLUMNS = COLUMNS // 8  # likewise
# The rows' biases start at random, with this standard deviation, so that rows differ from the first step.
_ROW_BIAS_STD = 0.3
# As shares of full throttle. The range leaves room on both sides of 0 to 1, and bounds what a wild value can do.
_THROTTLE_SHARE_RANGE = (-1, 2)


class Autoencoder(SequenceAutoencoder):
    """Convolutions encode each window, a BiGRU and a state-space block relate the windows, and convolutions decode."""

    def __init__(self, axes: int, *, gru: bool = True, state_space: bool = True) -> None:
        """Leaving out the state-space block, or both it and the GRU, gives the paper's ablations."""
        super().__init__(axes)
        small, medium, large = _CHANNELS
        self.convolutions = nn.Sequential(
            nn.Conv2d(axes, small, kernel_size=3, stride=2, padding=1),
            nn.ReLU(inplace=True),
            nn.Conv2d(small, medium, kernel_size=3, stride=2, padding=1),
            RowBias(medium, ROWS // 4),
            nn.ReLU(inplace=True),
            nn.Conv2d(medium, large, kernel_size=3, stride=2, padding=1),
            nn.ReLU(inplace=True),
        )
        self.to_latent = nn.Linear(large, LATENT_SIZE)
        self.condition = nn.Linear(2, LATENT_SIZE)  # from the throttle, and whether there is one
        # Each direction of the GRU gives half of a latent.
        self.gru = nn.GRU(LATENT_SIZE, LATENT_SIZE // 2, batch_first=True, bidirectional=True) if gru else None
        self.state_space = SelectiveStateSpace(LATENT_SIZE) if state_space else nn.Identity()
        self.from_latent = nn.Linear(LATENT_SIZE, _MAP_ROWS * _MAP_COLUMNS * large)
        self.deconvolutions = Deconvolutions(large, medium, small, axes)

    @override
    def encode(self, images: Tensor, throttle: Tensor) -> Tensor:
        maps = self.convolutions(images.contiguous(memory_format=torch.channels_last))
        pooled = maps.mean(dim=(2, 3))

        throttle_share = (throttle / 100).nan_to_num(0).clamp(*_THROTTLE_SHARE_RANGE)
        has_throttle = throttle.isfinite().float()
        condition = torch.stack([throttle_share, has_throttle], dim=1)

        latents: Tensor = self.to_latent(pooled) + self.condition(condition)
        return latents

    @override
    def relate(self, latents: Tensor, lengths: Tensor) -> Tensor:
        if self.gru:
            latents = _run_gru(self.gru, latents, lengths)
        related: Tensor = self.state_space(latents)
        return related

    @override
    def decode(self, latents: Tensor) -> Tensor:
        flat_maps = self.from_latent(latents)
        images: Tensor = self.deconvolutions(flat_maps)
        return images


def _run_gru(gru: nn.GRU, latents: Tensor, lengths: Tensor) -> Tensor:
    """Padded sequences are packed, or else the backward direction would carry their padding into real windows."""
    steps = latents.shape[1]
    outputs: Tensor
    if lengths.min() == steps:
        outputs, _ = gru(latents)
    else:
        packed = pack_padded_sequence(latents, lengths.cpu(), batch_first=True, enforce_sorted=False)
        packed_outputs, _ = gru(packed)
        outputs, _ = pad_packed_sequence(packed_outputs, batch_first=True, total_length=steps)
    return outputs


class RowBias(nn.Module):
    """A learnt bias for each channel and row. Without it, global pooling would lose which frequency a feature is at."""

    def __init__(self, channels: int, rows: int) -> None:
        super().__init__()
        self.bias = nn.Parameter(_ROW_BIAS_STD * torch.randn(channels, rows, 1))

    def forward(self, maps: Tensor) -> Tensor:
        """Add the bias to `(n, channels, rows, columns)`, in place."""
        return maps.add_(self.bias)


class Deconvolutions(nn.ModuleList):
    """Three transposed convolutions, each after a ReLU.

    With a kernel and a stride of 2, a layer turns each pixel into 2 by 2 new ones by one matrix product. The new
    pixels stay where the product leaves them, and are put in the order of an image once, after the last layer.
    """

    order: Tensor  # for each value of a channels-last image, its place in the last layer's output

    def __init__(self, *channels: int) -> None:
        """Take the channels of the maps, and then those after each layer."""
        super().__init__(
            nn.ConvTranspose2d(in_channels, out_channels, kernel_size=2, stride=2)
            for in_channels, out_channels in pairwise(channels)
        )
        # The output runs over the maps' row and column, then each layer's row and column, and then the axes.
        places = torch.arange(ROWS * COLUMNS * channels[-1]).view(_MAP_ROWS, _MAP_COLUMNS, 2, 2, 2, 2, 2, 2, -1)
        row_dimensions = (0, 2, 4, 6)
        column_dimensions = (1, 3, 5, 7)
        order = places.permute(*row_dimensions, *column_dimensions, -1).flatten()
        self.register_buffer("order", order, persistent=False)

    def forward(self, maps: Tensor) -> Tensor:
        """Turn flat, channels-last maps `(n, 6 * 12 * channels)` into images. The maps are overwritten."""
        count = len(maps)
        for layer in cast(Iterable[Any], self):
            weights = layer.weight.permute(0, 2, 3, 1).flatten(1)  # (in channels, 2 * 2 * out channels)
            biases = layer.bias.repeat(2 * 2)
            pixels = maps.relu_().view(-1, len(weights))
            maps = torch.addmm(biases, pixels, weights)
        ordered = maps.view(count, -1).gather(1, self.order.expand(count, -1))
        return ordered.view(count, ROWS, COLUMNS, -1).permute(0, 3, 1, 2)

"""The CNN-BiGRU-SSM autoencoder of section 2.3 of the UAV paper, its ablations, and the LSTM that it is compared with.

See `sequences` for the shapes.
"""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from judder.dsp.cwt import COLUMNS, ROWS
from judder_models.networks.sequences import LATENT, SequenceAutoencoder
from judder_models.networks.state_space import SelectiveStateSpace

CHANNELS = (16, 32, 64)


class RowBias(nn.Module):
    """Tells the convolutions which frequency they are looking at, which global pooling would otherwise lose."""

    def __init__(self, channels: int, rows: int) -> None:
        super().__init__()
        self.bias = nn.Parameter(0.3 * torch.randn(channels, rows, 1))

    def forward(self, maps: Tensor) -> Tensor:
        return maps.add_(self.bias)


class Deconvolutions(nn.ModuleList):
    """Three transposed convolutions, each after a ReLU, from flat maps `(n, 6 * 12 * channels)` to images.

    With a kernel and a stride of 2, each is a matrix product per pixel. The pixels are put in order once, at the end.
    """

    order: Tensor

    def __init__(self, *channels: int) -> None:
        super().__init__(nn.ConvTranspose2d(inner, outer, 2, stride=2) for inner, outer in pairwise(channels))
        made = torch.arange(ROWS * COLUMNS * channels[-1]).view(ROWS // 8, COLUMNS // 8, 2, 2, 2, 2, 2, 2, -1)
        self.register_buffer("order", made.permute(0, 2, 4, 6, 1, 3, 5, 7, 8).flatten(), persistent=False)

    def forward(self, maps: Tensor) -> Tensor:
        count = len(maps)
        for layer in cast(Iterable[Any], self):
            weights = layer.weight.permute(0, 2, 3, 1).flatten(1)
            maps = torch.addmm(layer.bias.repeat(4), maps.relu_().view(-1, len(weights)), weights)
        pixels = maps.view(count, -1).gather(1, self.order.expand(count, -1))
        return pixels.view(count, ROWS, COLUMNS, -1).permute(0, 3, 1, 2)


class Autoencoder(SequenceAutoencoder):
    def __init__(self, axes: int, *, gru: bool = True, state_space: bool = True) -> None:
        super().__init__(axes)
        small, medium, large = CHANNELS
        self.convolutions = nn.Sequential(
            nn.Conv2d(axes, small, 3, stride=2, padding=1),
            nn.ReLU(inplace=True),
            nn.Conv2d(small, medium, 3, stride=2, padding=1),
            RowBias(medium, ROWS // 4),
            nn.ReLU(inplace=True),
            nn.Conv2d(medium, large, 3, stride=2, padding=1),
            nn.ReLU(inplace=True),
        )
        self.to_latent = nn.Linear(large, LATENT)
        self.condition = nn.Linear(2, LATENT)
        self.gru = nn.GRU(LATENT, LATENT // 2, batch_first=True, bidirectional=True) if gru else None
        self.state_space = SelectiveStateSpace(LATENT) if state_space else nn.Identity()
        self.from_latent = nn.Linear(LATENT, ROWS // 8 * COLUMNS // 8 * large)
        self.deconvolutions = Deconvolutions(large, medium, small, axes)

    def encode(self, images: Tensor, throttle: Tensor) -> Tensor:
        pooled = self.convolutions(images.contiguous(memory_format=torch.channels_last)).mean(dim=(2, 3))
        given = torch.stack([(throttle / 100).nan_to_num(0).clamp(-1, 2), throttle.isfinite().float()], dim=1)
        latents: Tensor = self.to_latent(pooled) + self.condition(given)
        return latents

    def relate(self, latents: Tensor, lengths: Tensor) -> Tensor:
        if self.gru and lengths.min() == latents.shape[1]:
            latents, _ = self.gru(latents)
        elif self.gru:
            packed = pack_padded_sequence(latents, lengths.cpu(), batch_first=True, enforce_sorted=False)
            latents, _ = pad_packed_sequence(self.gru(packed)[0], batch_first=True, total_length=latents.shape[1])
        related: Tensor = self.state_space(latents)
        return related

    def decode(self, latents: Tensor) -> Tensor:
        images: Tensor = self.deconvolutions(self.from_latent(latents))
        return images


class LstmAutoencoder(SequenceAutoencoder):
    """Reads a scalogram four columns at a time, and writes it again from its last state. It gets no throttle."""

    _STEPS, _HIDDEN = COLUMNS // 4, 64

    def __init__(self, axes: int) -> None:
        super().__init__(axes)
        width = axes * ROWS * COLUMNS // self._STEPS
        self.reader, self.to_latent = nn.LSTM(width, self._HIDDEN, batch_first=True), nn.Linear(self._HIDDEN, LATENT)
        self.writer, self.to_columns = nn.LSTM(LATENT, self._HIDDEN, batch_first=True), nn.Linear(self._HIDDEN, width)

    def encode(self, images: Tensor, throttle: Tensor) -> Tensor:
        states, _ = self.reader(images.permute(0, 3, 1, 2).reshape(len(images), self._STEPS, -1))
        latents: Tensor = self.to_latent(states[:, -1])
        return latents

    def decode(self, latents: Tensor) -> Tensor:
        columns: Tensor = self.to_columns(self.writer(latents[:, None].expand(-1, self._STEPS, -1))[0])
        return columns.reshape(len(latents), COLUMNS, -1, ROWS).permute(0, 2, 3, 1)

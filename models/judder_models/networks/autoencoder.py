"""The CNN-BiGRU-SSM autoencoder, after section 2.3 of the UAV paper (see docs/detection.md).

Shapes:
    images    (n, axes, 48, 96)   scalograms, less the mean of the training data
    throttle  (n,)                percent, NaN where there is none
    latents   (n, 192), or (b, s, 192) as b sequences of up to s windows, padded at the end
    lengths   (b,)                windows in each sequence
"""

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from judder.dsp.cwt import COLUMNS, ROWS
from judder.messages.features import SCALOGRAM_STEPS
from judder_models.networks.state_space import SelectiveStateSpace

CHANNELS = (16, 32, 64)
LATENT = 192
SEQUENCE_WINDOWS = 4


class RowBias(nn.Module):
    """Tells the convolutions which frequency they are looking at, which global pooling would otherwise lose."""

    def __init__(self, channels: int, rows: int) -> None:
        super().__init__()
        self.bias = nn.Parameter(0.3 * torch.randn(channels, rows, 1))

    def forward(self, maps: Tensor) -> Tensor:
        return maps.add_(self.bias)


class Autoencoder(nn.Module):
    mean_image: Tensor

    def __init__(self, axes: int) -> None:
        super().__init__()
        small, medium, large = CHANNELS
        self.register_buffer("mean_image", torch.zeros(axes, ROWS, 1))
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
        self.gru = nn.GRU(LATENT, LATENT // 2, batch_first=True, bidirectional=True)
        self.state_space = SelectiveStateSpace(LATENT)
        self.from_latent = nn.Linear(LATENT, ROWS // 8 * COLUMNS // 8 * large)
        self.deconvolutions = nn.Sequential(
            nn.ReLU(),
            nn.ConvTranspose2d(large, medium, 2, stride=2),
            nn.ReLU(inplace=True),
            nn.ConvTranspose2d(medium, small, 2, stride=2),
            nn.ReLU(inplace=True),
            nn.ConvTranspose2d(small, axes, 2, stride=2),
        )

    def prepare(self, scalograms: Tensor) -> Tensor:
        """Turn stored scalograms into images."""
        return scalograms.float().mul_(1 / SCALOGRAM_STEPS).sub_(self.mean_image)

    def encode(self, images: Tensor, throttle: Tensor) -> Tensor:
        pooled = self.convolutions(images.contiguous(memory_format=torch.channels_last)).mean(dim=(2, 3))
        given = torch.stack([(throttle / 100).nan_to_num(0).clamp(-1, 2), throttle.isfinite().float()], dim=1)
        latents: Tensor = self.to_latent(pooled) + self.condition(given)
        return latents

    def relate(self, latents: Tensor, lengths: Tensor) -> Tensor:
        """Let the windows of each sequence see each other. Padding reaches no window."""
        packed = pack_padded_sequence(latents, lengths.cpu(), batch_first=True, enforce_sorted=False)
        both_ways, _ = pad_packed_sequence(self.gru(packed)[0], batch_first=True, total_length=latents.shape[1])
        related: Tensor = self.state_space(both_ways)
        return related

    def decode(self, latents: Tensor) -> Tensor:
        maps = self.from_latent(latents).unflatten(1, (ROWS // 8, COLUMNS // 8, -1)).permute(0, 3, 1, 2)
        images: Tensor = self.deconvolutions(maps)
        return images

    def loss(self, images: Tensor, throttle: Tensor, lengths: Tensor) -> Tensor:
        """The masked L1 loss of `(b, s, ...)` sequences: the mean error of each one's real windows, averaged."""
        real = torch.arange(images.shape[1], device=images.device) < lengths[:, None]
        latents = images.new_zeros(*real.shape, LATENT)
        latents[real] = self.encode(images[real], throttle[real])
        errors = (self.decode(self.relate(latents, lengths)[real]) - images[real]).abs().mean(dim=(1, 2, 3))
        return (errors / lengths.repeat_interleave(lengths)).sum() / len(lengths)

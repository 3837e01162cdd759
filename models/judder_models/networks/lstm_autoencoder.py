"""The LSTM autoencoder: the baseline that the CNN-BiGRU-SSM autoencoder is compared with in its paper's Table 2.

Shapes, for n windows:
    images    (n, axes, 48, 96)        scalograms, less the mean of the training data
    strips    (n, 24, 4 * axes * 48)   the same, as 24 steps of 4 columns each
    states    (n, 24, 64)              an LSTM's output at each step
    latents   (n, 192)
"""

from torch import Tensor, nn
from typing_extensions import override

from judder.dsp.cwt import COLUMNS, ROWS
from judder_models.networks.sequences import LATENT_SIZE, SequenceAutoencoder

_STRIP_COLUMNS = 4  # wider strips mean fewer steps, which run one after the other, but more weights
_STRIPS = COLUMNS // _STRIP_COLUMNS
_STATE_SIZE = 64  # the same bottleneck as the convolutional encoder's 64 pooled channels


class LstmAutoencoder(SequenceAutoencoder):
    """One LSTM reads a scalogram strip by strip, and another writes it again from the last state of the first.

    It uses neither the throttle nor earlier windows.
    """

    def __init__(self, axes: int) -> None:
        super().__init__(axes)
        strip_size = _STRIP_COLUMNS * axes * ROWS
        self.reader = nn.LSTM(strip_size, _STATE_SIZE, batch_first=True)
        self.to_latent = nn.Linear(_STATE_SIZE, LATENT_SIZE)
        self.writer = nn.LSTM(LATENT_SIZE, _STATE_SIZE, batch_first=True)
        self.to_columns = nn.Linear(_STATE_SIZE, strip_size)

    @override
    def encode(self, images: Tensor, throttle: Tensor) -> Tensor:
        strips = images.permute(0, 3, 1, 2).reshape(len(images), _STRIPS, -1)
        states, _ = self.reader(strips)
        latents: Tensor = self.to_latent(states[:, -1])
        return latents

    @override
    def decode(self, latents: Tensor) -> Tensor:
        repeated = latents[:, None].expand(-1, _STRIPS, -1)
        states, _ = self.writer(repeated)
        strips: Tensor = self.to_columns(states)
        return strips.reshape(len(latents), COLUMNS, -1, ROWS).permute(0, 2, 3, 1)

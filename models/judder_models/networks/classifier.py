"""The 1D-CNN of Table 2 of "Temporal Domain Vibration Fault Diagnosis of Drone Blades via Selective Embedding".

Shapes, for n windows:
    windows   (n, channels, samples)   raw samples in m/s², less their mean; a channel is an axis
    features  (n, 64)                  the largest response of each filter of the last convolution
    logits    (n, classes)
"""

from torch import Tensor, nn

# The paper gives no rate. A higher one guards better against overfitting, and needs more epochs.
_DROPOUT_SHARE = 0.2


class Classifier(nn.Module):
    """Three convolutions and two linear layers. The global pooling between them lets a window have any length."""

    def __init__(self, channels: int, classes: int) -> None:
        super().__init__()
        # The paper has each ReLU before its pooling. Pooling first gives the same values, and leaves fewer to rectify.
        self.features = nn.Sequential(
            nn.Conv1d(channels, 16, kernel_size=7),
            nn.BatchNorm1d(16),
            nn.MaxPool1d(2),
            nn.ReLU(),
            nn.Conv1d(16, 32, kernel_size=5),
            nn.BatchNorm1d(32),
            nn.MaxPool1d(2),
            nn.ReLU(),
            nn.Conv1d(32, 64, kernel_size=3),
            nn.BatchNorm1d(64),
            nn.AdaptiveMaxPool1d(1),
            nn.ReLU(),
            nn.Flatten(),
        )
        self.head = nn.Sequential(
            nn.Linear(64, 64),
            nn.ReLU(),
            nn.Dropout(_DROPOUT_SHARE),
            nn.Linear(64, classes),
        )

    def forward(self, windows: Tensor) -> Tensor:
        """Return the logits."""
        logits: Tensor = self.head(self.features(windows))
        return logits

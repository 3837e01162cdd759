"""The 1D-CNN of Table 2 of the selective-embedding paper. Windows are `(n, channels, samples)`."""

from torch import Tensor, nn


class Classifier(nn.Module):
    def __init__(self, channels: int, classes: int) -> None:
        super().__init__()
        self.features = nn.Sequential()
        for inner, outer, kernel in (channels, 16, 7), (16, 32, 5), (32, 64, 3):
            self.features.extend([nn.Conv1d(inner, outer, kernel), nn.BatchNorm1d(outer)])
            # Pooling first gives the same values as ReLU first, on fewer of them.
            self.features.extend([nn.MaxPool1d(2) if outer < 64 else nn.AdaptiveMaxPool1d(1), nn.ReLU()])
        self.features.append(nn.Flatten())
        self.head = nn.Sequential(nn.Linear(64, 64), nn.ReLU(), nn.Dropout(0.2), nn.Linear(64, classes))

    def forward(self, windows: Tensor) -> Tensor:
        logits: Tensor = self.head(self.features(windows))
        return logits

"""The profile: how a bundle wants its samples cut and transformed."""

import math
from typing import Annotated, NamedTuple

import msgspec

from judder.cycles.shape import SHORTEST_SAMPLES, CycleShape

WINDOW_S = 1.28  # the UAV paper's window: 1024 samples at 800 Hz
MIN_WINDOW_SAMPLES = 64  # a shorter window has too few bins for a spectrum
MAX_WINDOW_SAMPLES = 8192  # bounds the cost of one scalogram; faster sensors get shorter windows
_CYCLE_CONTRAST = 256  # a cycle's unit lies 48 dB under the level that ends standby, so that standby still shows
_Positive = Annotated[float, msgspec.Meta(gt=0)]


class WindowSize(NamedTuple):
    """In samples."""

    length: int
    hop: int


class Profile(msgspec.Struct, frozen=True):
    """Samples are resampled to `rate_hz` and put in the order of `axes`, so that a network always sees the same."""

    rate_hz: _Positive
    axes: Annotated[str, msgspec.Meta(pattern="^[xyz]{1,3}$")]
    window_samples: Annotated[int, msgspec.Meta(ge=MIN_WINDOW_SAMPLES)]
    hop_samples: Annotated[int, msgspec.Meta(ge=1)]
    reference_ms2: _Positive = 1.0  # the scalogram's unit, so that a quiet fan gets the contrast of a loud drone
    cycle: CycleShape | None = None  # if set, each cycle is one window, and the two sizes above are nominal
    keeps_samples: bool = False  # for a classifier
    hides_motion: bool = False  # the scalogram is made with slow motion removed; false for version 1's networks
    shaft_hz: _Positive | None = None  # the usual `rpm` of the training data, for frames that come without one

    def input_samples(self, rate_hz: float) -> WindowSize:
        """Return the size of a window in samples that arrive at this rate, before they are resampled."""
        ratio = max(rate_hz / self.rate_hz, MIN_WINDOW_SAMPLES / self.window_samples)
        return WindowSize(round(self.window_samples * ratio), round(self.hop_samples * ratio))

    @classmethod
    def for_cycles(cls, rate_hz: float, axes: str, shape: CycleShape) -> "Profile":
        """Return the profile in which each cycle of this shape is one window."""
        return cls(
            rate_hz=rate_hz,
            axes=axes,
            window_samples=SHORTEST_SAMPLES,
            hop_samples=SHORTEST_SAMPLES,
            reference_ms2=shape.threshold_ms2 / _CYCLE_CONTRAST,
            cycle=shape,
        )

    @classmethod
    def for_rate(cls, rate_hz: float, axes: str) -> "Profile":
        """Return about 1.28 s to a window, as a power of two, half overlapped: 1024 and 512 samples at 800 Hz."""
        nearest_power_of_two = 2 ** round(math.log2(WINDOW_S * rate_hz))
        samples = min(max(nearest_power_of_two, MIN_WINDOW_SAMPLES), MAX_WINDOW_SAMPLES)
        return cls(rate_hz=rate_hz, axes=axes, window_samples=samples, hop_samples=samples // 2, hides_motion=True)

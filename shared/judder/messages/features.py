"""The messages on the topic of features: all that a detector may know of one window, and a sensor's retirement."""

from typing import Literal

import msgspec

from judder.arrays import Array, Floats
from judder.messages.frames import Replay
from judder.units import MINUTE_S
from judder.window_figures import Level as Level
from judder.window_figures import Vibration as Vibration

VERSION = 2  # `windowing.features_v1` reads version 1
SCALOGRAM_STEPS = 32  # a stored scalogram counts in 1/32 of log(1 + |CWT|), about 0.27 dB
# Late data is older than the sensor's present, and only adds to its history. Doubtful data is older too, but seems to
# be live: it can open an incident, and cannot close one.
Timing = Literal["present", "doubtful", "late"]


class Window(msgspec.Struct):
    """Where a window lies, and how its samples arrived."""

    sensor: str
    start_ns: int
    end_ns: int
    rate_hz: float
    axes: str
    conditions: dict[str, float] = {}  # the mean of each
    ranges: dict[str, tuple[float, float]] = {}  # the lowest and the highest value of each condition that changed
    follows: bool = False  # the previous window was of the same unbroken stretch
    whole: bool = True  # false for what was left of stretches too short to fill a window
    timing: Timing = "present"
    shared_id: bool = False  # two devices are sending under this sensor's id
    lost_samples: int = 0  # which are interpolated
    timed_rate_hz: float | None = None  # set where the timestamps contradict `rate_hz`
    replay: Replay | None = None
    model: str | None = None  # the id of the bundle whose profile it was cut by
    epoch: int = 0  # (epoch, index) only grows for a sensor, which tells a repeated window from a new one
    index: int = 0

    @property
    def duration_s(self) -> float:
        """The time that the window covers."""
        return (self.end_ns - self.start_ns) / 1e9

    @property
    def samples(self) -> int:
        """The number of samples on each axis, as they arrived."""
        return max(1, round(self.duration_s * self.rate_hz))

    @property
    def given_shaft_hz(self) -> float | None:
        """The shaft's speed, if the condition `rpm` says that it turns."""
        rpm = self.conditions.get("rpm", 0.0)
        return rpm / MINUTE_S if rpm > 0 else None


class Spectrum(msgspec.Struct):
    """`amplitudes` is `(axes, bins)`, from 0 Hz, under a Hann taper. A sine of amplitude A reads A."""

    bin_hz: float
    amplitudes: Floats

    @property
    def top_hz(self) -> float:
        """The frequency of the last bin."""
        return self.bin_hz * (int(self.amplitudes.shape[1]) - 1)


class LongView(msgspec.Struct):
    """The seconds that end with a window that is itself too short to resolve the shaft. Both spectra end at 1 kHz."""

    spectrum: Spectrum  # m/s²
    envelope: Spectrum | None  # in shares of the envelope's mean; None at low rates
    knocked: bool  # a knock in these seconds fills the spectrum


class Features(msgspec.Struct, kw_only=True):
    """`image` and `samples` have a row for each axis of the profile; other arrays, for each axis of the window."""

    window: Window
    levels: Floats  # (axes, Level)
    vibration: Floats  # (axes, Vibration)
    velocity_band_hz: tuple[float, float] | None  # of `Level.VELOCITY_RMS`; None if that cannot be measured
    octaves_ms2: list[float] = []  # the RMS of each octave, lowest first, up to half the rate
    glitches: int = 0  # single wild reads, which were mended before anything was measured
    fingerprint: int | None = None  # equal in two windows that hold the same samples
    repeats_itself: bool = False  # the same samples come twice within this window
    spectrum: Spectrum | None = None  # m/s²; None for a window that is not whole
    long_view: LongView | None = None
    image: Array | None = None  # the network's input, `(axes, rows, columns)` in `SCALOGRAM_STEPS`
    samples: Array | None = None  # a classifier's input, `(axes, n)` in the profile's unit
    v: int = VERSION

    @property
    def finest_spectrum(self) -> Spectrum | None:
        """The spectrum with the narrowest bins."""
        return self.long_view.spectrum if self.long_view else self.spectrum

    @property
    def mended_share(self) -> float:
        """The share of the samples that are guesses, in place of lost or wild ones."""
        return (self.window.lost_samples + self.glitches) / self.window.samples

    def stored_image(self) -> Array:
        """Return the image of a window that is known to be whole, and to have a profile."""
        assert self.image is not None
        return self.image


class Retirement(msgspec.Struct, kw_only=True):
    """Tells the scorer that a sensor is gone for good. It follows the sensor's last window."""

    sensor: str
    at_ns: int  # when the request was sent
    epoch: int  # counted with the sensor's windows, which tells a repeated retirement from a new one
    index: int
    v: int = VERSION


FeaturesMessage = Features | Retirement

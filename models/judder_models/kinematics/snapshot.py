"""A run of consecutive windows, joined so that its spectra are fine enough to name a fault from."""

import msgspec
import numpy as np

from judder.arrays import Array, Floats
from judder.dsp.glitches import mend_glitches
from judder.machines.parts import Parts
from judder.messages.conditions import RPM
from judder.units import LARGEST_VALUE
from judder.windowing.lane import RawWindow
from judder_models.kinematics.examination import Examination, examine

_LONGEST_S = 10.0  # resolves 0.1 Hz; over a longer time, the speed wanders by more than that
_MOST_VALUES = 360_000  # of all axes together: 720 kB, which leaves room in a sensor's state of 1 MB
_STORED = np.float16  # its rounding lies 66 dB under each sample, once the mean is out
_LARGEST_STORED = float(np.finfo(_STORED).max)


class Snapshot(msgspec.Struct):
    """It may be part of a sensor's stored state."""

    axes: str
    rate_hz: float
    offsets_ms2: Array  # (axes, 1), taken off the samples
    unit_ms2: float  # in which they are stored
    blocks: list[Array] = []  # each (axes, n)
    speeds: list[tuple[int, float]] = []  # the middle sample of each window, with the condition `rpm` there
    samples: int = 0  # on each axis
    index: int = 0  # of the latest window

    @classmethod
    def starting_with(cls, raw: RawWindow) -> "Snapshot":
        """Return a snapshot of one window, which `is_examinable`."""
        samples = _sound_samples(raw)
        offsets_ms2 = samples.mean(axis=1, keepdims=True)
        snapshot = cls(raw.window.axes, raw.window.rate_hz, offsets_ms2, float(np.std(samples - offsets_ms2)))
        snapshot.add(raw)
        return snapshot

    @property
    def duration_s(self) -> float:
        """The time that it covers."""
        return self.samples / self.rate_hz

    def has_room_for(self, raw: RawWindow) -> bool:
        """Say whether it would stay within its limits with this window's new samples."""
        samples = self.samples + _new_samples(raw)
        return self.duration_s < _LONGEST_S and samples * len(self.axes) <= _MOST_VALUES

    def is_continued_by(self, raw: RawWindow) -> bool:
        """Say whether this window is the next of the same unbroken stretch."""
        return raw.window.follows and raw.window.index == self.index + 1 and raw.window.axes == self.axes

    def add(self, raw: RawWindow) -> None:
        """Take the part of a window that the one before did not have."""
        samples = _sound_samples(raw)
        mend_glitches(samples)
        new = samples[:, -_new_samples(raw) :] if self.blocks else samples
        scaled = (new - self.offsets_ms2) / self.unit_ms2
        self.blocks.append(scaled.clip(-_LARGEST_STORED, _LARGEST_STORED).astype(_STORED))
        self.samples += new.shape[1]
        self.index = raw.window.index
        if RPM in raw.window.conditions:
            self.speeds.append((self.samples - samples.shape[1] // 2, raw.window.conditions[RPM]))

    def examine(self, parts: Parts) -> Examination | None:
        """Examine it at the tachometer's speed, or else the nameplate's. Return None if nothing can be said."""
        rpm = self._speeds_rpm() if self.speeds else parts.rpm
        if rpm is None:
            return None
        samples = np.concatenate(self.blocks, axis=1, dtype=np.float32) * np.float32(self.unit_ms2)
        return examine(samples, axes=self.axes, rate_hz=self.rate_hz, rpm=rpm, parts=parts)

    def _speeds_rpm(self) -> Array:
        """Return `(samples,)`. Before the first window's middle and after the last one's, the trend goes on."""
        places, speeds_rpm = np.array(self.speeds).T
        if len(places) > 1:
            first_slope, last_slope = (np.diff(speeds_rpm) / np.diff(places))[[0, -1]]
            first_rpm = speeds_rpm[0] - first_slope * places[0]
            last_rpm = speeds_rpm[-1] + last_slope * (self.samples - places[-1])
            places = np.array([0, *places, self.samples])
            speeds_rpm = np.array([first_rpm, *speeds_rpm, last_rpm])
        return np.asarray(np.interp(np.arange(self.samples), places, speeds_rpm))


def is_examinable(raw: RawWindow, parts: Parts) -> bool:
    """Say whether a window has sound samples of a shaft whose speed is known. A working cycle has no steady shaft."""
    rpm = raw.window.conditions.get(RPM, parts.rpm)
    is_cycle = raw.profile is not None and raw.profile.cycle is not None
    if not rpm or rpm < 0 or parts.is_aircraft or is_cycle or not raw.window.whole or raw.window.timed_rate_hz:
        return False
    return bool(np.ptp(_sound_samples(raw), axis=1).any())


def _sound_samples(raw: RawWindow) -> Floats:
    """Return a copy of the `(axes, n)` samples, with zeros for an axis that has any that are not finite."""
    is_sound = (np.abs(raw.samples) < LARGEST_VALUE).all(axis=1, keepdims=True)
    return np.ascontiguousarray(np.where(is_sound, raw.samples, 0), np.float32)


def _new_samples(raw: RawWindow) -> int:
    """Windows overlap by half, unless their profile says otherwise."""
    return raw.profile.input_samples(raw.window.rate_hz).hop if raw.profile else int(raw.samples.shape[1]) // 2

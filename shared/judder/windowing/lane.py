"""A lane: one sequence of a sensor's frames, and the windows or cycles that are cut from it.

A sensor has up to two lanes at once, as when it uploads an old log while it streams.
"""

from typing import NamedTuple

import msgspec

from judder.arrays import Floats
from judder.messages.features import Window
from judder.messages.frames import Frame, span_ns
from judder.windowing.cycle_finder import CycleFinder
from judder.windowing.lookback import Lookback
from judder.windowing.profile import Profile
from judder.windowing.stretch import STAMP_JITTER_NS, Stretch

_BRIDGED_SHARE = 1 / 32  # of a window, 40 ms at 800 Hz: a loss this short is interpolated, and a longer one is a gap
_RATE_WOBBLE_SHARE = 0.02  # a gateway may restate its measured rate in every frame


class RawWindow(NamedTuple):
    """A window's samples, with all that is needed to extract its features."""

    window: Window
    samples: Floats  # (axes, n) in m/s², at the rate at which they came
    profile: Profile | None  # None if the sensor has no bundle
    lookback: Lookback  # of the window's stretch; extracting the features extends it
    number: int = 0  # of the window in its stretch, from 1


class Lane(msgspec.Struct):
    """The stretch that is under way, and what is known of how it began. `Present` judges it by the three flags."""

    stretch: Stretch
    finder: CycleFinder = msgspec.field(default_factory=CycleFinder)
    since_ns: int | None = None  # where its recording began, if that was before a gap
    was_live: bool = False  # it was the present until another lane took over, and has not been late since
    may_be_resent: bool = False  # it began with samples, or at a counter and a time, that the sensor has had
    is_reboot: bool = False  # it began at the time of an earlier recording, with other samples

    @property
    def origin_ns(self) -> int:
        """When its recording began, gaps included."""
        return self.stretch.origin_ns if self.since_ns is None else self.since_ns

    @classmethod
    def starting_at(cls, frame: Frame) -> "Lane":
        """Return an empty lane that this frame continues."""
        stretch = Stretch(
            origin_ns=frame.start_ns,
            rate_hz=frame.rate_hz,
            axes=frame.axes,
            tail_from=frame.first_sample,
            next_sample=frame.first_sample,
        )
        return cls(stretch)

    def emptied(self) -> "Lane":
        """Return a copy that knows where it goes on, and holds no samples."""
        return Lane(self.stretch.emptied(), since_ns=self.since_ns)

    def is_continued_by(self, frame: Frame, sizes: Profile) -> bool:
        """Say whether a frame follows the stretch, after a short loss at most, or overlaps its end.

        The counter decides, since a clock may step. Where it goes back, the time and the samples must agree too.
        """
        stretch = self.stretch
        if frame.axes != stretch.axes or abs(frame.rate_hz / stretch.rate_hz - 1) > _RATE_WOBBLE_SHARE:
            return False
        lost_samples = frame.first_sample - stretch.next_sample
        if lost_samples >= 0:
            return lost_samples <= sizes.input_samples(stretch.rate_hz).length * _BRIDGED_SHARE
        half_sample_ns = span_ns(1, 2 * stretch.rate_hz)
        if frame.first_sample == 0:
            has_its_old_time = abs(frame.start_ns - stretch.origin_ns) <= half_sample_ns
        else:
            has_its_old_time = stretch.origin_ns <= frame.start_ns < stretch.end_ns - half_sample_ns
        return has_its_old_time and stretch.agrees_with(frame)

    def clock_step_ns(self, frame: Frame) -> int:
        """Return how far the frame's time lies from where this lane's counter would put it."""
        stretch = self.stretch
        expected_ns = stretch.end_ns + span_ns(frame.first_sample - stretch.next_sample, stretch.rate_hz)
        return abs(frame.start_ns - expected_ns)

    def has_passed(self, frame: Frame) -> bool:
        """Say whether this lane once had the frame's counter at the frame's time, and not as its start."""
        behind_samples = self.stretch.next_sample - frame.first_sample
        slack_ns = STAMP_JITTER_NS + _RATE_WOBBLE_SHARE * span_ns(behind_samples, self.stretch.rate_hz)
        return frame.first_sample > 0 and behind_samples > 0 and self.clock_step_ns(frame) <= slack_ns

    def add(self, frame: Frame, sizes: Profile, profile: Profile | None) -> list[RawWindow]:
        """Take the new samples of a frame that continues this lane, and return the windows that they complete.

        `sizes` says how to cut them. It is `profile`, unless the sensor has none.
        """
        stretch = self.stretch
        known_samples = stretch.next_sample - frame.first_sample
        stretch.append(frame.cut(known_samples, frame.length) if known_samples > 0 else frame)
        first_number = stretch.windows + 1
        if sizes.cycle:
            pieces = self.finder.cut(stretch, frame.sensor, sizes.cycle)
        else:
            pieces = stretch.cut(frame.sensor, sizes.input_samples(stretch.rate_hz))
        return [
            RawWindow(window, samples, profile, stretch.lookback, number)
            for number, (window, samples) in enumerate(pieces, first_number)
        ]

"""Sliding windows, or cycles, from frames of any length, with any repeats, overlaps, gaps, restarts and late logs."""

import msgspec
import numpy as np

from judder.arrays import Array
from judder.errors import InputError
from judder.messages.features import Timing
from judder.messages.frames import Frame, Replay, span_ns
from judder.units import MINUTE_NS
from judder.windowing.lane import Lane, RawWindow
from judder.windowing.lookback import Lookback
from judder.windowing.present import Present, comes_after
from judder.windowing.profile import Profile
from judder.windowing.recording_starts import RecordingStarts
from judder.windowing.stretch import STAMP_JITTER_NS

MAX_INPUT_SAMPLES = 1 << 17  # in one window, before resampling; it bounds the size of a sensor's state
REMEMBERED_FRAMES = 512  # twice what the MQTT broker may deliver again; it costs 2 kB of state
_DIGEST = np.dtype("<u4")
_WASTED_WINDOWS = 3  # windows' worth of samples in stretches too short for one, after which that is reported
_SHARED_S = 10.0  # of samples after the last sign of two devices, for which that is said
_OTHER_KEPT_S = 120.0  # of present samples, after which another lane that has had none is let go
_OTHER_STEP_NS = MINUTE_NS  # beyond this, a counter that fits the other lane does so by chance


class Segmenter(msgspec.Struct):
    """The windowing state of one sensor. Windows are cut at the rate at which the samples arrive.

    It has two lanes, so that a late log or a second device cannot chop up the live stream.
    """

    live: Lane | None = None  # the present
    other: Lane | None = None  # older data, or the lane that was live before
    other_idle_s: float = 0.0  # of samples since the other lane had any
    present: Present = msgspec.field(default_factory=Present)
    shared_s: float = 0.0  # of samples, for which windows still say that two devices share the id
    digests: bytes = b""  # of the latest frames
    starts: RecordingStarts = msgspec.field(default_factory=RecordingStarts, name="openings")
    wasted_samples: int = 0  # since the last window, in stretches too short to fill one
    windows: int = 0  # the index of the last window
    replay: Replay | None = None  # the mark of the last frame

    def push(self, frame: Frame, profile: Profile | None) -> list[RawWindow]:
        """Return the windows that a frame completes. With no profile, the frame's rate sets their size."""
        return self.take(frame, profile, None) or []

    def take(self, frame: Frame, profile: Profile | None, sent_ns: int | None) -> list[RawWindow] | None:
        """Like `push`, for a frame that was sent at a known Unix time. Return None if it is an exact repeat."""
        sizes = profile or Profile.for_rate(frame.rate_hz, frame.axes)
        if sizes.input_samples(frame.rate_hz).length > MAX_INPUT_SAMPLES:
            raise InputError(f"a sample rate of {frame.rate_hz:g} Hz is too fast for a model of {sizes.rate_hz:g} Hz")
        if frame.replay != self.replay:
            self._forget()
            self.replay = frame.replay
        lane = self._lane_of(frame, sizes)
        digest = np.array(frame.digest(), _DIGEST)
        if self._is_repeat(frame, digest, lane):
            return None

        completed = []
        if lane is None:
            lane = Lane.starting_at(frame)
            ended = self._make_room_for(lane, frame)
            completed = self._leftovers(ended, frame.sensor, sizes, profile)
        if not lane.may_be_resent:  # a long resend would push out the very frames that it is about to repeat
            self.digests = (self.digests + digest.tobytes())[-REMEMBERED_FRAMES * _DIGEST.itemsize :]
        completed += lane.add(frame, sizes, profile)
        timing = self._timing(lane, frame, sent_ns)
        for raw in completed:
            self.windows += 1
            self.wasted_samples = 0
            raw.window.index = self.windows
            raw.window.replay = frame.replay
            raw.window.timing = timing
            raw.window.shared_id = timing != "late" and self.shared_s > 0
        return completed

    def retire(self) -> int:
        """Forget the sensor's samples and its clock. Return the index that puts the retirement after its windows."""
        self._forget()
        self.windows += 1
        return self.windows

    def essentials(self) -> "Segmenter":
        """Return a copy without the samples, which costs the window under way and nothing else."""
        return msgspec.structs.replace(self, live=self.live and self.live.emptied(), other=None)

    def _forget(self) -> None:
        self.live = None
        self.other = None
        self.present = Present()
        self.shared_s = 0.0
        self.digests = b""
        self.starts = RecordingStarts()

    def _lane_of(self, frame: Frame, sizes: Profile) -> Lane | None:
        """Return the lane that a frame continues. Two recordings count alike, so both may fit; time then decides."""
        live = self.live if self.live and self.live.is_continued_by(frame, sizes) else None
        other = self.other
        if not other or not other.is_continued_by(frame, sizes) or other.clock_step_ns(frame) > _OTHER_STEP_NS:
            return live
        live_benefit_ns = 0 if self.shared_s else STAMP_JITTER_NS  # two devices take turns, so neither is favoured
        if live and live.clock_step_ns(frame) < other.clock_step_ns(frame) + live_benefit_ns:
            return live
        return other

    def _is_repeat(self, frame: Frame, digest: Array, lane: Lane | None) -> bool:
        if lane and frame.next_sample <= lane.stretch.next_sample:
            return True  # the lane has compared its samples
        if lane and not lane.may_be_resent and lane.clock_step_ns(frame) < span_ns(1, frame.rate_hz):
            return False  # the usual case, which needs no search
        return bool((np.frombuffer(self.digests, _DIGEST) == digest).any())

    def _make_room_for(self, new: Lane, frame: Frame) -> Lane | None:
        """Make a new lane the live one or, if its first frame is older than the present, the other one.

        Return the lane that gave way.
        """
        likeness = self.starts.note(frame)
        if self.live is None or comes_after(frame, self.live.stretch):
            return self._replace_live(new, frame)
        new.may_be_resent = likeness == "same samples" or self.live.has_passed(frame)
        new.is_reboot = likeness == "other samples"
        self.present.begin_older()
        ended = self.other
        self.other = new
        return ended

    def _replace_live(self, new: Lane, frame: Frame) -> Lane | None:
        ended = self.live
        self.live = new
        if self.other and self.other.was_live:
            self.other = None
        if ended is None:
            return None
        is_gap = ended.clock_step_ns(frame) <= STAMP_JITTER_NS
        if is_gap:
            new.since_ns = ended.origin_ns
        elif self.other is None:  # another device may have spoken; if so, the ended lane will go on
            self.other = ended.emptied()
            self.other.was_live = True
            self.other_idle_s = 0.0
            self.present.set_aside()
        return ended

    def _leftovers(self, ended: Lane | None, sensor: str, sizes: Profile, profile: Profile | None) -> list[RawWindow]:
        """A sensor that keeps sending and never fills a window must not pass for silent, so it gets a partial one."""
        if ended is None or ended.stretch.windows or not ended.stretch.tail:
            return []
        stretch = ended.stretch
        self.wasted_samples += stretch.next_sample - stretch.tail_from
        if self.wasted_samples < _WASTED_WINDOWS * sizes.input_samples(stretch.rate_hz).length:
            return []
        window, samples = stretch.remains(sensor)
        return [RawWindow(window, samples, profile, Lookback())]

    def _timing(self, lane: Lane, frame: Frame, sent_ns: int | None) -> Timing:
        """Say where in time the frame that this lane has just taken belongs. The lanes swap if that shows it live."""
        self.shared_s = max(0.0, self.shared_s - frame.duration_s)
        self.other_idle_s += frame.duration_s
        if lane is self.other and self.live:
            self.other_idle_s = 0.0
            outcome = self.present.judge_older(lane, self.live, frame, sent_ns)
            lane.was_live = False
            if outcome == "late":
                return "late"
            if outcome == "second device":
                self.shared_s = _SHARED_S + frame.duration_s
            lane.may_be_resent = False
            lane.is_reboot = False
            self.live.was_live = True
            self.live, self.other = self.other, self.live
        elif self.other_idle_s > _OTHER_KEPT_S:
            self.other = None
        return self.present.advance(frame, sent_ns)

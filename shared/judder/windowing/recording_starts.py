"""How a sensor's latest recordings began. That tells a reboot to the same time from a log that comes again."""

import zlib
from typing import Literal, NamedTuple

import msgspec

from judder.messages.frames import Frame
from judder.windowing.stretch import STAMP_JITTER_NS

Likeness = Literal["new", "same samples", "other samples"]
_REMEMBERED_STARTS = 32  # each costs about 15 bytes of state
_COMPARED_SAMPLES = 16  # few, so that it does not matter how the recording is cut into frames


class _Start(NamedTuple):
    start_ns: int
    checksum: int


class RecordingStarts(msgspec.Struct):
    """A recording begins with a frame whose counter is 0."""

    latest: list[_Start] = []

    def note(self, frame: Frame) -> Likeness:
        """Compare a frame with the recordings that began at its time, and remember it if it begins one."""
        if frame.first_sample != 0:
            return "new"
        first_samples = frame.samples[:, :_COMPARED_SAMPLES]
        start = _Start(frame.start_ns, zlib.crc32(first_samples.tobytes()))
        if start in self.latest:
            return "same samples"
        has_same_time = any(abs(known.start_ns - frame.start_ns) <= STAMP_JITTER_NS for known in self.latest)
        self.latest = [*self.latest, start][-_REMEMBERED_STARTS:]
        return "other samples" if has_same_time else "new"

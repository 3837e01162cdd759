"""Turns stored frames into those of a live sensor."""

import time
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from judder.messages.frames import MAX_FRAME_BYTES, Frame, Replay
from judder.recordings import Recording

FRAME_S = 0.64  # one hop of the usual window, so that each frame completes one
_HEADER_BYTES = 1000  # of a frame, at most: its names and its clock
_SAMPLE_BYTES = 4  # a float32
_CONDITION_BYTES = 9  # a float64 in MessagePack


class Playlist:
    """Recordings, one after another, as one sensor's."""

    def __init__(self, recordings: Sequence[Recording]) -> None:
        """Read each recording through, which finds its errors before anything is sent."""
        self._recordings = recordings
        self._durations_ns = [recording.duration_ns() for recording in recordings]
        self.duration_ns = sum(self._durations_ns)

    def live_start_ns(self, speed: float) -> int:
        """Return the start at which the last sample is dated as it is sent, at `speed` times real time."""
        playing_ns = round(self.duration_ns / speed) if speed else 0
        return round(time.time_ns() + playing_ns - self.duration_ns, -3)

    def frames(self, sensor: str, *, start_ns: int, frame_samples: int | None) -> Iterator[Frame]:
        """Yield the frames from this time on, each of `frame_samples` or, by default, of 0.64 s."""
        for recording, duration_ns in zip(self._recordings, self._durations_ns, strict=True):
            yield from _restamped(_reframed(recording, frame_samples), sensor, start_ns)
            start_ns += duration_ns


def as_replay(frames: Iterable[Frame], *, overwrite: bool) -> Iterator[Frame]:
    """Mark frames as one new run of a replay, ready to be sent."""
    mark = Replay(run=time.time_ns(), overwrite=overwrite)
    return (replace(frame, replay=mark) for frame in within_size_limit(frames))


def within_size_limit(frames: Iterable[Frame]) -> Iterator[Frame]:
    """Split only the frames that would be too large to send."""
    for frame in frames:
        yield from frame.split(_most_samples(frame))


def paced(frames: Iterable[Frame], speed: float) -> Iterator[Frame]:
    """Hold each frame back until its last sample is due, at `speed` times real time. 0 holds nothing back."""
    origin_ns = None
    for frame in frames:
        if origin_ns is None:
            origin_ns = frame.start_ns
            began_at = time.monotonic()
        if speed:
            due_at = began_at + (frame.end_ns - origin_ns) / 1e9 / speed
            time.sleep(max(0.0, due_at - time.monotonic()))
        yield frame


def _reframed(frames: Iterable[Frame], samples: int | None) -> Iterator[Frame]:
    """Yield frames of one length, which are shorter only before a break or at the size limit."""
    rest: Frame | None = None
    for frame in frames:
        if rest and rest.runs_into(frame):
            frame = Frame.joined([rest, frame])
        elif rest:
            yield rest
        wanted_samples = samples or round(FRAME_S * frame.rate_hz)
        *full, rest = frame.split(min(wanted_samples, _most_samples(frame)))
        yield from full
    if rest:
        yield rest


def _restamped(frames: Iterable[Frame], sensor: str, start_ns: int) -> Iterator[Frame]:
    shift_ns = None
    for frame in frames:
        if shift_ns is None:
            shift_ns = start_ns - frame.start_ns
        yield replace(frame, sensor=sensor, start_ns=frame.start_ns + shift_ns)


def _most_samples(frame: Frame) -> int:
    row_bytes = _SAMPLE_BYTES * len(frame.axes) + _CONDITION_BYTES * len(frame.conditions)
    return (MAX_FRAME_BYTES - _HEADER_BYTES) // row_bytes

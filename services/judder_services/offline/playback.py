"""Turns a recording's frames into those of a live sensor."""

import time
from collections.abc import Iterable, Iterator

import msgspec

from judder.messages.frames import MAX_FRAME_BYTES, Frame

FRAME_S = 0.64


def reframe(frames: Iterable[Frame], samples: int | None) -> Iterator[Frame]:
    """Yield frames of `samples` each, 0.64 s by default; shorter only before a break or at the size limit."""
    rest: Frame | None = None
    for frame in frames:
        if rest and rest.runs_into(frame):
            frame = Frame.joined([rest, frame])
        elif rest:
            yield rest
        *whole, rest = frame.split(min(samples or round(FRAME_S * frame.rate_hz), _most_samples(frame)))
        yield from whole
    if rest:
        yield rest


def fitted(frames: Iterable[Frame]) -> Iterator[Frame]:
    """Split only the frames that would pass the size limit."""
    return (part for frame in frames for part in frame.split(_most_samples(frame)))


def _most_samples(frame: Frame) -> int:
    return (MAX_FRAME_BYTES - 1000) // (4 * len(frame.axes) + 9 * len(frame.conditions))


def restamp(frames: Iterable[Frame], sensor: str, start_ns: int) -> Iterator[Frame]:
    shift_ns = None
    for frame in frames:
        shift_ns = start_ns - frame.start_ns if shift_ns is None else shift_ns
        yield msgspec.structs.replace(frame, sensor=sensor, start_ns=frame.start_ns + shift_ns)


def paced(frames: Iterable[Frame], speed: float) -> Iterator[Frame]:
    """Hold each frame back until its last sample is due, at `speed` times real time. 0 holds nothing back."""
    began, origin_ns = time.monotonic(), None
    for frame in frames:
        if origin_ns is None:
            began, origin_ns = time.monotonic(), frame.start_ns
        if speed:
            time.sleep(max(0.0, began + (frame.end_ns - origin_ns) / 1e9 / speed - time.monotonic()))
        yield frame

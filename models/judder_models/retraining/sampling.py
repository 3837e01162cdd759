"""A bounded, even sample of a sensor's archive, in chunks."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import msgspec
import numpy as np

from judder.archive import Archive
from judder.messages.frames import Frame
from judder.moments import Span

_MOST_FILES = 24
_MOST_SAMPLES = 3_000_000  # about an hour at 800 Hz
_CHUNKS, _SHORTEST_S, _LONGEST_S = 24, 8.0, 60.0


class Chunk(NamedTuple):
    frames: list[Frame]

    @property
    def span(self) -> Span:
        return Span(min(frame.start_ns for frame in self.frames), max(frame.end_ns for frame in self.frames))


def sample(archive: Archive, sensor: str, span: Span) -> list[Chunk]:
    """Time and memory stay the same however much the span holds."""
    parts = archive.parts(sensor, span)
    parts = [parts[i] for i in np.unique(np.linspace(0, len(parts) - 1, min(len(parts), _MOST_FILES)).astype(int))]
    covered_s = sum(part.span.end_ns - part.span.start_ns for part in parts) / 1e9
    frames = filter(None, (frame.during(span) for frame in archive.read(parts)))
    kept: list[Chunk] = []
    stride = 1
    for number, chunk in enumerate(_chunks(frames, min(max(covered_s / _CHUNKS, _SHORTEST_S), _LONGEST_S))):
        if number % stride == 0:
            kept.append(Chunk([_owned(frame) for frame in chunk]))
            if sum(frame.length for chunk in kept for frame in chunk.frames) > _MOST_SAMPLES:
                kept, stride = kept[::2], 2 * stride
    return kept


def _chunks(frames: Iterable[Frame], seconds: float) -> Iterator[list[Frame]]:
    """A chunk ends once it holds `seconds` of samples or, between bursts, covers that much time and holds a few."""
    chunk: list[Frame] = []
    held_s = 0.0
    for whole in frames:
        for frame in whole.split(round(seconds * whole.rate_hz)):
            bursts = len(chunk) >= 4 and frame.first_sample == 0 and frame.start_ns - chunk[0].start_ns > seconds * 1e9
            if held_s >= seconds or bursts:
                yield chunk
                chunk, held_s = [], 0.0
            chunk.append(frame)
            held_s += frame.length / frame.rate_hz
    if chunk:
        yield chunk


def _owned(frame: Frame) -> Frame:
    """A view would keep its whole row group alive."""
    conditions = {name: np.array(values) for name, values in frame.conditions.items()}
    return msgspec.structs.replace(frame, samples=frame.samples.copy(), conditions=conditions)

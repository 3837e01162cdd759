"""A bounded, even sample of a sensor's archive, in chunks."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from judder.archive import Archive
from judder.even_sample import EvenSample
from judder.messages.frames import Frame
from judder.moments import Span
from judder.units import NS_PER_S

_MOST_FILES = 24  # that are read, evenly spread; bounds the time that a sample takes
_MOST_SAMPLES = 3_000_000  # about an hour at 800 Hz, which is all that training keeps
_WANTED_CHUNKS = 24  # so that even a short archive has several to hold out
_SHORTEST_CHUNK_S = 8.0  # about a dozen windows, enough for an incident to open from a fresh start
_LONGEST_CHUNK_S = 60.0  # so that the hour that is kept comes from many different times
_LEAST_BURST_FRAMES = 4  # of a chunk of bursts; an incident can need that many windows to open


class Chunk(NamedTuple):
    """Consecutive frames of one sensor, which are trained on, held out or replayed as a whole."""

    frames: list[Frame]

    @property
    def span(self) -> Span:
        """From the earliest sample to the latest."""
        return Span(min(frame.start_ns for frame in self.frames), max(frame.end_ns for frame in self.frames))

    @property
    def samples(self) -> int:
        """How many it has on each axis."""
        return sum(frame.length for frame in self.frames)


def sample_chunks(archive: Archive, sensor: str, span: Span) -> list[Chunk]:
    """Return chunks that are spread evenly over the span. Time and memory stay the same however much it holds."""
    all_parts = archive.parts(sensor, span)
    chosen = np.linspace(0, len(all_parts) - 1, min(len(all_parts), _MOST_FILES)).astype(int)
    parts = [all_parts[number] for number in np.unique(chosen)]
    covered_s = sum(part.span.end_ns - part.span.start_ns for part in parts) / NS_PER_S
    chunk_s = min(max(covered_s / _WANTED_CHUNKS, _SHORTEST_CHUNK_S), _LONGEST_CHUNK_S)

    frames_in_span = filter(None, (frame.during(span) for frame in archive.read(parts)))
    sample: EvenSample[Chunk] = EvenSample(limit=_MOST_SAMPLES, size_of=lambda chunk: chunk.samples)
    for frames in _group_frames(frames_in_span, chunk_s):
        sample.offer(partial(_copied_chunk, frames))
    return sample.items


def _group_frames(frames: Iterable[Frame], chunk_s: float) -> Iterator[list[Frame]]:
    """End a group once it holds `chunk_s` of samples or, before a new burst, spans that time and holds a few bursts."""
    group: list[Frame] = []
    held_s = 0.0
    for whole_frame in frames:
        for frame in whole_frame.split(round(chunk_s * whole_frame.rate_hz)):
            if held_s >= chunk_s or _has_enough_bursts(group, frame, chunk_s):
                yield group
                group = []
                held_s = 0.0
            group.append(frame)
            held_s += frame.length / frame.rate_hz
    if group:
        yield group


def _has_enough_bursts(group: list[Frame], next_frame: Frame, chunk_s: float) -> bool:
    if len(group) < _LEAST_BURST_FRAMES or next_frame.first_sample != 0:
        return False
    return next_frame.start_ns - group[0].start_ns > chunk_s * NS_PER_S


def _copied_chunk(frames: list[Frame]) -> Chunk:
    """Copy the frames' arrays, since a view would keep its whole Parquet row group alive."""
    copies = []
    for frame in frames:
        conditions = {name: np.array(values) for name, values in frame.conditions.items()}
        copies.append(replace(frame, samples=frame.samples.copy(), conditions=conditions))
    return Chunk(copies)

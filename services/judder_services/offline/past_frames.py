"""The past as frames, from the archive or straight from the topic."""

import heapq
import os
from array import array
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from itertools import chain
from tempfile import TemporaryFile
from typing import IO

from judder.archive import Archive
from judder.archive.frames import matches
from judder.errors import InputError
from judder.messages.frames import Frame, decode_frame, encode_frame
from judder.moments import Span
from judder_services.bus import clients
from judder_services.bus.reading import read_ranges, whole_ranges
from judder_services.bus.topics import Topic
from judder_services.offline.playback import fitted
from judder_services.runtime.settings import Settings

_SHELF_BYTES = 256 << 20


class _Shelf:
    """Keeps frames on temporary disk until they are due. A file goes when its last frame has been taken."""

    def __init__(self) -> None:
        self._file = TemporaryFile()  # noqa: SIM115

    def keep(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        """Store the frames now, and return an iterator that reads them back one at a time."""
        if self._file.tell() > _SHELF_BYTES:
            self._file = TemporaryFile()  # noqa: SIM115
        start = self._file.tell()
        sizes = array("I", (self._file.write(encode_frame(frame)) for frame in fitted(frames)))
        self._file.flush()
        return _read_back(self._file, start, sizes)


def _read_back(file: IO[bytes], position: int, sizes: Iterable[int]) -> Iterator[Frame]:
    for size in sizes:
        yield decode_frame(os.pread(file.fileno(), size, position))
        position += size


def from_archive(archive: Archive, patterns: Sequence[str], span: Span, *, in_step: bool) -> Iterator[Frame]:
    """Sensor after sensor or, `in_step`, all at once in order of time, with one frame of each in memory."""
    sensors = archive.sensors(patterns)
    if not in_step:
        return chain.from_iterable(archive.frames(sensor, span) for sensor in sensors)
    shelf = _Shelf()

    def shelved(sensor: str) -> Iterator[Frame]:
        for frames in archive.read_by_file(archive.parts(sensor, span)):
            yield from shelf.keep(filter(None, (frame.during(span) for frame in frames)))

    return iter(heapq.merge(*map(shelved, sensors), key=lambda frame: frame.end_ns))


def from_topic(settings: Settings, patterns: Sequence[str], span: Span) -> Iterator[Frame]:
    """The whole topic is read, since a frame's own time need not be near the time at which it was sent."""
    with clients.reaching(settings), closing(clients.reader(settings)) as consumer:
        for record in read_ranges(consumer, whole_ranges(consumer, Topic.FRAMES.named(settings))):
            with suppress(InputError):  # the services have reported it
                frame = decode_frame(record.value or b"")
                if not frame.replay and matches(frame.sensor, patterns) and (inside := frame.during(span)):
                    yield inside

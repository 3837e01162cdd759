"""The past as frames, from the archive or straight from the topic. `patterns` choose sensors; none chooses all."""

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
from judder.messages.runs import during
from judder.moments import Span
from judder_services.bus import clients
from judder_services.bus.reading import read_ranges, whole_ranges
from judder_services.bus.topics import Topic
from judder_services.offline.playback import within_size_limit
from judder_services.runtime.settings import Settings

_BUFFER_FILE_BYTES = 256 << 20  # after this a new file is begun, so that the disk of the old one can be freed


class _DiskBuffer:
    """Keeps frames on temporary disk until they are due. A file goes when its last frame has been taken."""

    def __init__(self) -> None:
        self._file = TemporaryFile()  # noqa: SIM115

    def keep(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        """Store the frames now, and return an iterator that reads them back one at a time."""
        if self._file.tell() > _BUFFER_FILE_BYTES:
            self._file = TemporaryFile()  # noqa: SIM115
        position = self._file.tell()
        sizes = array("I")
        for frame in within_size_limit(frames):
            sizes.append(self._file.write(encode_frame(frame)))
        self._file.flush()
        return _read_back(self._file, position, sizes)


def from_archive(archive: Archive, patterns: Sequence[str], span: Span, *, in_step: bool) -> Iterator[Frame]:
    """Yield sensor after sensor or, `in_step`, all at once in order of time, with one frame of each in memory."""
    sensors = archive.sensors(patterns)
    if not in_step:
        return chain.from_iterable(archive.frames(sensor, span) for sensor in sensors)
    buffer = _DiskBuffer()

    def buffered(sensor: str) -> Iterator[Frame]:
        for file_frames in archive.read_by_file(archive.parts(sensor, span)):
            yield from buffer.keep(during(file_frames, span))

    return iter(heapq.merge(*map(buffered, sensors), key=lambda frame: frame.end_ns))


def from_topic(settings: Settings, patterns: Sequence[str], span: Span) -> Iterator[Frame]:
    """Yield the live frames. The whole topic is read, since a frame's time need not be near that of its sending."""
    chosen = (frame for frame in _topic_frames(settings) if not frame.replay and matches(frame.sensor, patterns))
    return during(chosen, span)


def _topic_frames(settings: Settings) -> Iterator[Frame]:
    with clients.reaching(settings), closing(clients.reader(settings)) as consumer:
        for record in read_ranges(consumer, whole_ranges(consumer, Topic.FRAMES.named(settings))):
            with suppress(InputError):  # a retirement, or a bad frame that the services have reported
                yield decode_frame(record.value or b"")


def _read_back(file: IO[bytes], position: int, sizes: Iterable[int]) -> Iterator[Frame]:
    for size in sizes:
        yield decode_frame(os.pread(file.fileno(), size, position))
        position += size

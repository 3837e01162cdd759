"""The past as frames, from the archive or straight from the topic."""

import heapq
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from itertools import chain

from judder.archive import Archive
from judder.archive.frames import matches
from judder.errors import InputError
from judder.messages.frames import Frame, decode_frame
from judder.moments import Span
from judder_services.bus import clients
from judder_services.bus.reading import read_ranges, whole_ranges
from judder_services.bus.topics import Topic
from judder_services.settings import Settings


def from_archive(settings: Settings, patterns: Sequence[str], span: Span, *, in_step: bool) -> Iterator[Frame]:
    """Sensor after sensor or, `in_step`, all at once in order of time."""
    archive = Archive(settings.store("archive"))
    streams = [archive.frames(sensor, span) for sensor in archive.sensors(patterns)]
    return iter(heapq.merge(*streams, key=lambda frame: frame.end_ns) if in_step else chain(*streams))


def from_topic(settings: Settings, patterns: Sequence[str], span: Span) -> Iterator[Frame]:
    """The whole topic is read, since a frame's own time need not be near the time at which it was sent."""
    with clients.reaching(settings), closing(clients.reader(settings)) as consumer:
        for record in read_ranges(consumer, whole_ranges(consumer, Topic.FRAMES.named(settings))):
            with suppress(InputError):  # the services have reported it
                frame = decode_frame(record.value or b"")
                if not frame.replay and matches(frame.sensor, patterns) and (inside := frame.during(span)):
                    yield inside

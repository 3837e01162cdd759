"""The archive's frames: frames/sensor=ID/day=DATE/START-END-PARTITION-FIRST-LAST.parquet."""

import re
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from pyarrow import ArrowInvalid

from judder.archive import layout
from judder.errors import InputError
from judder.messages.frames import Frame
from judder.moments import ALL_TIME, Span, format_moment
from judder.storage import Store

_FILE = re.compile(r"(\d+)-(\d+)-\d+-\d+-\d+\.parquet")
_DAY_NS = 86_400 * 10**9
_MOST_ROWS = 1 << 21


class Part(NamedTuple):
    """One file."""

    span: Span
    name: str
    sensor: str
    written_s: float


class Archive:
    def __init__(self, store: Store) -> None:
        self.store = store

    def write(self, frames: Iterable[tuple[int, Frame]], partition: int) -> None:
        """Publish one sensor's frames, each with its Kafka offset. A second try may repeat them, but replaces none."""
        waiting: dict[tuple[str, int], list[tuple[int, Frame]]] = {}
        rows = 0
        for offset, frame in frames:
            waiting.setdefault((frame.axes, frame.start_ns // _DAY_NS), []).append((offset, frame))
            if (rows := rows + frame.length) >= _MOST_ROWS:
                self._publish(waiting.values(), partition)
                waiting, rows = {}, 0
        self._publish(waiting.values(), partition)

    def _publish(self, files: Iterable[list[tuple[int, Frame]]], partition: int) -> None:
        for frames in files:
            start_ns, end_ns = min(f.start_ns for _, f in frames), max(f.end_ns for _, f in frames)
            name = f"{start_ns}-{end_ns}-{partition}-{frames[0][0]}-{frames[-1][0]}.parquet"
            self.store.write(f"frames/sensor={frames[0][1].sensor}/{_day(start_ns)}/{name}", layout.encode(frames))

    def sensors(self, patterns: Sequence[str] = ()) -> list[str]:
        names = [name.removeprefix("sensor=") for name in self.store.names("frames") if name.startswith("sensor=")]
        return [name for name in names if matches(name, patterns)]

    def parts(self, sensor: str, span: Span = ALL_TIME) -> list[Part]:
        """Return the files that touch the span, in order of time."""
        parts = []
        for day in self.store.names(folder := f"frames/sensor={sensor}"):
            if _day(max(0, span.start_ns - _DAY_NS)) <= day <= _day(span.end_ns):
                for name, written_s in self.store.changed_s(f"{folder}/{day}").items():
                    if match := _FILE.fullmatch(name):
                        parts.append(
                            Part(Span(int(match[1]), int(match[2])), f"{folder}/{day}/{name}", sensor, written_s)
                        )
        return sorted(part for part in parts if part.span.overlaps(span))

    def frames(self, sensor: str, span: Span = ALL_TIME) -> Iterator[Frame]:
        return filter(None, (frame.during(span) for frame in self.read(self.parts(sensor, span))))

    def read(self, parts: Iterable[Part]) -> Iterator[Frame]:
        """Yield the frames of one sensor's files, each only once however often it was sent or stored."""
        seen: set[tuple[int, int, int]] = set()
        for part in parts:
            seen = {key for key in seen if key[0] >= part.span.start_ns}
            try:
                with self.store.open(part.name) as file:
                    for frame in layout.decode(file, part.sensor):
                        if (key := (frame.start_ns, frame.first_sample, frame.length)) not in seen:
                            seen.add(key)
                            yield frame
            except (ArrowInvalid, InputError) as error:
                raise InputError(f"{self.store.url}/{part.name} is damaged: {error}") from error


def matches(sensor: str, patterns: Sequence[str]) -> bool:
    """No patterns match every sensor."""
    return not patterns or any(fnmatchcase(sensor, pattern) for pattern in patterns)


def _day(unix_ns: int) -> str:
    return f"day={format_moment(unix_ns)[:10]}"

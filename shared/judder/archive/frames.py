"""The archive's frames, in files named frames/sensor=ID/day=DATE/START-END-PARTITION-FIRST-LAST.parquet.

START and END are Unix nanoseconds, so a span of time can be found without opening a file. FIRST and LAST are the Kafka
offsets of the file's first and last frame, so the same frames always get the same name.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import chain, zip_longest
from typing import NamedTuple

from pyarrow import ArrowException, py_buffer

from judder.archive import layout
from judder.archive.layout import NumberedFrame
from judder.errors import DamagedDataError, InputError, NewerFormatError
from judder.messages.frames import MAX_CONDITIONS, Frame
from judder.moments import ALL_TIME, Span, format_moment
from judder.storage import Store
from judder.units import DAY_NS

_ROOT = "frames"
_SENSOR_PREFIX = "sensor="
_FILE_NAME = re.compile(r"(?P<start_ns>\d+)-(?P<end_ns>\d+)-\d+-\d+-\d+\.parquet")
_MOST_WAITING_ROWS = 1 << 21  # in memory before they are written; fewer would make more and smaller files
_LEAST_FRAME_ROWS = 64  # a shorter frame takes about as much memory


class Part(NamedTuple):
    """One file of frames. Parts sort by time."""

    span: Span
    name: str  # within the store
    sensor: str
    written_s: float  # Unix time


class _FileKey(NamedTuple):
    """What the frames of one file have in common."""

    axes: str
    day: int  # since 1970


class _FrameKey(NamedTuple):
    """Tells a repeated frame from a new one.

    The time alone would not: a device with no real-time clock gives other samples the same time after each reboot.
    """

    start_ns: int
    digest: int


class _Batch:
    """Frames that wait in memory, sorted into the files that they will become."""

    def __init__(self) -> None:
        self.files: dict[_FileKey, list[NumberedFrame]] = {}
        self._conditions: set[str] = set()  # each becomes a column for all the rows of a file
        self._rows = 0

    def has_room_for(self, frame: Frame) -> bool:
        conditions = self._conditions | frame.conditions.keys()
        return self._rows < _MOST_WAITING_ROWS and len(conditions) <= MAX_CONDITIONS

    def add(self, offset: int, frame: Frame) -> None:
        key = _FileKey(frame.axes, frame.start_ns // DAY_NS)
        self.files.setdefault(key, []).append(NumberedFrame(offset, frame))
        self._conditions.update(frame.conditions)
        self._rows += max(frame.length, _LEAST_FRAME_ROWS)


def _raise(error: InputError) -> None:
    raise error


class Archive:
    """Writes and reads the frames in a store."""

    def __init__(self, store: Store, on_damage: Callable[[InputError], None] = _raise) -> None:
        """`on_damage` gets a `DamagedDataError` or a `NewerFormatError` for each file that cannot be read.

        By default it raises the error. If it returns, reading goes on with the next file.
        """
        self.store = store
        self._on_damage = on_damage

    def write(self, frames: Iterable[tuple[int, Frame]], partition: int) -> None:
        """Store one sensor's frames, each given after its Kafka offset. They are durable when this returns.

        A second try may store some frames again, but it loses none, and reading gives each only once.
        """
        batch = _Batch()
        for offset, frame in frames:
            if not batch.has_room_for(frame):
                self._publish(batch, partition)
                batch = _Batch()
            batch.add(offset, frame)
        self._publish(batch, partition)

    def _publish(self, batch: _Batch, partition: int) -> None:
        for numbered in batch.files.values():
            self.store.write(_part_name(numbered, partition), layout.encode(numbered))

    def sensors(self, patterns: Sequence[str] = ()) -> list[str]:
        """Return the sorted ids of the sensors that have frames and match a pattern, or of all if there is none."""
        folders = [name for name in self.store.names(_ROOT) if name.startswith(_SENSOR_PREFIX)]
        sensors = [folder.removeprefix(_SENSOR_PREFIX) for folder in folders]
        return [sensor for sensor in sensors if matches(sensor, patterns)]

    def parts(self, sensor: str, span: Span = ALL_TIME) -> list[Part]:
        """Return the files that overlap the span, in order of time."""
        # A file lies in the folder of the day on which it starts, and may reach into the next.
        first_day = _day_folder(max(0, span.start_ns - DAY_NS))
        last_day = _day_folder(span.end_ns)
        parts: list[Part] = []
        for day in self.store.names(sensor_folder(sensor)):
            if first_day <= day <= last_day:
                parts += self._parts_of_day(sensor, day)
        return sorted(part for part in parts if part.span.overlaps(span))

    def _parts_of_day(self, sensor: str, day: str) -> Iterator[Part]:
        folder = f"{sensor_folder(sensor)}/{day}"
        for name, written_s in self.store.changed_s(folder).items():
            if match := _FILE_NAME.fullmatch(name):
                span = Span(int(match["start_ns"]), int(match["end_ns"]))
                yield Part(span, f"{folder}/{name}", sensor, written_s)

    def frames(self, sensor: str, span: Span = ALL_TIME) -> Iterator[Frame]:
        """Yield a sensor's frames, each once, and cut to the span."""
        frames = self.read(self.parts(sensor, span))
        return filter(None, (frame.during(span) for frame in frames))

    def read(self, parts: Sequence[Part]) -> Iterator[Frame]:
        """Yield the frames of one sensor's sorted files, each only once however often it was sent or stored."""
        return chain.from_iterable(self.read_by_file(parts))

    def read_by_file(self, parts: Sequence[Part]) -> Iterator[Iterator[Frame]]:
        """Like `read`, with an iterator for each file.

        Use up each iterator before you take the next. Between two of them, next to nothing is in memory.
        """
        seen: set[_FrameKey] = set()
        for part, following in zip_longest(parts, parts[1:]):
            next_start_ns = following.span.start_ns if following else ALL_TIME.end_ns
            yield self._unseen_frames(part, seen, next_start_ns)

    def _unseen_frames(self, part: Part, seen: set[_FrameKey], next_start_ns: int) -> Iterator[Frame]:
        """Yield the frames that are not in `seen`. Afterwards it holds only those that a later file could repeat."""
        for frame in self._decoded_frames(part):
            key = _FrameKey(frame.start_ns, frame.digest())
            if key not in seen:
                seen.add(key)
                yield frame
        repeatable = [key for key in seen if key.start_ns >= next_start_ns]
        seen.clear()
        seen.update(repeatable)

    def _decoded_frames(self, part: Part) -> Iterator[Frame]:
        # The file is fetched whole and first, so that trouble with the store is not taken for damage.
        data = py_buffer(self.store.read(part.name))
        try:
            yield from layout.decode(data, part.sensor)
        except (ArrowException, OSError, InputError) as error:
            error_class = NewerFormatError if isinstance(error, NewerFormatError) else DamagedDataError
            self._on_damage(error_class(f"{self.store.url}/{part.name} is damaged: {error}"))


def matches(sensor: str, patterns: Sequence[str]) -> bool:
    """Say whether a sensor's id matches one of these shell patterns. With no patterns, every sensor matches."""
    return not patterns or any(fnmatchcase(sensor, pattern) for pattern in patterns)


def sensor_folder(sensor: str) -> str:
    """Return the folder of a store that holds a sensor's frames."""
    return f"{_ROOT}/{_SENSOR_PREFIX}{sensor}"


def _day_folder(unix_ns: int) -> str:
    """Return the name of the folder for this time's day in UTC. The names sort as the days do."""
    date, _, _ = format_moment(unix_ns).partition("T")
    return f"day={date}"


def _part_name(numbered: list[NumberedFrame], partition: int) -> str:
    start_ns = min(frame.start_ns for _, frame in numbered)
    end_ns = max(frame.end_ns for _, frame in numbered)
    first = numbered[0]
    last = numbered[-1]
    folder = f"{sensor_folder(first.frame.sensor)}/{_day_folder(start_ns)}"
    return f"{folder}/{start_ns}-{end_ns}-{partition}-{first.offset}-{last.offset}.parquet"

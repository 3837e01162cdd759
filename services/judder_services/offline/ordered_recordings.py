"""Writes throttle plateaus, from the mildest to the most severe, as a recording with a table of its segments."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from judder.messages.frames import Frame
from judder.recordings.writing import write_recording
from judder.units import NS_PER_S
from judder_models.research.augmentation import Segment, by_severity, lay_end_to_end
from judder_services.offline.csv_tables import save_table

_TABLE_ENDING = ".segments.csv"
_SEVERITY_DECIMALS = 4  # of m/s², which keeps the table short to read


class OrderedRecording(NamedTuple):
    """A recording that was written, and its table."""

    path: Path
    table_path: Path
    segment_count: int
    duration_s: float  # with the pauses between segments


class _SegmentRow(NamedTuple):
    path: str
    label: str | None
    from_s: float
    to_s: float
    level: int
    severity: float
    source: str


def write_ordered(segments: Sequence[Segment], path: Path, *, separate_axes: bool) -> Iterator[OrderedRecording]:
    """Write the segments in order of severity, and yield each recording once it is written.

    With `separate_axes`, each axis is ordered by its own severity, into a file whose stem ends in -x, -y or -z. No
    file is replaced: that raises InputError for a recording, and FileExistsError for a table.
    """
    if not separate_axes:
        yield _write(segments, path, axis=None)
        return
    for axis, name in enumerate(segments[0].axes):
        yield _write(segments, _path_of_axis(path, name), axis=axis)


def paths_written(path: Path, *, separate_axes: bool) -> list[Path]:
    """Return every file that `write_ordered` may write."""
    recordings = [_path_of_axis(path, axis) for axis in "xyz"] if separate_axes else [path]
    return recordings + [recording.with_suffix(_TABLE_ENDING) for recording in recordings]


def _path_of_axis(path: Path, axis: str) -> Path:
    return path.with_stem(f"{path.stem}-{axis}")


def _write(segments: Sequence[Segment], path: Path, *, axis: int | None) -> OrderedRecording:
    ordered = by_severity(segments, axis)
    frames = lay_end_to_end(ordered)
    if axis is not None:
        frames = [_one_axis(frame, axis) for frame in frames]
    write_recording(path, frames)

    rows = [
        _SegmentRow(
            path=path.name,
            label=segment.label,
            from_s=frame.start_ns / NS_PER_S,
            to_s=frame.end_ns / NS_PER_S,
            level=segment.level,
            severity=round(segment.severity_ms2(axis), _SEVERITY_DECIMALS),
            source=segment.source,
        )
        for segment, frame in zip(ordered, frames, strict=True)
    ]
    table_path = path.with_suffix(_TABLE_ENDING)
    save_table(table_path, [row._asdict() for row in rows])
    return OrderedRecording(path, table_path, segment_count=len(rows), duration_s=rows[-1].to_s)


def _one_axis(frame: Frame, axis: int) -> Frame:
    return replace(frame, axes=frame.axes[axis], samples=frame.samples[axis : axis + 1])

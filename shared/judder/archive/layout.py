"""Frames as Parquet, with a row for each sample, and back again. docs/formats.md describes the columns."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from judder.errors import DamagedDataError, NewerFormatError
from judder.messages.frames import Frame
from judder.messages.tables import TIME_COLUMN, places_in_frames, repeat_for_samples, sample_table

_VERSION = "1"
_VERSION_KEY = b"judder.archive"  # in the file's metadata
_AXIS_COLUMNS = ("x", "y", "z")
_PLAIN_CONDITIONS = ("throttle", "rpm")  # their columns have the names under which a recording's reader finds them
_CONDITION_PREFIX = "condition_"  # for all others, so that a condition called x cannot take the place of an axis
_COUNTER_COLUMNS = (TIME_COLUMN, "sample", "offset")  # they rise evenly, so their differences compress well
_GROUP_ROWS = 1 << 17  # a reader holds one row group in memory; smaller ones would compress less well


class NumberedFrame(NamedTuple):
    """A frame with its Kafka offset. In a file, a change of offset is what marks the start of the next frame."""

    offset: int
    frame: Frame


def encode(numbered: Sequence[NumberedFrame]) -> pa.Buffer:
    """Return the file for one or more frames with the same axes."""
    condition_columns = {name: _column_of(name) for _, frame in numbered for name in frame.conditions}
    schema = _table(numbered[:1], condition_columns).schema
    sink = pa.BufferOutputStream()
    with pq.ParquetWriter(
        sink,
        schema,
        compression="zstd",
        use_dictionary=[name for name in schema.names if name not in _COUNTER_COLUMNS],
        column_encoding=dict.fromkeys(_COUNTER_COLUMNS, "DELTA_BINARY_PACKED"),
        write_statistics=[TIME_COLUMN],
        write_page_checksum=True,
    ) as writer:
        for group in _row_groups(numbered):
            writer.write_table(_table(group, condition_columns))
    return sink.getvalue()


def _column_of(condition: str) -> str:
    return condition if condition in _PLAIN_CONDITIONS else _CONDITION_PREFIX + condition


def _row_groups(numbered: Sequence[NumberedFrame]) -> Iterator[Sequence[NumberedFrame]]:
    """Yield the frames of each row group. A frame goes whole into the group in which its first row falls."""
    lengths = np.array([frame.length for _, frame in numbered])
    first_rows = lengths.cumsum() - lengths
    later_starts = np.flatnonzero(np.diff(first_rows // _GROUP_ROWS)) + 1
    for start, stop in pairwise([0, *later_starts, len(numbered)]):
        yield numbered[start:stop]


def _table(numbered: Sequence[NumberedFrame], condition_columns: dict[str, str]) -> pa.Table:
    """Return the table of a recording, with the further columns from which `decode` restores each frame."""
    frames = [frame for _, frame in numbered]
    first_samples = repeat_for_samples(frames, [frame.first_sample for frame in frames])
    frame_columns = {
        "sample": first_samples + places_in_frames(frames),
        "rate_hz": repeat_for_samples(frames, [frame.rate_hz for frame in frames]),
        "offset": repeat_for_samples(frames, [offset for offset, _ in numbered]),
    }
    table = sample_table(frames, condition_columns=condition_columns)
    for name, values in frame_columns.items():
        table = table.append_column(name, pa.array(values))
    return table.replace_schema_metadata({_VERSION_KEY: _VERSION})


def decode(file: pa.Buffer, sensor: str) -> Iterator[Frame]:
    """Yield the frames of a file. Each has those of the file's conditions that it had a value for.

    Raises a `NewerFormatError` or a `DamagedDataError` if the version is not this release's, and Arrow's own errors
    if the bytes fail its checks.
    """
    parquet = pq.ParquetFile(file, page_checksum_verification=True)
    _check_version(parquet.schema_arrow)
    for group in range(parquet.num_row_groups):
        yield from _frames(parquet.read_row_group(group, use_threads=False), sensor)


def _check_version(schema: pa.Schema) -> None:
    metadata = schema.metadata or {}
    version = metadata.get(_VERSION_KEY, b"none").decode()
    if version == _VERSION:
        return
    is_newer = version.isdecimal() and int(version) > int(_VERSION)
    error_class = NewerFormatError if is_newer else DamagedDataError
    raise error_class(f"unknown archive version {version}; this release reads version {_VERSION}")


def _frames(table: pa.Table, sensor: str) -> Iterator[Frame]:
    columns = {name: table[name].to_numpy() for name in table.column_names}
    axes = "".join(name for name in columns if name in _AXIS_COLUMNS)
    samples = np.stack([columns[axis] for axis in axes])
    conditions = {
        name.removeprefix(_CONDITION_PREFIX): values
        for name, values in columns.items()
        if name in _PLAIN_CONDITIONS or name.startswith(_CONDITION_PREFIX)
    }

    frame_starts = np.flatnonzero(np.diff(columns["offset"], prepend=-1))
    for start, stop in pairwise([*frame_starts.tolist(), len(table)]):
        own_conditions = {name: values[start:stop] for name, values in conditions.items()}
        yield Frame(
            sensor=sensor,
            start_ns=columns[TIME_COLUMN].item(start),
            first_sample=columns["sample"].item(start),
            rate_hz=columns["rate_hz"].item(start),
            axes=axes,
            samples=samples[:, start:stop],
            conditions={name: values for name, values in own_conditions.items() if not np.isnan(values).all()},
        )

"""Frames as Parquet, a row for each sample, and back again with nothing lost."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from judder.arrays import Array
from judder.errors import InputError
from judder.messages.frames import Frame

VERSION = b"1"
_VERSION_KEY = b"judder.archive"
_PLAIN_CONDITIONS, _CONDITION = ("throttle", "rpm"), "condition_"
_COUNTERS = ("time_ns", "sample", "offset")
_GROUP_ROWS = 1 << 17


def encode(frames: Sequence[tuple[int, Frame]]) -> Any:
    """Return the file for frames with the same axes, each with its Kafka offset."""
    conditions = list(dict.fromkeys(name for _, frame in frames for name in frame.conditions))
    groups = np.cumsum([0, *(frame.length for _, frame in frames[:-1])]) // _GROUP_ROWS
    edges = [0, *np.flatnonzero(np.diff(groups)) + 1, len(frames)]  # a frame never straddles two row groups
    sink, first = pa.BufferOutputStream(), _table(frames[:1], conditions)
    options = {
        "compression": "zstd",
        "use_dictionary": [name for name in first.column_names if name not in _COUNTERS],
        "column_encoding": dict.fromkeys(_COUNTERS, "DELTA_BINARY_PACKED"),
        "write_statistics": ["time_ns"],
    }
    with pq.ParquetWriter(sink, first.schema, write_page_checksum=True, **options) as writer:
        for start, stop in pairwise(edges):
            writer.write_table(_table(frames[start:stop], conditions))
    return sink.getvalue()


def _table(numbered: Sequence[tuple[int, Frame]], conditions: list[str]) -> Any:
    frames = [frame for _, frame in numbered]
    lengths = np.array([frame.length for frame in frames])
    ends = lengths.cumsum()
    within = np.arange(ends[-1]) - np.repeat(ends - lengths, lengths)

    def each(field: str) -> Array:
        return np.repeat([getattr(frame, field) for frame in frames], lengths)

    rate_hz = each("rate_hz")
    columns = {"time_ns": each("start_ns") + np.rint(within * 1e9 / rate_hz).astype(np.int64)}
    columns |= zip(frames[0].axes, np.concatenate([frame.samples for frame in frames], axis=1), strict=True)
    for name in conditions:
        values = columns[name if name in _PLAIN_CONDITIONS else _CONDITION + name] = np.empty(ends[-1], np.float32)
        for frame, end in zip(frames, ends.tolist(), strict=True):
            values[end - frame.length : end] = frame.conditions.get(name, np.nan)
    offsets = np.repeat([offset for offset, _ in numbered], lengths)
    columns |= {"sample": each("first_sample") + within, "rate_hz": rate_hz, "offset": offsets}
    return pa.table(columns, metadata={_VERSION_KEY: VERSION})


def decode(file: Any, sensor: str) -> Iterator[Frame]:
    parquet = pq.ParquetFile(file, page_checksum_verification=True)
    if (version := (parquet.schema_arrow.metadata or {}).get(_VERSION_KEY, b"none")) != VERSION:
        raise InputError(f"unknown archive version {version.decode()}; this release reads version {VERSION.decode()}")
    for group in range(parquet.num_row_groups):
        table = parquet.read_row_group(group, use_threads=False)
        columns = {name: table[name].to_numpy() for name in table.column_names}
        axes = "".join(name for name in columns if name in ("x", "y", "z"))
        samples = np.stack([columns[axis] for axis in axes])
        named = [name for name in columns if name in _PLAIN_CONDITIONS or name.startswith(_CONDITION)]
        starts = np.flatnonzero(np.diff(columns["offset"], prepend=-1))
        clocks = zip(*(columns[name][starts].tolist() for name in ("time_ns", "sample", "rate_hz")), strict=True)
        for start, stop, (start_ns, first, rate_hz) in zip(starts, [*starts[1:], len(table)], clocks, strict=True):
            frame = Frame(sensor, start_ns, first, rate_hz, axes, samples[:, start:stop])
            frame.conditions |= {name.removeprefix(_CONDITION): columns[name][start:stop] for name in named}
            yield frame

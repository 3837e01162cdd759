"""Writes recordings and tables that judder, and spreadsheets, read back as they were meant."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from judder.errors import InputError
from judder.messages.frames import Frame


def write_recording(path: Path, frames: Iterable[Frame]) -> None:
    """Write frames that all have the same axes and conditions as Parquet. An existing file is never replaced."""
    if path.suffix != ".parquet" or path.exists():
        raise InputError(f"{path} must be a new file whose name ends in .parquet")
    tables = map(_table, frames)
    first = next(tables)
    try:
        with pq.ParquetWriter(path, first.schema, compression="zstd") as writer:
            writer.write_table(first)
            for table in tables:
                writer.write_table(table)
    except BaseException:
        path.unlink(missing_ok=True)
        raise


def _table(frame: Frame) -> pa.Table:
    times = frame.start_ns + np.rint(np.arange(frame.length) * 1e9 / frame.rate_hz).astype(np.int64)
    conditions = {name: np.full(frame.length, value, np.float32) for name, value in frame.conditions.items()}
    return pa.table({"time_ns": times, **dict(zip(frame.axes, frame.samples, strict=True)), **conditions})


def write_table(file: TextIO, rows: Sequence[Mapping[str, object]]) -> None:
    """Write CSV in which text that a spreadsheet would run as a formula stays text."""
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(rows[0])
    for row in rows:
        writer.writerow(_inert(name, value) for name, value in row.items())


def _inert(column: str, value: object) -> object:
    if isinstance(value, str) and value.lstrip()[:1] in ("=", "+", "-", "@"):
        return f"./{value}" if column == "path" else f"'{value}"
    return value

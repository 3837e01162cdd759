"""Writes recordings and tables that judder, and spreadsheets, read back as they were meant."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TextIO

import pyarrow as pa
import pyarrow.parquet as pq

from judder.errors import InputError
from judder.messages.frames import Frame
from judder.messages.tables import sample_table

_FORMULA_STARTS = ("=", "+", "-", "@")  # a spreadsheet runs a cell that starts with one of these


def write_recording(path: Path, frames: Iterable[Frame]) -> None:
    """Write one or more frames, all with the same axes and conditions, as a Parquet file with a row for each sample.

    Raises an `InputError` if the file exists or its name does not end in .parquet. A failed write leaves no file.
    """
    if path.suffix != ".parquet" or path.exists():
        raise InputError(f"{path} must be a new file whose name ends in .parquet")
    tables = map(_frame_table, frames)
    first_table = next(tables)
    try:
        with path.open("xb") as file, pq.ParquetWriter(file, first_table.schema, compression="zstd") as writer:
            writer.write_table(first_table)
            for table in tables:
                writer.write_table(table)
    except BaseException:
        path.unlink(missing_ok=True)
        raise


def _frame_table(frame: Frame) -> pa.Table:
    return sample_table([frame], condition_columns={name: name for name in frame.conditions})


def write_table(file: TextIO, rows: Sequence[Mapping[str, object]]) -> None:
    """Write one or more rows, all with the same keys in the same order, as CSV under a header of those keys.

    Text that a spreadsheet would run as a formula gets a prefix that keeps it text.
    """
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(rows[0].keys())
    for row in rows:
        writer.writerow(_escape_formula(column, value) for column, value in row.items())


def _escape_formula(column: str, value: object) -> object:
    if not isinstance(value, str) or not value.lstrip().startswith(_FORMULA_STARTS):
        return value
    if column == "path":
        return f"./{value}"  # which still names the same file, so the table works as a manifest
    return f"'{value}"

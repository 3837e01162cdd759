"""Parquet."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from judder.messages.tables import TIME_COLUMN
from judder.recordings.options import ReadOptions
from judder.recordings.table import BLOCK_ROWS, HEAD_ROWS, ColumnBlock, Table, headings_of

_BUFFER_BYTES = 1 << 20  # for each column; without a buffer, Arrow would load a whole row group, however large


def open_table(path: Path, options: ReadOptions) -> Table:
    """Open a file, to be read in bounded memory. One with judder's own time column is known to be in m/s²."""
    with _opened(path) as file:
        schema = file.schema_arrow
    names = schema.names

    def read(indices: Sequence[int]) -> Iterator[ColumnBlock]:
        wanted = [names[index] for index in indices]
        with _opened(path) as file:
            for batch in file.iter_batches(BLOCK_ROWS, columns=wanted, use_threads=False):
                yield [batch[name] for name in wanted]

    def head() -> Sequence[pa.Array]:
        with _opened(path) as file:
            empty = pa.RecordBatch.from_pylist([], schema)
            columns: list[pa.Array] = next(file.iter_batches(HEAD_ROWS, use_threads=False), empty).columns
            return columns

    return Table(headings_of(names), read, head=head, unit="m/s2" if TIME_COLUMN in names else None)


@contextmanager
def _opened(path: Path) -> Iterator[pq.ParquetFile]:
    with pa.OSFile(os.fsencode(path)) as file:  # as bytes, since Arrow refuses a name that is not UTF-8
        yield pq.ParquetFile(file, pre_buffer=False, buffer_size=_BUFFER_BYTES)

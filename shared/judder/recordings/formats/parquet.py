"""Parquet."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow.parquet as pq

from judder.messages.tables import TIME_COLUMN
from judder.recordings.options import ReadOptions
from judder.recordings.table import BLOCK_ROWS, ColumnBlock, Table

_BUFFER_BYTES = 1 << 20  # for each column; without a buffer, Arrow would load a whole row group, however large


def open_table(path: Path, options: ReadOptions) -> Table:
    """Open a file, to be read in bounded memory. One with judder's own time column is known to be in m/s²."""
    names = pq.read_schema(path).names

    def read(indices: Sequence[int]) -> Iterator[ColumnBlock]:
        wanted = [names[index] for index in indices]
        with pq.ParquetFile(path, pre_buffer=False, buffer_size=_BUFFER_BYTES) as file:
            for batch in file.iter_batches(BLOCK_ROWS, columns=wanted, use_threads=False):
                yield [batch[name] for name in wanted]

    return Table(names, read, unit="m/s2" if TIME_COLUMN in names else None)

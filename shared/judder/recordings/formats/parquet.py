"""Parquet."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from judder.recordings.options import ReadOptions
from judder.recordings.table import BLOCK_ROWS, Table


def open_table(path: Path, options: ReadOptions) -> Table:
    names = pq.read_schema(path).names

    def read(indices: Sequence[int]) -> Iterator[Sequence[Any]]:
        wanted = [names[index] for index in indices]
        with pq.ParquetFile(path, pre_buffer=False, buffer_size=1 << 20) as file:
            for batch in file.iter_batches(BLOCK_ROWS, columns=wanted, use_threads=False):
                yield [batch[name] for name in wanted]

    # `time_ns` marks judder's own layout, which is in m/s².
    return Table(names, read, unit="m/s2" if "time_ns" in names else None)

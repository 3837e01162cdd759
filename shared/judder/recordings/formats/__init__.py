"""One module for each file format. Each has `open_table(path, options)`."""

from importlib import import_module
from pathlib import Path

from judder.recordings.options import ReadOptions
from judder.recordings.table import Table

_MODULES = {".csv": "delimited", ".tsv": "delimited", ".txt": "delimited", ".parquet": "parquet"}


def open_table(path: Path, options: ReadOptions) -> Table:
    module = _MODULES.get(path.suffix.lower(), "delimited")
    table: Table = import_module(f"{__name__}.{module}").open_table(path, options)
    return table

"""Saves the tables that go with a recording. Each one is also a manifest."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from judder.recordings.writing import write_table


def save_table(path: Path, rows: Sequence[Mapping[str, object]]) -> None:
    """Write one or more rows with the same keys as CSV. Raises FileExistsError if the file is there already."""
    with path.open("x", newline="", encoding="utf-8", errors="backslashreplace") as file:
        write_table(file, rows)

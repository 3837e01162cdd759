"""JSON Lines. An array of three becomes three columns, and a nested object's fields get dotted names."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import json as arrow_json

from judder.errors import InputError
from judder.recordings.blocks import Block, line_blocks
from judder.recordings.options import ReadOptions
from judder.recordings.table import ColumnBlock, Table

_VECTOR_LENGTH = 3  # an array of any other length is not the axes of one sample

# What loggers write although JSON forbids it, or although it hides a number.
_NOT_FINITE = re.compile(rb'(?i)(?<=[:,\[])\s*("?)(?:-?inf(?:inity)?|nan|n/a)\1(?=\s*[,}\]])')
_QUOTED_NUMBER = re.compile(rb'(?<=[:,\[])\s*"(-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?)"(?=\s*[,}\]])')
_COMMENT_OR_TRAILING_COMMA = re.compile(rb"(?m)^(?:#|//|```).*|,(?=\s*})")

# Quoted numbers are valid JSON, so Arrow would not fail on them. This looks for them at the start of a block.
_QUOTED_NUMBER_HINT = re.compile(rb'[:\[]\s*"-?[\d.]+"')
_HINT_BYTES = 4096  # a logger that quotes numbers does so on every line, so a few lines are enough


def open_table(path: Path, options: ReadOptions) -> Table:
    """Open a file, gzipped or not. Its columns are the fields of its first block."""
    notes: list[str] = []
    first_block = next(line_blocks(path))
    names = list(_block_columns(first_block, notes))

    def read(indices: Sequence[int]) -> Iterator[ColumnBlock]:
        wanted = [names[index] for index in indices]
        for block in line_blocks(path):
            columns = _block_columns(block, notes)
            if not columns:
                continue
            if any(name not in columns for name in wanted):
                raise InputError(f"from line {block.lines_before + 1} on, some of the fields are gone")
            yield [columns[name] for name in wanted]

    return Table(names, read, notes=notes)


def _block_columns(block: Block, notes: list[str]) -> dict[str, pa.Array]:
    """Return the columns of a block by name. If the file's last line is cut short, `notes` gets a note of it."""
    data = block.data.rstrip()
    is_first = block.lines_before == 0
    if is_first and data.lstrip().startswith(b"["):
        raise InputError("this is a JSON array; JSON Lines has one object on each line")

    is_only_line = is_first and b"\n" not in data
    if block.is_last and not data.endswith(b"}") and not is_only_line:
        data, _, _ = data.rpartition(b"\n")
        notes.append("the last line is cut short and is left out")
    if not data:
        return {}

    try:
        table = _parse(data)
    except pa.ArrowInvalid as error:
        raise InputError(f"not JSON Lines, counting rows from line {block.lines_before + 1}: {error}") from error
    return _flat_columns(table)


def _parse(data: bytes) -> pa.Table:
    """Parse the lines as they are if that works, since repairing them is slow."""
    if not _QUOTED_NUMBER_HINT.search(data[:_HINT_BYTES]):
        with suppress(pa.ArrowInvalid):
            return arrow_json.read_json(pa.py_buffer(data))
    data = _NOT_FINITE.sub(b"null", data)
    data = _QUOTED_NUMBER.sub(rb"\1", data)
    data = _COMMENT_OR_TRAILING_COMMA.sub(b"", data)
    return arrow_json.read_json(pa.py_buffer(data))


def _flat_columns(table: pa.Table) -> dict[str, pa.Array]:
    """Give each nested field and each element of a vector a column of its own. Other arrays are left out."""
    while any(pa.types.is_struct(kind) for kind in table.schema.types):
        table = table.flatten()
    columns = {}
    for name, chunks in zip(table.column_names, table.combine_chunks().columns, strict=True):
        if not pa.types.is_list(chunks.type):
            columns[name] = chunks.chunk(0)
        elif _holds_vectors(chunks):
            for index in range(_VECTOR_LENGTH):
                columns[f"{name}[{index}]"] = pc.list_element(chunks.chunk(0), index)
    return columns


def _holds_vectors(arrays: pa.ChunkedArray) -> bool:
    lengths = pc.min_max(pc.list_value_length(arrays)).as_py()
    return bool(lengths["min"] == lengths["max"] == _VECTOR_LENGTH)

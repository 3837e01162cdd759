"""JSON Lines. An array of three becomes three columns, and a nested object's fields get dotted names."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import json as arrow_json

from judder.errors import InputError
from judder.recordings.blocks import Block, line_blocks
from judder.recordings.options import ReadOptions
from judder.recordings.table import Table

# What loggers write although JSON forbids it, or although it hides a number.
_LOOSE = {
    rb'(?i)(?<=[:,\[])\s*("?)(?:-?inf(?:inity)?|nan|n/a)\1(?=\s*[,}\]])': b"null",
    rb'(?<=[:,\[])\s*"(-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?)"(?=\s*[,}\]])': rb"\1",
    rb"(?m)^(?:#|//|```).*|,(?=\s*})": b"",
}


def open_table(path: Path, options: ReadOptions) -> Table:
    notes: list[str] = []
    names = list(_columns(next(line_blocks(path)), notes))

    def read(indices: Sequence[int]) -> Iterator[Sequence[Any]]:
        for block in line_blocks(path):
            columns = _columns(block, notes)
            if all(names[index] in columns for index in indices):
                yield [columns[names[index]] for index in indices]
            elif columns:
                raise InputError(f"from line {block.lines_before + 1} on, some of the fields are gone")

    return Table(names, read, notes=notes)


def _parse(data: bytes) -> Any:
    with suppress(pa.ArrowInvalid):
        if not re.search(rb'[:\[]\s*"-?[\d.]+"', data[:4096]):
            return arrow_json.read_json(pa.py_buffer(data))
    for pattern, plain in _LOOSE.items():
        data = re.sub(pattern, plain, data)
    return arrow_json.read_json(pa.py_buffer(data))


def _columns(block: Block, notes: list[str]) -> dict[str, Any]:
    data = block.data.rstrip()
    if not block.lines_before and data.lstrip().startswith(b"["):
        raise InputError("this is a JSON array; JSON Lines has one object on each line")
    if block.is_last and not data.endswith(b"}") and (b"\n" in data or block.lines_before):
        data = data.rpartition(b"\n")[0]
        notes.append("the last line is cut short and is left out")
    try:
        table = _parse(data) if data else pa.table({})
    except pa.ArrowInvalid as error:
        raise InputError(f"not JSON Lines, counting rows from line {block.lines_before + 1}: {error}") from error
    while any(pa.types.is_struct(kind) for kind in table.schema.types):
        table = table.flatten()
    columns = {}
    for name, column in zip(table.column_names, table.combine_chunks().columns, strict=True):
        if not pa.types.is_list(column.type):
            columns[name] = column.chunk(0)
        elif pc.min_max(pc.list_value_length(column)).as_py() == {"min": 3, "max": 3}:
            columns |= {f"{name}[{i}]": pc.list_element(column.chunk(0), i) for i in range(3)}
    return columns

"""JSON Lines, with one sample or a batch of them on each line."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import msgspec
import numpy as np
import pyarrow as pa
from pyarrow import json as arrow_json

from judder.arrays import Array
from judder.errors import InputError
from judder.recordings.columns.held import as_numbers
from judder.recordings.columns.names import parse_columns
from judder.recordings.columns.roles import TIME, fit
from judder.recordings.file_errors import quoted
from judder.recordings.formats.json_columns import Columns, columns_of
from judder.recordings.stated_rate import StatedRate, find_stated_rate
from judder.recordings.table import HEAD_ROWS, ColumnBlock, Heading, Table
from judder.recordings.text.blocks import Block, TextSource, line_blocks
from judder.recordings.text.damage import Damage

_LEAST_PART_BYTES = 1 << 20  # that Arrow parses at once; no line may be longer than a part
_LINES_PER_PART = 16  # of the first line's length, since later ones may be longer
_MOST_RATE_CHANGE = 0.05  # a device may restate its measured rate in every batch

# What loggers write although JSON forbids it, or although it hides a number.
_NOT_FINITE = re.compile(rb'(?i)(?<=[:,\[])\s*("?)(?:-?inf(?:inity)?|nan|n/a)\1(?=\s*[,}\]])')
_QUOTED_NUMBER = re.compile(rb'(?<=[:,\[])\s*"(-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?)"(?=\s*[,}\]])')
_COMMENT_OR_TRAILING_COMMA = re.compile(rb"(?m)^(?:#|//|```).*|,(?=\s*[}\]])")

# Quoted numbers are valid JSON, so Arrow would not fail on them. This looks for them at the start of a block.
_QUOTED_NUMBER_HINT = re.compile(rb'[:\[]\s*"-?[\d.]+"')
_HINT_BYTES = 4096  # a logger that quotes numbers does so on every line, so a few lines are enough


def open_lines(source: TextSource) -> Table:
    """Open JSON Lines, gzipped or not. The columns are the fields of the first block."""
    first = columns_of(_parse(next(line_blocks(source)), Damage([])), has_batches=None)
    if not first.values:
        raise InputError("there are no objects with fields")
    has_batches = bool(first.batch_headings)
    stated = _stated_rate(first) if has_batches else None
    has_sample_times = any(fit(column, TIME) for column in parse_columns(first.batch_headings))
    headings = _headings(first, has_sample_times=has_sample_times)
    names = [heading.name for heading in headings]
    head = [first.values[name].take(_head_rows(first)) for name in names]
    notes: list[str] = []

    def read(indices: Sequence[int]) -> Iterator[ColumnBlock]:
        wanted = [names[index] for index in indices]
        damage = Damage(notes)
        for block in line_blocks(source):
            columns = columns_of(_parse(block, damage), has_batches=has_batches).values
            damage.check(is_at_end=block.is_last)
            if not columns:
                continue
            if any(name not in columns for name in wanted):
                raise InputError(f"from line {block.lines_before + 1} on, some of the fields are gone")
            if stated and stated.name in columns:
                _check_unchanged(stated.name, columns[stated.name], head[names.index(stated.name)])
            yield [columns[name] for name in wanted]

    headings = [replace(heading, rate_hz=stated.rate_hz if stated else None) for heading in headings]
    return Table(headings, read, head=lambda: head, has_batches=has_batches and not has_sample_times, notes=notes)


def _head_rows(first: Columns) -> Array:
    """Among batches, the first rows must reach over several objects, to show whether sensors take turns."""
    rows = len(next(iter(first.values.values())))
    stride = rows // HEAD_ROWS | 1 if first.batch_headings else 1  # odd, or it would skip one of two sensors
    return np.arange(0, rows, stride)[:HEAD_ROWS]


def _headings(first: Columns, *, has_sample_times: bool) -> list[Heading]:
    """Where each sample has a time, that of its batch is left out."""
    in_batches = {heading.name: heading for heading in first.batch_headings}
    columns = parse_columns([in_batches.get(name, Heading(name)) for name in first.values])
    return [
        column.heading
        for column in columns
        if column.heading.name in in_batches or not (has_sample_times and fit(column, TIME))
    ]


def _stated_rate(first: Columns) -> StatedRate | None:
    in_batches = {heading.name for heading in first.batch_headings}
    leaves = {name.rpartition(".")[2]: name for name in first.values if name not in in_batches}
    stated = find_stated_rate({leaf: float(as_numbers(first.values[name][:1])[0]) for leaf, name in leaves.items()})
    return stated and stated._replace(name=leaves[stated.name])


def _check_unchanged(name: str, values: pa.Array, first_values: pa.Array) -> None:
    first_value = as_numbers(first_values)[0]
    numbers = as_numbers(values)
    if (changed := numbers[np.abs(numbers / first_value - 1) > _MOST_RATE_CHANGE]).size:
        change = f"{name!r} changes from {first_value:g} to {changed[0]:g}"
        raise InputError(f"{change}, so the batches have different sample rates; put each rate into a file of its own")


def _parse(block: Block, damage: Damage) -> pa.Table:
    """Parse the lines as they are if that works, since repairing them is slow."""
    data = block.data
    if not _QUOTED_NUMBER_HINT.search(data[:_HINT_BYTES]):
        with suppress(pa.ArrowInvalid):
            table = _read_json(data)
            damage.add_rows(len(table))
            return table

    sound_lines = []
    for number, line in enumerate(repaired(data).splitlines(), block.lines_before + 1):
        if _is_object(line):
            sound_lines.append(line)
            damage.add_rows(1)
        elif b"{" in line or b"}" in line:  # or else it is a message
            damage.add_broken(number, f"is {quoted(line.decode(errors='replace'))}")
    try:
        return _read_json(b"\n".join(sound_lines)) if sound_lines else pa.table({})
    except pa.ArrowInvalid as error:
        raise InputError(f"not JSON Lines, counting rows from line {block.lines_before + 1}: {error}") from error


def repaired(data: bytes) -> bytes:
    """Return JSON without comments and trailing commas, with null for NaN, and with no quotes around numbers."""
    data = _NOT_FINITE.sub(b"null", data)
    data = _QUOTED_NUMBER.sub(rb"\1", data)
    return _COMMENT_OR_TRAILING_COMMA.sub(b"", data)


def _read_json(data: bytes) -> pa.Table:
    first_line_bytes = data.find(b"\n") + 1 or len(data)
    part_bytes = max(_LEAST_PART_BYTES, min(_LINES_PER_PART * first_line_bytes, len(data) + 1))
    return arrow_json.read_json(pa.py_buffer(data), arrow_json.ReadOptions(block_size=part_bytes))


def _is_object(line: bytes) -> bool:
    try:
        return isinstance(msgspec.json.decode(line), dict)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return False

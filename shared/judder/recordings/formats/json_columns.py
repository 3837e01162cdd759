"""The fields of JSON objects as columns, with a row for each sample.

An object is one sample or a batch of them. A nested object's fields get dotted names, and an array of three becomes
three columns. Any longer array holds a batch: of numbers, of arrays or of objects.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from judder.arrays import Array
from judder.errors import InputError
from judder.recordings.columns.held import as_numbers
from judder.recordings.columns.names import AXES, parse_columns
from judder.recordings.columns.roles import axis_name
from judder.recordings.matrices import matrix_headings
from judder.recordings.table import Heading, headings_of

_VECTOR_LENGTH = len(AXES)
_MOST_ELEMENTS = 16  # of one sample; a longer inner array is one channel's batch


class Columns(NamedTuple):
    """Of a block of objects. All arrays have the same length."""

    values: dict[str, pa.Array]  # by name
    batch_headings: list[
        Heading
    ]  # of those that differ from sample to sample of a batch; empty if there are no batches


def columns_of(table: pa.Table, *, has_batches: bool | None) -> Columns:
    """Take Arrow's table of the objects. With None for `has_batches`, it is inferred."""
    fields = _flat_fields(table)
    arrays = {name: values for name, values in fields.items() if pa.types.is_list(values.type)}
    singles = {name: values for name, values in fields.items() if name not in arrays}
    batch_fields = [name for name, values in arrays.items() if _may_be_batch(name, values)]
    if has_batches is None:
        has_batches = bool(batch_fields) and not _has_axes(singles, arrays, batch_fields)
    for name, values in arrays.items():
        if name not in batch_fields and _lengths(values) == (_VECTOR_LENGTH, _VECTOR_LENGTH):
            singles |= {f"{name}[{index}]": pc.list_element(values, index) for index in range(_VECTOR_LENGTH)}
    if not has_batches or not batch_fields:
        return Columns(singles, [])
    return _unrolled({name: arrays[name] for name in batch_fields}, singles)


def _flat_fields(table: pa.Table) -> dict[str, pa.Array]:
    while any(pa.types.is_struct(kind) for kind in table.schema.types):
        table = table.flatten()
    return {name: chunks.combine_chunks() for name, chunks in zip(table.column_names, table.columns, strict=True)}


def _lengths(arrays: pa.Array) -> tuple[int, int]:
    shortest, longest = pc.min_max(pc.list_value_length(arrays)).as_py().values()
    return shortest or 0, longest or 0


def _may_be_batch(name: str, arrays: pa.Array) -> bool:
    """An array of up to three numbers is a vector, unless its name is that of a single axis."""
    if pa.types.is_nested(arrays.type.value_type):
        return True
    is_numeric = pa.types.is_integer(arrays.type.value_type) or pa.types.is_floating(arrays.type.value_type)
    (column,) = parse_columns([Heading(name)])
    _, longest = _lengths(arrays)
    return (longest > _VECTOR_LENGTH or axis_name(column) is not None) and (is_numeric or "t" in name.casefold())


def _has_axes(singles: dict[str, pa.Array], arrays: dict[str, pa.Array], batch_fields: list[str]) -> bool:
    """Say whether each object is one sample. A long array beside it, such as a quaternion, is then no batch."""
    names = [*singles, *(f"{name}[0]" for name in arrays if name not in batch_fields)]
    batch_columns = parse_columns([Heading(name) for name in batch_fields])
    if any(map(axis_name, batch_columns)) or any(
        pa.types.is_nested(arrays[name].type.value_type) for name in batch_fields
    ):
        return False
    return any(map(axis_name, parse_columns([Heading(name) for name in names])))


def _unrolled(batches: dict[str, pa.Array], singles: dict[str, pa.Array]) -> Columns:
    """Give each sample a row, in which the single values of its object are repeated."""
    fields = {name: _channels(name, arrays) for name, arrays in batches.items()}
    counts = max((field.counts for field in fields.values()), key=np.sum)
    objects = np.repeat(np.arange(len(counts)), counts)
    values = {name: single.take(objects) for name, single in singles.items()}
    headings = []
    for name, field in fields.items():
        if np.array_equal(field.counts, counts):
            values |= {heading.name: channel for heading, channel in zip(field.headings, field.channels, strict=True)}
            headings += field.headings
        elif axis_name(parse_columns([Heading(name)])[0]):
            raise InputError(f"a batch has more or fewer values for {name!r} than for its other axes")
    return Columns(values, headings)


class _Field(NamedTuple):
    """One array of each object, unrolled."""

    counts: Array  # (objects,), of samples
    headings: list[Heading]
    channels: list[pa.Array]


def _channels(name: str, arrays: pa.Array) -> _Field:
    counts = np.asarray(pc.list_value_length(arrays).fill_null(0))
    items = arrays.flatten()
    if pa.types.is_struct(items.type):
        inner = columns_of(pa.Table.from_struct_array(items), has_batches=False).values
        are_axes = [axis_name(column) is not None for column in parse_columns(headings_of(inner))]
        headings = [
            Heading(f"{name}.{field}", meaning=field, is_signal=is_axis)
            for field, is_axis in zip(inner, are_axes, strict=True)
        ]
        return _Field(counts, headings, list(inner.values()))
    if not pa.types.is_list(items.type):
        return _Field(counts, [Heading(name, is_signal=True)], [items])

    shortest, longest = _lengths(items)
    if longest > _MOST_ELEMENTS and counts.min() == counts.max() <= _MOST_ELEMENTS:
        by_channel = [pc.list_element(arrays, index) for index in range(counts.max())]
        counts = np.asarray(pc.list_value_length(by_channel[0]))
        channels = [channel.flatten() for channel in by_channel]
    else:
        channels = [pc.list_element(items, index) for index in range(longest)] if shortest == longest else []
    if not channels or len(set(map(len, channels))) > 1:
        raise InputError(f"the arrays in {name!r} differ in length")
    return _Field(counts, matrix_headings(name, np.array(list(map(as_numbers, channels)))), channels)

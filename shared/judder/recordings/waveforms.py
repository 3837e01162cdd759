"""Tables for the formats that store each channel by itself, with a rate and a length of its own."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple, Protocol

import numpy as np

from judder.arrays import Array
from judder.errors import InputError
from judder.recordings.columns.names import parse_columns
from judder.recordings.columns.roles import is_condition
from judder.recordings.file_errors import quoted
from judder.recordings.table import ColumnBlock, Heading, Table, row_slices

_MOST_CUT_SHARE = 0.1  # of an axis: a file that was cut short loses the end of some, but more is another measurement


class Values(Protocol):
    """A channel's samples, in memory or still on disk."""

    def __len__(self) -> int: ...

    def __getitem__(self, rows: slice, /) -> Array: ...


class Waveform(NamedTuple):
    """One channel."""

    heading: Heading
    values: Values  # (n,); only its length is used if the table has a way to `reopen` the file
    start_s: float = 0.0  # of its first sample, on a clock that all channels share


def table_of_waveforms(
    waveforms: Sequence[Waveform], *, reopen: Callable[[], AbstractContextManager[Sequence[Values]]] | None = None
) -> Table:
    """Return a table with a row for each sample of the axes. A condition at another rate is interpolated to them.

    `reopen` gives the values of all the waveforms, for a file that is not kept in memory.
    """
    headings = [waveform.heading for waveform in waveforms]
    columns = parse_columns(headings)
    notes: list[str] = []

    def read(indices: Sequence[int]) -> Iterator[ColumnBlock]:
        axis = waveforms[indices[0]]
        in_step = [index for index in indices if not is_condition(columns[index])]
        rows = _shared_rows([waveforms[index] for index in in_step], notes)
        with reopen() if reopen else nullcontext([waveform.values for waveform in waveforms]) as values:
            sources = [
                values[index] if index in in_step else _Interpolated(waveforms[index], values[index], axis)
                for index in indices
            ]
            for block in row_slices(rows):
                yield [source[block] for source in sources]

    return Table(headings, read, notes=notes)


def _shared_rows(waveforms: list[Waveform], notes: list[str]) -> int:
    """Return how many samples the axes and their time all have. Raises an `InputError` if they are not in step."""
    first = waveforms[0]
    for other in waveforms[1:]:
        rates_hz = {first.heading.rate_hz, other.heading.rate_hz} - {None}
        lengths = sorted([len(first.values), len(other.values)])
        if len(rates_hz) > 1 or lengths[0] < (1 - _MOST_CUT_SHARE) * lengths[1]:
            pair = f"{_described(first)} and {_described(other)}"
            raise InputError(f"{pair} were not sampled together; choose channels that were, with --columns x=NAME,...")
    all_lengths = [len(waveform.values) for waveform in waveforms]
    if surplus := max(all_lengths) - min(all_lengths):
        notes.append(f"the last {surplus} samples are left out, since not every axis has them")
    return min(all_lengths)


def _described(waveform: Waveform) -> str:
    heading = waveform.heading
    rate = f" at {heading.rate_hz:g} Hz" if heading.rate_hz else ""
    return f"{quoted(heading.name)} ({len(waveform.values)} samples{rate})"


class _Interpolated:
    """A condition at the times of an axis. Where either states no rate, the two are taken to span the same time."""

    def __init__(self, condition: Waveform, values: Values, axis: Waveform) -> None:
        self._values = values
        if condition.heading.rate_hz and axis.heading.rate_hz:
            self._values_per_row = condition.heading.rate_hz / axis.heading.rate_hz
            self._first_position = (axis.start_s - condition.start_s) * condition.heading.rate_hz
        else:
            self._values_per_row = len(values) / len(axis.values)
            self._first_position = 0.0

    def __getitem__(self, rows: slice, /) -> Array:
        positions = self._first_position + self._values_per_row * np.arange(rows.start, rows.stop)
        first, last = np.clip(positions[[0, -1]], 0, len(self._values) - 1).astype(int).tolist()
        known = np.asarray(self._values[first : last + 2], float)
        return np.asarray(np.interp(positions, first + np.arange(len(known)), known))

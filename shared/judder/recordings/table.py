"""What every file format is reduced to."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import TypeAlias

import pyarrow as pa

from judder.arrays import Array

BLOCK_ROWS = 1 << 16  # that a reader yields at once; larger blocks cost less time for each row, and more memory
HEAD_ROWS = 400  # that are examined before a table is read; more would show more, and cost time for every file
_DEFAULT_ADVICE = "sample at 100 Hz or more"

ColumnBlock: TypeAlias = Sequence[pa.Array | Array]  # the same rows of several columns, each as `(n,)` values


@dataclass(frozen=True)
class Heading:
    """What a file says of one column."""

    name: str  # as written, so it may hold a unit; empty where the file has no header
    _: KW_ONLY
    unit: str | None = None  # where the format keeps it apart from the name
    meaning: str | None = None  # stands in for the name when roles are given, as "time" does for a matrix' column
    group: str = ""  # axes in different groups belong to different sensors
    rate_hz: float | None = None  # where the format states one
    is_added: bool = False  # by the program that captured the text, so --columns does not count it
    is_signal: bool = False  # it may be acceleration, although its name does not say so


@dataclass
class Table:
    """The columns of a file, before any has a role.

    `read` takes the numbers of columns, of which the first is an axis, and yields those columns block by block from the
    file's start. It may be called again, and may add to `notes` as it goes.
    """

    headings: list[Heading]
    read: Callable[[Sequence[int]], Iterator[ColumnBlock]]
    _: KW_ONLY
    head: Callable[[], Sequence[pa.Array]] | None = None  # the first rows of all columns, if they share their rows
    unit: str | None = None  # for axes whose headings give none; the format vouches for it
    stated_unit: str | None = None  # likewise, but it is only what a person or a logger has written
    has_batches: bool = False  # each message holds several samples, whose rows all have the message's time
    has_sample_times: bool = False  # the stamps say when each row was sampled, so a pause in them is a true one
    losses_column: int | None = None  # past the headings: for each row, the samples that were lost just before it
    has_used_select: bool = False  # --select has picked this table among several in the file
    device_id: str | None = None  # of the aircraft or the logger
    notes: list[str] = field(default_factory=list)  # for the user: what was inferred or left out
    advice: str = _DEFAULT_ADVICE  # for the user, if the recording is too slow


def headings_of(names: Iterable[str]) -> list[Heading]:
    """Return the headings of a table that says nothing of its columns but their names."""
    return [Heading(name) for name in names]


def row_slices(rows: int) -> Iterator[slice]:
    """Yield the slices that cut this many rows into blocks."""
    for start in range(0, rows, BLOCK_ROWS):
        yield slice(start, min(start + BLOCK_ROWS, rows))

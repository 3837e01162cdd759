"""Blocks of stamped rows, and ways to join and cut them."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from judder.arrays import Array, Floats


class TimedRows(NamedTuple):
    """A block of a log."""

    times_ns: Array  # (n,)
    rows: Floats  # (channels, n)

    def cut(self, start: int, stop: int | None = None) -> "TimedRows":
        """Return the rows from `start` up to `stop`. They share this block's memory."""
        return TimedRows(self.times_ns[start:stop], self.rows[:, start:stop])


def joined(blocks: Sequence[TimedRows | None]) -> TimedRows:
    """Return blocks as one. At least one of them must have rows."""
    filled = [block for block in blocks if block is not None and len(block.times_ns)]
    if len(filled) == 1:
        return filled[0]
    times_ns = np.concatenate([block.times_ns for block in filled])
    return TimedRows(times_ns, np.concatenate([block.rows for block in filled], axis=1))


def with_first_rows(blocks: Iterable[TimedRows], rows: int) -> tuple[TimedRows | None, Iterator[TimedRows]]:
    """Return a log's first rows, this many if it has them or None if it has none, and all of its blocks."""
    remaining = iter(blocks)
    taken = []
    taken_rows = 0
    for block in remaining:
        taken.append(block)
        taken_rows += len(block.times_ns)
        if taken_rows >= rows:
            break
    if not taken_rows:
        return None, remaining
    first = joined(taken)
    return first.cut(0, rows), chain([first], remaining)


def marking_the_last(blocks: Iterable[TimedRows]) -> Iterator[tuple[TimedRows, bool]]:
    """Yield each block, and whether it is the last."""
    remaining = iter(blocks)
    block = next(remaining, None)
    while block is not None:
        following = next(remaining, None)
        yield block, following is None
        block = following

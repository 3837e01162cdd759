"""What every file format is reduced to."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import TypeAlias

import pyarrow as pa

from judder.arrays import Array
from judder.errors import InputError

BLOCK_ROWS = 1 << 16  # that a reader yields at once; larger blocks cost less time for each row, and more memory
_DEFAULT_ADVICE = "sample at 100 Hz or more"

ColumnBlock: TypeAlias = Sequence[pa.Array | Array]  # the same rows of several columns, each as `(n,)` values


@dataclass
class Table:
    """The named columns of a file, before any has a role.

    `read` takes the numbers of columns, and yields those columns block by block from the file's start. It may be called
    again, and may add to `notes` as it goes.
    """

    names: list[str]  # with their units, as a header would give them; empty where the file has no header
    read: Callable[[Sequence[int]], Iterator[ColumnBlock]]
    _: KW_ONLY
    rate_hz: float | None = None  # where the format states one
    unit: str | None = None  # for axes whose names give none
    notes: list[str] = field(default_factory=list)  # for the user: what was inferred or left out
    advice: str = _DEFAULT_ADVICE  # for the user, if the recording is too slow

    @classmethod
    def from_columns(
        cls,
        columns: dict[str, Array],
        *,
        rate_hz: float | None = None,
        unit: str | None = None,
        advice: str = _DEFAULT_ADVICE,
    ) -> "Table":
        """Wrap the `(n,)` columns of a file that was read whole. Only those that are read must be of one length."""
        arrays = list(columns.values())

        def read(indices: Sequence[int]) -> Iterator[ColumnBlock]:
            chosen = [arrays[index] for index in indices]
            length = len(chosen[0])
            if any(len(array) != length for array in chosen):
                raise InputError("the chosen columns differ in length")
            for start in range(0, length, BLOCK_ROWS):
                yield [array[start : start + BLOCK_ROWS] for array in chosen]

        return cls(list(columns), read, rate_hz=rate_hz, unit=unit, advice=advice)

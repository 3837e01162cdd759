"""What every file format is reduced to."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from judder.arrays import Array
from judder.errors import InputError

BLOCK_ROWS = 1 << 16


@dataclass
class Table:
    """`read` takes column numbers, and yields those columns block by block as Arrow or numpy arrays.

    Names carry their units as a header would. They are empty where the file has no header.
    """

    names: list[str]
    read: Callable[[Sequence[int]], Iterator[Sequence[Any]]]
    rate_hz: float | None = None  # where the format states one
    unit: str | None = None  # for axes whose names give none
    notes: list[str] = field(default_factory=list)
    advice: str = "sample at 100 Hz or more"  # for a recording that is too slow

    @classmethod
    def of(cls, columns: dict[str, Array], **facts: Any) -> "Table":
        """For a format whose library reads it whole."""
        arrays = list(columns.values())

        def read(indices: Sequence[int]) -> Iterator[Sequence[Any]]:
            if len(lengths := {len(arrays[index]) for index in indices}) > 1:
                raise InputError("the chosen columns differ in length")
            for start in range(0, lengths.pop(), BLOCK_ROWS):
                yield [arrays[index][start : start + BLOCK_ROWS] for index in indices]

        return cls(list(columns), read, **facts)

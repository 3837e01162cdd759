"""What every file format is reduced to."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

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

"""What a paper's protocol returns."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import msgspec

# A struct's fields are the columns, in their order. A mapping serves where the columns depend on the data.
Row = msgspec.Struct | Mapping[str, str | int]


class Table(NamedTuple):
    """A title, and rows that all have the same columns."""

    title: str
    rows: Sequence[Row]

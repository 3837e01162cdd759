"""Finds the header and the first row of data among title rows, blank rows and a row of units."""

from collections.abc import Sequence

from judder.errors import InputError
from judder.recordings.cells import is_value
from judder.recordings.units import is_unit

_NO_UNIT = ("", "-", "[-]", "%", "[%]")


def find_header(rows: Sequence[Sequence[str]]) -> tuple[list[str], int]:
    """Return the column names, empty where there are none, and the number of rows before the data."""
    counts = [sum(map(is_value, row)) for row in rows]
    filled = sorted(count for count in counts[len(counts) // 2 :] if count) or [max(counts, default=0)]
    if not filled[0]:
        raise InputError("there are no rows of numbers")
    usual = filled[len(filled) // 2]
    width = max(len(row) for row, count in zip(rows, counts, strict=True) if count >= usual)

    def is_data(index: int) -> bool:
        return counts[index] > 0 and not any(cell.startswith("#") for cell in rows[index][:1])

    # The data starts with the run of rows that leads up to the first full one, less any "Rate, 800" on top.
    start = next((i for i in range(len(rows)) if counts[i] >= usual and all(map(is_data, _next(rows, i)))), 0)
    while start and is_data(start - 1) and (2 * counts[start - 1] > usual or is_value(rows[start - 1][0])):
        start -= 1
    above = [row for row in rows[:start] if sum(map(bool, row)) >= min(usual, 2)]
    above = [row for row in above if 2 * sum(map(is_value, row)) < sum(map(bool, row))]
    names = list(above[-1]) if above else []
    if len(above) > 1 and 2 * sum(is_unit(name) or name in _NO_UNIT for name in names) > len(names):
        units = ["" if unit in _NO_UNIT else unit.strip("[]()") for unit in names] + [""] * width
        names = [f"{name} [{unit}]" if unit else name for name, unit in zip(above[-2], units, strict=False)]
    names = [name.lstrip("#% ") for name in names if name != "#" or len(names) <= width]
    return names + [""] * (width - len(names)), start


def _next(rows: Sequence[Sequence[str]], index: int) -> list[int]:
    return [i for i in range(index, min(index + 6, len(rows))) if any(rows[i])][:3]

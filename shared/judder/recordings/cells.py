"""Text as spreadsheets save it: its encoding, its separator, and the numbers in its cells."""

import csv
import re
from collections.abc import Iterable, Iterator

import charset_normalizer

from judder.errors import InputError

SEPARATORS = (",", ";", "\t", "|", " ")
MISSING = ("", "na", "n/a", "#n/a", "null", "none", "-")
_SPELLING = str.maketrans({"−": "-", "–": "-", " ": None, "\u00a0": None, "\u202f": None, "'": None, "’": None})
_CLOCK_TIME = re.compile(r".*\d:\d\d.*")


def encoding_of(head: bytes) -> str:
    match = charset_normalizer.from_bytes(head, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    if match is None or "\0" in str(match).rstrip("\0"):
        raise InputError("this is not a text table, and its name does not end as any other known format does")
    return "utf_8_sig" if match.encoding == "utf_8" else match.encoding


def split(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    for row in csv.reader((line.strip(" \r\n\0") for line in lines), delimiter=separator, skipinitialspace=True):
        yield [cell.strip() for cell in row]


def number(cell: str, decimal: str) -> float | None:
    """Return the value of a cell, or None if it is no number. The mark that is not `decimal` may group thousands."""
    text = cell.translate(_SPELLING)
    grouping = "," if decimal == "." else "."
    if grouping in text:
        if not re.fullmatch(rf"[-+]?[1-9]\d{{0,2}}(\{grouping}\d{{3}})+(\{decimal}\d*)?", text):
            return None
        text = text.replace(grouping, "")
    try:
        return None if "_" in text else float(text.replace(decimal, "."))
    except ValueError:
        return None


def is_time(cell: str) -> bool:
    return bool(_CLOCK_TIME.fullmatch(cell))


def is_value(cell: str) -> bool:
    return number(cell, ".") is not None or number(cell, ",") is not None or (is_time(cell) and cell[0].isdigit())


def decimal_mark(cells: Iterable[str]) -> str:
    """Return the mark under which more of these cells are numbers. If 1,234 is all there is, it is a fraction."""
    marked = [cell for cell in cells if "," in cell or "." in cell]
    with_point, with_comma = (sum(number(cell, mark) is not None for cell in marked) for mark in ".,")
    if with_point == with_comma:
        return "," if marked and not any("." in cell for cell in marked) and with_comma else "."
    return "." if with_point > with_comma else ","

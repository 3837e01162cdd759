"""Text as spreadsheets save it: its encoding, its separator, and the numbers in its cells."""

import csv
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

import charset_normalizer

from judder.errors import InputError

SEPARATORS = (",", ";", "\t", "|", " ")
MISSING = ("", "na", "n/a", "#n/a", "null", "none", "-")
_SPELLING = str.maketrans({"−": "-", "–": "-", " ": None, "\u00a0": None, "\u202f": None, "'": None, "’": None})
_GROUPED = r"[-+]?[1-9]\d{{0,2}}([{}]\d{{3}})+"
_CLOCK_TIME = re.compile(r".*\d:\d\d.*")


def encoding_of(head: bytes) -> str:
    match = charset_normalizer.from_bytes(head, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    if match is None or str(match).rstrip("\0").count("\0") > len(head) / 500:
        raise InputError("this is not a text table, and its name does not end as any other known format does")
    return "utf_8_sig" if match.encoding == "utf_8" else match.encoding


def split(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    """Yield a row for each line. The further lines of a quoted cell give empty rows."""
    reader = csv.reader((line.strip(" \r\n\0") for line in lines), delimiter=separator, skipinitialspace=True)
    done = 0
    for row in reader:
        yield [cell.strip() for cell in row]
        yield from ([] for _ in range(done + 1, reader.line_num))
        done = reader.line_num


def number(cell: str, decimal: str) -> float | None:
    """Return the value of a cell, or None if it is no number. The mark that is not `decimal` may group thousands."""
    text = cell.translate(_SPELLING) if cell.isascii() else unicodedata.normalize("NFKC", cell).translate(_SPELLING)
    grouping = "," if decimal == "." else "."
    if grouping in text:
        if not re.fullmatch(rf"{_GROUPED.format(grouping)}(\{decimal}\d*)?", text):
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


def decimal_mark(columns: Iterable[Sequence[str]]) -> str:
    """Return the mark under which more of these cells are numbers.

    1.234 is a fraction, unless every mark is like that one and whole numbers such as 987 share a column with it.
    """
    marked: list[str] = []
    mixed = False
    for column in columns:
        found = [cell for cell in column if ("," in cell or "." in cell) and not is_time(cell) and is_value(cell)]
        mixed |= bool(found) and any(re.fullmatch(r"-?[1-9]\d\d", cell) for cell in column)
        marked += found
    with_point, with_comma = (sum(number(cell, mark) is not None for cell in marked) for mark in ".,")
    if with_point != with_comma:
        return "." if with_point > with_comma else ","
    return "," if marked and ("," in marked[0]) != mixed else "."

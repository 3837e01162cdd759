"""Text as spreadsheets save it: its encoding, its separator, and the numbers in its cells."""

import csv
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

import charset_normalizer

from judder.errors import InputError

UTF8 = "utf_8_sig"  # the codec that also takes a byte order mark
SEPARATORS = (",", ";", "\t", "|", " ")  # in order of preference
MISSING_WORDS = ("", "na", "n/a", "#n/a", "null", "none", "-")  # in lower case: what stands for a missing value
REMARK_MARKS = ("#", ";", "%", "//")  # with which a line that is no data may start

_BYTES_PER_STRAY_NUL = 500  # a text may hold the odd NUL, whereas about one random byte in 256 is one
_MOST_CELL_LINES = 16  # of a quoted cell, such as a note
_OTHER_MARK = {".": ",", ",": "."}
# Typographic minus signs become plain ones. Spaces and apostrophes, which group thousands, are taken out.
_PLAIN_SPELLING = str.maketrans({"−": "-", "–": "-", " ": None, "\u00a0": None, "\u202f": None, "'": None, "’": None})
# For each decimal mark, a number whose thousands are grouped with the other mark.
_GROUPED_NUMBER = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?"),
}
_THREE_DIGITS = re.compile(r"-?[1-9]\d\d")
_HAS_CLOCK_TIME = re.compile(r".*\d:(\d\d|\d:\d).*")


def detect_encoding(head: bytes) -> str:
    """Return the codec for a file that starts with these bytes. Raises an `InputError` if they are not text."""
    match = charset_normalizer.from_bytes(head, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    if match is None or _has_many_nuls(str(match), len(head)):
        raise InputError("this is not a text table, nor any other format that judder knows")
    return UTF8 if match.encoding == "utf_8" else match.encoding


def _has_many_nuls(text: str, size_bytes: int) -> bool:
    """NULs at the end do not count, since they may be padding."""
    return text.rstrip("\0").count("\0") > size_bytes / _BYTES_PER_STRAY_NUL


def split_rows(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    """Yield the stripped cells of each line.

    The further lines of a quoted cell give empty rows, so that rows and lines keep the same numbers.
    """
    stripped_lines = [line.strip(" \r\n\0") for line in lines]
    reader = csv.reader(_without_stray_quotes(stripped_lines), delimiter=separator, skipinitialspace=True)
    lines_done = 0
    for row in reader:
        yield [cell.strip() for cell in row]
        for _ in range(lines_done + 1, reader.line_num):
            yield []
        lines_done = reader.line_num


def _without_stray_quotes(lines: list[str]) -> Iterator[str]:
    """Spoil a quote that no line soon after it closes. It is noise, and would swallow all the lines that follow."""
    is_in_cell = False
    for number, line in enumerate(lines):
        if line.count('"') % 2:
            following = lines[number + 1 : number + _MOST_CELL_LINES]
            if is_in_cell or any(other.count('"') % 2 for other in following):
                is_in_cell = not is_in_cell
            else:
                line = line.replace('"', "?")
        yield line


def parse_number(cell: str, decimal_mark: str) -> float | None:
    """Return the value of a cell, or None if it is no number.

    `decimal_mark` is a point or a comma. The other of the two may group thousands.
    """
    if decimal_mark == "." and "_" not in cell:
        try:
            return float(cell)  # the usual case, which needs none of what follows
        except ValueError:
            pass
    text = cell if cell.isascii() else unicodedata.normalize("NFKC", cell)
    text = text.translate(_PLAIN_SPELLING)
    if "_" in text:  # `float` would take 1_000
        return None
    thousands_mark = _OTHER_MARK[decimal_mark]
    if thousands_mark in text:
        if not _GROUPED_NUMBER[decimal_mark].fullmatch(text):
            return None
        text = text.replace(thousands_mark, "")
    try:
        return float(text.replace(decimal_mark, "."))
    except ValueError:
        return None


def has_clock_time(cell: str) -> bool:
    """Say whether a time such as 12:30 stands anywhere in the cell."""
    return bool(_HAS_CLOCK_TIME.fullmatch(cell))


def is_value(cell: str) -> bool:
    """Say whether a cell is data and not a name: a number with either decimal mark, or a time."""
    if parse_number(cell, ".") is not None or parse_number(cell, ",") is not None:
        return True
    return has_clock_time(cell) and cell[0].isdigit()


def detect_decimal_mark(columns: Iterable[Sequence[str]]) -> str:
    """Return the mark, a point or a comma, under which more of these cells are numbers.

    A cell such as 1.234 is a number under both. If all cells are like that, their mark is the decimal one, unless whole
    numbers such as 987 share a column with them: then it groups thousands.
    """
    marked_cells: list[str] = []
    mark_groups_thousands = False
    for column in columns:
        marked_in_column = [cell for cell in column if _is_marked_number(cell)]
        if marked_in_column and any(map(_THREE_DIGITS.fullmatch, column)):
            mark_groups_thousands = True
        marked_cells += marked_in_column
    if not marked_cells:
        return "."

    numbers_with_point = sum(parse_number(cell, ".") is not None for cell in marked_cells)
    numbers_with_comma = sum(parse_number(cell, ",") is not None for cell in marked_cells)
    if numbers_with_point != numbers_with_comma:
        return "." if numbers_with_point > numbers_with_comma else ","

    written_mark = "," if "," in marked_cells[0] else "."
    return _OTHER_MARK[written_mark] if mark_groups_thousands else written_mark


def _is_marked_number(cell: str) -> bool:
    has_mark = "," in cell or "." in cell
    return has_mark and not has_clock_time(cell) and is_value(cell)

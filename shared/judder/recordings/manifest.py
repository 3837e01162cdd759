"""A manifest: a table of recordings with their groups, labels and spans."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from judder.errors import InputError
from judder.messages.frames import Frame
from judder.moments import Span
from judder.recordings.file_errors import named_error, text_of_path
from judder.recordings.text import cells
from judder.units import NS_PER_S

# The letters of each heading, in lower case, with the field that it fills. So "From (s)" is from_s.
_FIELDS = {"path": "path", "group": "group", "label": "label", "froms": "from_s", "tos": "to_s"}
_SEPARATORS = tuple(separator for separator in cells.SEPARATORS if separator != " ")  # paths and labels hold spaces
_HEALTHY_LABELS = ("healthy", "normal", "ok", "good", "baseline", "0")
_TOTAL = re.compile(
    r"(?i)((grand|sub)[ -]?)?(totals?|totale|totaal|sum|summe|gesamt|suma|count|average|mean|合計|合计)( [^.]*|:[^.]*)?"
)
_LONGEST_SPAN_S = 1e9  # stands in for an open end: about 32 years, which 64 bits of nanoseconds still hold


@dataclass(frozen=True)
class Entry:
    """One row of a manifest: a recording, or the part of it from `from_s` to `to_s` after its first sample."""

    path: Path
    group: str | None = None  # shared by recordings that belong together, such as those of one day
    label: str | None = None  # as written; None counts as healthy
    from_s: float = 0.0
    to_s: float = math.inf

    @property
    def is_healthy(self) -> bool:
        """Whether the label is missing or one of the words for healthy. Case and punctuation do not count."""
        if not self.label:
            return True
        label = unicodedata.normalize("NFKC", self.label).casefold()
        return "".join(filter(str.isalnum, label)) in _HEALTHY_LABELS

    def clip(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        """Take the frames of the whole recording, and yield the samples from `from_s` to `to_s`."""
        span = None
        for frame in frames:
            if span is None:
                span = Span(_time_after(frame.start_ns, self.from_s), _time_after(frame.start_ns, self.to_s))
            if frame.start_ns >= span.end_ns:
                return
            if inside := frame.during(span):
                yield inside


def _time_after(origin_ns: int, seconds: float) -> int:
    return origin_ns + round(min(seconds, _LONGEST_SPAN_S) * NS_PER_S)


class _Header(NamedTuple):
    line: int  # from 1
    separator: str
    fields: list[str | None]  # one for each column; None for a column that judder does not know


def read_manifest(path: Path) -> list[Entry]:
    """Return the entries of a manifest, whose paths are relative to its folder.

    Raises an `InputError` that starts with the manifest's path if it cannot be read or lists nothing.
    """
    try:
        data = path.read_bytes()
        text = data.decode(cells.detect_encoding(data))
        lines = io.StringIO(text, newline=None).readlines()
        entries = list(_entries(lines, path.parent))
    except (OSError, InputError, csv.Error) as error:
        raise named_error(text_of_path(path), error) from error
    if not entries:
        raise InputError(f"{path}: the manifest lists no recordings")
    return entries


def _find_header(lines: list[str]) -> _Header:
    """Return the first line that has a column called path, under any separator."""
    for number, line in enumerate(lines, 1):
        for separator in _SEPARATORS:
            headings = next(cells.split_rows([line], separator), [])
            fields = [_field_of(heading) for heading in headings]
            if "path" not in fields:
                continue
            for field in fields:
                if field and fields.count(field) > 1:
                    raise InputError(f"the manifest has two columns called {field}")
            return _Header(number, separator, fields)
    raise InputError("a manifest needs a header with a column called path")


def _field_of(heading: str) -> str | None:
    letters = "".join(filter(str.isalpha, heading.casefold()))
    return _FIELDS.get(letters)


def _entries(lines: list[str], folder: Path) -> Iterator[Entry]:
    header = _find_header(lines)
    rows = cells.split_rows(lines[header.line :], header.separator)
    for line, row in enumerate(rows, header.line + 1):
        given = {field: cell for field, cell in zip(header.fields, row, strict=False) if field and cell}
        is_header_again = given.get("path", "").casefold() == "path"
        if not given or row[0].startswith(("#", "```")) or is_header_again:
            continue
        if _is_total(row) and not (folder / given.get("path", "")).is_file():
            continue
        if "path" not in given:
            raise InputError(f"line {line} has no path")
        if any(row[len(header.fields) :]):
            raise InputError(f"line {line} has more cells than the header")
        yield _entry(given, folder, line)


def _is_total(row: list[str]) -> bool:
    """Say whether a row is one that a spreadsheet's user has added to sum up the others."""
    return bool(_TOTAL.fullmatch(next(filter(None, row))))


def _entry(given: dict[str, str], folder: Path, line: int) -> Entry:
    """`given` holds the text of each field whose cell is not empty."""
    from_s = _seconds(given, "from_s", default=0.0, line=line)
    to_s = _seconds(given, "to_s", default=math.inf, line=line)
    if not 0 <= from_s < to_s:
        raise InputError(f"line {line} runs from {from_s:g} s to {to_s:g} s")
    return Entry(
        path=folder / given["path"].replace("\\", "/"),
        group=given.get("group", "").casefold() or None,
        label=given.get("label"),
        from_s=from_s,
        to_s=to_s,
    )


def _seconds(given: dict[str, str], field: str, *, default: float, line: int) -> float:
    cell = given.get(field, "")
    if cell.lower() in cells.MISSING_WORDS:
        return default
    seconds = cells.parse_number(cell, cells.detect_decimal_mark([[cell]]))
    if seconds is None:
        raise InputError(f"line {line} has {cell!r} for {field}, where seconds should be")
    return seconds

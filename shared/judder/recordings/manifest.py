"""A manifest: a table of recordings with their groups, labels and spans."""

import csv
import io
import math
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from judder.errors import InputError
from judder.messages.frames import Frame
from judder.moments import Span
from judder.recordings import cells

_COLUMNS = {"path": "path", "group": "group", "label": "label", "froms": "from_s", "tos": "to_s"}


@dataclass(frozen=True)
class Entry:
    """`from_s` and `to_s` count from the recording's first sample."""

    path: Path
    group: str | None = None
    label: str | None = None
    from_s: float = 0.0
    to_s: float = math.inf

    @property
    def is_healthy(self) -> bool:
        word = "".join(filter(str.isalnum, unicodedata.normalize("NFKC", self.label or "healthy").casefold()))
        return word in ("healthy", "normal", "ok", "good", "baseline", "0")

    def clip(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        """Keep the samples within the span."""
        span = None
        for frame in frames:
            span = span or Span(*(frame.start_ns + round(min(at_s, 1e9) * 1e9) for at_s in (self.from_s, self.to_s)))
            if frame.start_ns >= span.end_ns:
                return
            if inside := frame.during(span):
                yield inside


def read_manifest(path: Path) -> list[Entry]:
    try:
        data = path.read_bytes()
        lines = io.StringIO(data.decode(cells.encoding_of(data)), newline=None).readlines()
        entries = list(_entries(lines, path.parent))
    except (OSError, InputError, csv.Error) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from error
    if not entries:
        raise InputError(f"{path}: the manifest lists no recordings")
    return entries


def _header(lines: list[str]) -> tuple[int, str, list[str | None]]:
    for index, line in enumerate(lines):
        for separator in cells.SEPARATORS[:-1]:
            row = next(cells.split([line], separator), [])
            names = [_COLUMNS.get("".join(filter(str.isalpha, cell.casefold()))) for cell in row]
            if "path" in names:
                if twice := [name for name in names if name and names.count(name) > 1]:
                    raise InputError(f"the manifest has two columns called {twice[0]}")
                return index, separator, names
    raise InputError("a manifest needs a header with a column called path")


def _entries(lines: list[str], folder: Path) -> Iterator[Entry]:
    index, separator, names = _header(lines)
    for line, row in enumerate(cells.split(lines[index + 1 :], separator), index + 2):
        given = {name: cell for name, cell in zip(names, row, strict=False) if name and cell}
        if not given or row[0].startswith("#") or given.get("path", "").casefold() == "path":
            continue
        if "path" not in given or any(row[len(names) :]):
            raise InputError(f"line {line} has {'more cells than the header' if 'path' in given else 'no path'}")
        span = {"from_s": 0.0, "to_s": math.inf}
        for name in span.keys() & given.keys():
            if given[name].lower() not in cells.MISSING:
                if (value := cells.number(given[name], cells.decimal_mark([[given[name]]]))) is None:
                    raise InputError(f"line {line} has {given[name]!r} for {name}, where seconds should be")
                span[name] = value
        if not 0 <= span["from_s"] < span["to_s"]:
            raise InputError(f"line {line} runs from {span['from_s']:g} s to {span['to_s']:g} s")
        group = given.get("group", "").casefold() or None
        yield Entry(folder / given["path"].replace("\\", "/"), group, given.get("label"), **span)

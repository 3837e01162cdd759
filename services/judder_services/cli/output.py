"""Prints results, on standard output."""

import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from judder_services.runtime.terminal import printable, say

if TYPE_CHECKING:
    from msgspec import Struct

    from judder_models.scoring.scorer import Scored


def messages_for(scored: "Scored", output: str) -> "Sequence[Struct]":
    """Return the messages that this `--format` prints a line for."""
    match output:
        case "jsonl":
            return scored.results
        case "events":
            return scored.episodes()
        case "readings":
            return scored.readings
    return ()


def print_json_lines(rows: Iterable[object]) -> None:
    """Print each struct or dict as one line of JSON."""
    from judder.messages.results import encode_lines

    sys.stdout.buffer.write(encode_lines(rows))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns. Nothing is cut or wrapped, so that lines can be searched."""
    lines = [list(headings)]
    lines += ([_cell(value) for value in row] for row in rows)
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = (cell.ljust(width) for cell, width in zip(line, widths, strict=True))
        print("  ".join(cells).rstrip())


def print_rows(rows: Sequence[Any], output: str) -> None:
    """Print structs or dicts of one kind, as a table or as JSON."""
    import msgspec

    if output == "json":
        print(msgspec.json.format(msgspec.json.encode(rows)).decode())
    elif rows:
        dicts = msgspec.to_builtins(rows)
        print_table(list(dicts[0]), (list(row.values()) for row in dicts))
    else:
        say("nothing to show")


def _cell(value: object) -> str:
    if value is None:
        return "-"
    if isinstance(value, float):
        return f"{value:.3f}"
    return printable(value)

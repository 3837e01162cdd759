"""Results go to standard output; all else goes to standard error."""

import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from msgspec import Struct

    from judder_models.networks.optimisation import Progress
    from judder_models.scoring.scorer import Scored

ALARM = 1
BAD_INPUT = 2
FAILURE = 3
NEEDS_A_LOOK = 4


def exit_status(words: Collection[str], *, unreadable: bool) -> int:
    """From the word that each recording was summed up in. An alarm is never hidden behind another status."""
    if "fault" in words:
        return ALARM
    if unreadable:
        return BAD_INPUT
    return 0 if set(words) == {"fine"} else NEEDS_A_LOOK


def lines_of(scored: "Scored", output: str) -> "Sequence[Struct]":
    """Return the messages that this `--format` prints a line for."""
    lines: dict[str, Sequence[Struct]] = {
        "jsonl": scored.results,
        "events": scored.episodes(),
        "readings": scored.readings,
    }
    return lines.get(output, ())


def say(text: object) -> None:
    print(text, file=sys.stderr, flush=True)


def complain(error: object) -> None:
    say(f"judder: {printable(error)}")


def printable(text: object) -> str:
    """One line, with nothing that a terminal would obey."""
    return "".join(character if character.isprintable() else " " for character in str(text)).strip()


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Nothing is cut or wrapped, so that lines can be searched."""
    lines = [list(headings), *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.ljust, line, widths)).rstrip())


def print_rows(rows: Sequence[Any], output: str) -> None:
    """Print structs or dicts of one kind, as a table or as JSON."""
    import msgspec

    if output == "json":
        print(msgspec.json.format(msgspec.json.encode(rows)).decode())
    elif plain := msgspec.to_builtins(rows):
        print_table(list(plain[0]), (list(row.values()) for row in plain))
    else:
        say("nothing to show")


def _cell(value: object) -> str:
    return "-" if value is None else f"{value:.3f}" if isinstance(value, float) else printable(value)


@contextmanager
def training_bar() -> Iterator["Progress"]:
    from rich import console, progress

    columns = progress.TextColumn("training"), progress.BarColumn(), progress.TextColumn("{task.description}")
    bar = progress.Progress(*columns, progress.TimeElapsedColumn(), console=console.Console(stderr=True))
    task = bar.add_task("")

    def show(epoch: int, epochs: int, loss: float) -> None:
        bar.start()
        bar.update(task, completed=epoch, total=epochs, description=f"epoch {epoch}, held-out loss {loss:.4f}")

    try:
        yield show
    finally:
        if bar.live.is_started:
            bar.stop()

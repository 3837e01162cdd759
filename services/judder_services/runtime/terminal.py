"""Words for the person at the terminal. They go to standard error, since standard output is for results."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from judder_models.networks.optimisation import Progress


def say(text: object) -> None:
    """Print judder's own words. Pass a user's text through `printable` first."""
    print(text, file=sys.stderr, flush=True)


def complain(error: object) -> None:
    """Print an error as one line."""
    say(f"judder: {printable(error)}")


def printable(text: object) -> str:
    """Return one line, with nothing that a terminal would obey."""
    return "".join(character if character.isprintable() else " " for character in str(text)).strip()


@contextmanager
def training_bar() -> Iterator["Progress"]:
    """Give a function that draws the progress of training. Nothing shows unless it is called."""
    from rich import console, progress

    bar = progress.Progress(
        progress.TextColumn("training"),
        progress.BarColumn(),
        progress.TextColumn("{task.description}"),
        progress.TimeElapsedColumn(),
        console=console.Console(stderr=True),
    )
    task = bar.add_task("")

    def show(epoch: int, epochs: int, loss: float) -> None:
        bar.start()
        bar.update(task, completed=epoch, total=epochs, description=f"epoch {epoch}, held-out loss {loss:.4f}")

    try:
        yield show
    finally:
        if bar.live.is_started:
            bar.stop()

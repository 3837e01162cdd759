"""Options that several commands share."""

from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from judder.errors import InputError

if TYPE_CHECKING:
    from judder_services.runtime.settings import Settings

_LARGEST_NUMBER = 1e12  # refuses infinity, and nothing that a sensor could measure

Brokers = Annotated[str | None, typer.Option(help="host:port of Kafka, in place of JUDDER_BROKERS.")]
RegistryUrl = Annotated[str | None, typer.Option(help="A folder or s3:// address, in place of JUDDER_REGISTRY.")]
ArchiveUrl = Annotated[str | None, typer.Option(help="A folder or s3:// address, in place of JUDDER_ARCHIVE.")]
Sensors = Annotated[
    list[str] | None, typer.Option(help="An id or a pattern such as pump-*; may be repeated. All by default.")
]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1)]
Epochs = Annotated[int, typer.Option(min=1, help="The most epochs, of 25 steps each.")]
Device = Annotated[str, typer.Option(help="auto, cpu or cuda.")]
Format = Annotated[Literal["table", "json"], typer.Option("--format")]
Lines = Annotated[
    Literal["table", "jsonl", "events", "readings"],
    typer.Option("--format", help="A summary; or JSON Lines of each window, of incidents and notices, or of readings."),
]
Files = Annotated[list[Path] | None, typer.Argument(help="Recordings, or folders of them.", show_default=False)]
Manifest = Annotated[Path | None, typer.Option(help="A CSV with path, and group, label, from_s, to_s.")]
Search = Annotated[int, typer.Option(min=0, help="For cycles: also try this many random architectures.")]
WindowSamples = Annotated[int, typer.Option(min=64, max=65536, help="Samples in one of the classifier's windows.")]


def settings_of(context: typer.Context, **flags: str | None) -> "Settings":
    """Return the settings, with the file of `--config` and with those of the command's flags that were given."""
    from judder_services.runtime.settings import load_settings

    return load_settings(context.obj, **flags)


def numbers(text: str, count: int, flag: str) -> list[float]:
    """Read the value of a flag: this many rising numbers, separated by commas."""
    try:
        values = [float(part) for part in text.split(",")]
    except ValueError:
        values = []
    is_rising = all(0 <= low < high < _LARGEST_NUMBER for low, high in pairwise(values))
    if len(values) != count or not is_rising:
        raise InputError(f"{flag} needs {count} rising numbers separated by commas, not {text!r}")
    return values

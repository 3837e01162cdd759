"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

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
Lines = Annotated[Literal["table", "jsonl"], typer.Option("--format", help="A summary, or a result for each window.")]
Report = Annotated[Path | None, typer.Option(dir_okay=False, help="Also write an HTML report here.")]

"""`judder score`."""

import sys
from collections import Counter
from pathlib import Path
from typing import Annotated, Literal

import typer

from judder.errors import InputError
from judder_services.cli.output import ALARM, BAD_INPUT, complain, print_table
from judder_services.cli.reading import Reader, reads_recordings


@reads_recordings
def score(
    files: Annotated[list[str], typer.Argument(help="Recordings.", show_default=False)],
    *,
    model: Annotated[Path, typer.Option(help="A bundle's folder.")],
    output: Annotated[
        Literal["table", "jsonl"], typer.Option("--format", help="A line for each file, or window.")
    ] = "table",
    reader: Reader,
) -> None:
    """Score recordings. Exits with 1 if an alarm was raised."""
    import msgspec

    from judder.messages.results import encode_lines
    from judder_models.bundle import Bundle
    from judder_services.settings import load_settings

    bundle, settings = Bundle.load(model), load_settings()

    import torch

    from judder_models.detection.scorer import Model, score_frames

    torch.set_num_threads(settings.threads)
    loaded, status, rows = Model(bundle), 0, []
    for path in files:
        verdicts: Counter[str] = Counter()
        opened = []
        try:
            recording = reader.open(path)
            for results, incidents in score_frames(recording, loaded):
                verdicts.update(result.verdict for result in results)
                opened += [incident for incident in incidents if incident.state == "open"]
                if output == "jsonl":
                    lines = [msgspec.structs.asdict(result) for result in results]
                    sys.stdout.buffer.write(encode_lines([recording.locate(line) for line in lines]))
            reader.report()
            if not verdicts:
                raise InputError(f"{path}: not enough data for one window")
            rows.append((path, verdicts.total(), len(opened), ", ".join(f"{n} {v}" for v, n in verdicts.most_common())))
        except InputError as error:
            complain(error)
            status = BAD_INPUT
        status = max(status, ALARM if opened else 0)
    if output == "table" and rows:
        print_table(("recording", "windows", "incidents", "verdicts"), rows)
    raise typer.Exit(status)

"""`judder score`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from judder.errors import InputError
from judder_services.cli.options import Lines, Report
from judder_services.cli.output import ALARM, BAD_INPUT, complain, print_table
from judder_services.cli.reading import Reader, reads_recordings


@reads_recordings
def score(
    files: Annotated[list[str], typer.Argument(help="Recordings, or folders of them.", show_default=False)],
    *,
    model: Annotated[Path, typer.Option(help="A bundle's folder.")],
    output: Lines = "table",
    report: Report = None,
    reader: Reader,
) -> None:
    """Score recordings. Exits with 1 if an alarm was raised, and with 2 if a file could not be read."""
    from judder.messages.results import encode_lines
    from judder_models.bundle import Bundle
    from judder_services.settings import load_settings

    bundle, settings = Bundle.load(model), load_settings()

    import torch

    from judder_models.detection.scorer import Model, score_frames
    from judder_models.reporting.story import Story

    torch.set_num_threads(settings.threads)
    loaded, stories, problems = Model(bundle), [], []
    for path in files:
        story = Story(path, loaded, pictured=report is not None)
        try:
            recording = reader.open(path)
            for scored in score_frames(map(story.watch, recording), loaded):
                story.add(scored)
                if output == "jsonl":
                    sys.stdout.buffer.write(encode_lines(map(recording.locate, scored.results)))
            stories.append(story)
        except InputError as error:
            problems.append(str(error))
            complain(error)
        reader.report()
    if output == "table" and stories:
        rows = ((story.name, *story.summary.conclude()) for story in stories)
        print_table(("recording", "verdict", "reason"), rows)
    for story in stories:
        if output == "jsonl" and not story.summary.verdicts:
            complain(f"{story.name}: not enough data for one window")
    if report:
        from judder_models.reporting.page import write_report

        write_report(stories, problems, report)
    raise typer.Exit(BAD_INPUT if problems else ALARM if any(story.summary.incidents for story in stories) else 0)

"""`judder score` and `judder inspect`."""

import sys
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from judder.errors import InputError
from judder_services.cli.options import Format, Lines, Report
from judder_services.cli.output import BAD_INPUT, complain, exit_status, lines_of, print_table, printable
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
    """Score recordings.

    Exits with 1 if any has an alarm; else 2 if one could not be read; else 4 if one needs a look or could not be
    judged; and 0 only if all were judged and are well.
    """
    from judder.messages.results import encode_lines, located
    from judder.recordings.formats import find_recordings
    from judder_models.bundle import Bundle
    from judder_services.runtime.settings import load_settings

    bundle, settings = Bundle.load(model), load_settings()

    import torch

    from judder_models.scoring.scorer import Model, score_frames
    from judder_services.reports.story import Story

    torch.set_num_threads(settings.threads)
    loaded, stories, problems = Model(bundle), [], []
    for path in chain.from_iterable(map(find_recordings, files)):
        story = Story(path, loaded, pictured=report is not None)
        try:
            recording = reader.open(path)
            for scored in score_frames(map(story.watch, recording), loaded):
                story.add(scored)
                lines = (located(message, path, recording.origin_ns) for message in lines_of(scored, output))
                sys.stdout.buffer.write(encode_lines(lines))
            stories.append(story)
        except InputError as error:
            problems.append(str(error))
            complain(error)
            if story.summary.incidents:  # an alarm stands, even if the rest of its file is torn
                stories.append(story)
        reader.report()
    if output == "table" and stories:
        rows = ((story.name, *story.conclude()) for story in stories)
        print_table(("recording", "verdict", "reason"), rows)
    for story in stories:
        word, reason = story.conclude()
        if output != "table" and word not in ("fine", "fault"):
            complain(f"{story.name}: {word}: {reason}")
    if report:
        from judder_services.reports.page import write_report

        write_report(stories, problems, report)
    raise typer.Exit(exit_status([story.conclude()[0] for story in stories], unreadable=bool(problems)))


@reads_recordings
def inspect(
    file: Annotated[str, typer.Argument(help="A recording, or a folder of them.")],
    *,
    output: Format = "table",
    reader: Reader,
) -> None:
    """Show a recording's rate, unit, gaps, levels and strongest lines. It needs no model."""
    import msgspec

    from judder.inspection import overview
    from judder.recordings.formats import find_recordings

    status = 0
    for path in find_recordings(file):
        try:
            found = overview.inspect(reader.open(path))
        except InputError as error:
            status = BAD_INPUT
            complain(error)
            continue
        reader.report()
        if output == "json":
            print(msgspec.json.encode(found).decode())
            continue
        print(printable(f"{path}: {found.samples} samples at {found.rate_hz:g} Hz, {found.duration_s:.1f} s"))
        print(f"unit: {found.unit or 'unknown'}; conditions: {', '.join(found.conditions) or 'none'}")
        print(f"gaps: {found.gaps}, losing {found.missing_s:g} s")
        figures = ["mean", "rms", "peak", "crest", "clipped", "not_finite"] + ["velocity_mm_s"] * bool(
            found.velocity_mm_s
        )
        columns = ([f"{value:g}" for value in getattr(found, name)] for name in figures)
        print_table(["axis", *figures], zip(found.axes, *columns, strict=True))
        if found.velocity_band_hz:
            print("velocity band: {:g} to {:g} Hz".format(*found.velocity_band_hz))
        lines = ", ".join(f"{line.hz:g} Hz ({line.amplitude:.3g} on {line.axis})" for line in found.lines)
        print(f"strongest lines: {lines or found.notes[-1]}\n")
    raise typer.Exit(status)

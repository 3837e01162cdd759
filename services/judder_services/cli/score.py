"""`judder score`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from judder_services.cli.destinations import Report
from judder_services.cli.options import Lines, settings_of
from judder_services.cli.output import messages_for, print_json_lines, print_table
from judder_services.cli.reading import Reader, reads_recordings
from judder_services.runtime.terminal import complain

if TYPE_CHECKING:
    from judder.recordings import Recording
    from judder_models.scoring.scorer import Scored
    from judder_services.reports.report_data import ReportData


@reads_recordings
def score(
    context: typer.Context,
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
    from judder_models.bundle import Bundle

    # Mistakes in these two are told before torch takes its seconds to load.
    bundle = Bundle.load(model)
    settings = settings_of(context)

    from judder_models.scoring.scorer import Model
    from judder_services.offline.file_scoring import FileScoring
    from judder_services.runtime.tuning import set_scoring_threads

    set_scoring_threads(settings.threads)
    scoring = FileScoring(
        model=Model(bundle),
        open_recording=reader.open,
        on_batch=lambda scored, recording: _print_batch(scored, recording, output),
        on_error=complain,
        with_pictures=report is not None,
    )
    for file_or_folder in files:
        for path in scoring.find(file_or_folder):
            scoring.score(path)
            reader.print_notes()
    _print_conclusions(scoring.recordings, output)
    if report:
        from judder_services.reports.page import write_report

        write_report(scoring.recordings, scoring.problems, report)
    raise typer.Exit(scoring.exit_status())


def _print_batch(scored: "Scored", recording: "Recording", output: str) -> None:
    from judder.messages.file_rows import file_row

    messages = messages_for(scored, output)
    print_json_lines(file_row(message, recording.name, recording.origin_ns) for message in messages)


def _print_conclusions(recordings: "list[ReportData]", output: str) -> None:
    """Print a table or, beside JSON Lines, only the conclusions that those lines might hide."""
    rows = [(recording.name, *recording.conclude()) for recording in recordings]
    if output != "table":
        for name, word, reason in rows:
            if word not in ("fine", "fault"):
                complain(f"{name}: {word}: {reason}")
    elif rows:
        print_table(("recording", "verdict", "reason"), rows)

"""`judder replay`."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from judder.errors import InputError
from judder_services.cli.destinations import Report
from judder_services.cli.options import ArchiveUrl, Brokers, Lines, RegistryUrl, Sensors, settings_of
from judder_services.cli.output import messages_for, print_json_lines, print_table
from judder_services.runtime.exit_status import ExitStatus
from judder_services.runtime.terminal import complain, say

if TYPE_CHECKING:
    from judder.messages.frames import Frame
    from judder.moments import Span
    from judder_services.reports.report_data import ReportData
    from judder_services.runtime.settings import Settings

_NO_FRAMES = "there are no frames for these sensors in this time"


def replay(
    context: typer.Context,
    sensor: Sensors = None,
    start: Annotated[str | None, typer.Option("--from", help="ISO 8601, Unix seconds, or an age such as 7d.")] = None,
    end: Annotated[str | None, typer.Option("--to")] = None,
    source: Literal["archive", "kafka"] = "archive",
    model: Annotated[
        list[str] | None, typer.Option(help="A bundle's folder or id; twice to compare. The registry's by default.")
    ] = None,
    output: Lines = "table",
    report: Report = None,
    publish: Annotated[
        bool, typer.Option("--publish", help="Send the frames to the services, marked as replayed.")
    ] = False,
    speed: Annotated[float, typer.Option(min=0, help="With --publish: times real time; 0 is as fast as possible.")] = 0,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="With --publish: replace live results in InfluxDB.")
    ] = False,
    archive: ArchiveUrl = None,
    registry: RegistryUrl = None,
    brokers: Brokers = None,
) -> None:
    """Run the past through a bundle, or through the services again. It pages nobody."""
    from judder.archive import Archive
    from judder_services.offline import past_frames

    settings = settings_of(context, archive=archive, registry=registry, brokers=brokers)
    span = _parse_span(start, end)
    misplaced_options = (model, report) if publish else (speed, overwrite)
    if any(misplaced_options):
        raise InputError("--speed and --overwrite go with --publish; --model and --report go without it")
    skipped = _SkippedFiles()

    def read_frames() -> "Iterator[Frame]":
        if source == "kafka":
            return past_frames.from_topic(settings, sensor or (), span)
        opened = Archive(settings.store("archive"), on_damage=skipped.report)
        return past_frames.from_archive(opened, sensor or (), span, in_step=speed > 0)

    if publish:
        _publish(read_frames(), settings, speed=speed, overwrite=overwrite)
    else:
        _score(read_frames, settings, bundle_names=model or [], output=output, report=report)
    raise typer.Exit(ExitStatus.BAD_INPUT if skipped.reasons else ExitStatus.OK)


class _SkippedFiles:
    """Tells of each damaged file once, although each bundle's pass meets it again."""

    def __init__(self) -> None:
        self.reasons: set[str] = set()

    def report(self, error: InputError) -> None:
        if str(error) not in self.reasons:
            complain(f"skipped: {error}")
        self.reasons.add(str(error))


def _parse_span(start: str | None, end: str | None) -> "Span":
    from judder.moments import ALL_TIME, Span, parse_moment

    start_ns = max(parse_moment(start), ALL_TIME.start_ns) if start else ALL_TIME.start_ns
    end_ns = min(parse_moment(end), ALL_TIME.end_ns) if end else ALL_TIME.end_ns
    if start_ns >= end_ns:
        raise InputError("--from must be before --to")
    return Span(start_ns, end_ns)


def _publish(frames: "Iterator[Frame]", settings: "Settings", *, speed: float, overwrite: bool) -> None:
    from judder_services.bus.sending import send_frames
    from judder_services.offline.playback import as_replay, paced

    count = send_frames(paced(as_replay(frames, overwrite=overwrite), speed), settings)
    if not count:
        raise InputError(_NO_FRAMES)
    say(f"sent {count} frames")


def _score(
    read_frames: "Callable[[], Iterator[Frame]]",
    settings: "Settings",
    *,
    bundle_names: list[str],
    output: str,
    report: Path | None,
) -> None:
    from judder_services.offline.replay_scoring import choose_models, score_sensors
    from judder_services.runtime.tuning import set_scoring_threads

    set_scoring_threads(settings.threads)
    sensors: list[ReportData] = []
    for model_of in choose_models(bundle_names, settings):
        sensors += score_sensors(
            read_frames(),
            model_of,
            on_batch=lambda scored: print_json_lines(messages_for(scored, output)),
            with_pictures=report is not None,
        )
    if not sensors:
        raise InputError(_NO_FRAMES)
    if output == "table":
        by_name = sorted(sensors, key=lambda sensor: sensor.name)
        print_table(("sensor", "bundle", "windows", "incidents", "verdict", "reason"), map(_table_row, by_name))
    if report:
        from judder_services.reports.page import write_report

        write_report(sensors, [], report)


def _table_row(sensor: "ReportData") -> tuple[object, ...]:
    bundle_id = sensor.model.id if sensor.model else None
    windows = sensor.summary.verdicts.total()
    incidents = len(sensor.summary.incidents)
    return sensor.name, bundle_id, windows, incidents, *sensor.conclude()

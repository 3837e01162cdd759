"""`judder replay`."""

import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from judder.errors import InputError
from judder_services.cli.options import ArchiveUrl, Brokers, Lines, RegistryUrl, Report, Sensors
from judder_services.cli.output import BAD_INPUT, complain, lines_of, print_table, say

if TYPE_CHECKING:
    from judder.messages.frames import Frame
    from judder_models.scoring.scorer import Model
    from judder_services.reports.story import Story
    from judder_services.runtime.settings import Settings

_NOTHING = "there are no frames for these sensors in this time"


def replay(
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
    from judder.moments import ALL_TIME, Span, parse_moment
    from judder_services.offline import past_frames as replaying
    from judder_services.runtime.settings import load_settings

    settings = load_settings(archive=archive, registry=registry, brokers=brokers)
    span = Span(
        max(0, parse_moment(start)) if start else 0, min(parse_moment(end), ALL_TIME.end_ns) if end else ALL_TIME.end_ns
    )
    if span.start_ns >= span.end_ns:
        raise InputError("--from must be before --to")
    if (model or report) if publish else (speed or overwrite):
        raise InputError("--speed and --overwrite go with --publish; --model and --report go without it")

    damaged: set[str] = set()

    def skip(error: InputError) -> None:
        if str(error) not in damaged:
            complain(f"skipped: {error}")
        damaged.add(str(error))

    def frames() -> "Iterator[Frame]":
        if source == "kafka":
            return replaying.from_topic(settings, sensor or (), span)
        return replaying.from_archive(Archive(settings.store("archive"), skip), sensor or (), span, in_step=speed > 0)

    if publish:
        _publish(frames(), speed, overwrite, settings)
    else:
        _score(frames, _models(model or [], settings), output, report)
    raise typer.Exit(BAD_INPUT if damaged else 0)


def _publish(frames: "Iterator[Frame]", speed: float, overwrite: bool, settings: "Settings") -> None:
    from msgspec.structs import replace

    from judder.messages.frames import Replay
    from judder_services.bus.sending import send_frames
    from judder_services.offline.playback import fitted, paced

    mark = Replay(time.time_ns(), overwrite)
    if not (count := send_frames(paced((replace(frame, replay=mark) for frame in fitted(frames)), speed), settings)):
        raise InputError(_NOTHING)
    say(f"sent {count} frames")


def _models(names: list[str], settings: "Settings") -> "list[Callable[[str], Model | None]]":
    from functools import cache, partial

    import torch

    from judder_models.bundle import Bundle
    from judder_models.registry import Assignments, Registry
    from judder_models.scoring.scorer import Model

    torch.set_num_threads(settings.threads)
    registry = Registry(settings.store("registry")) if settings.registry or not names else None
    load = cache(lambda name: Model(registry.find(name) if registry else Bundle.load(Path(name))))
    if names:
        return [partial(lambda chosen, _: chosen, load(name)) for name in names]
    assignments = Assignments(registry.events() if registry else [])
    return [lambda sensor: load(event.bundle) if (event := assignments.of(sensor)) else None]


def _score(
    frames: "Callable[[], Iterator[Frame]]",
    choices: "list[Callable[[str], Model | None]]",
    output: str,
    report: Path | None,
) -> None:
    from judder.messages.results import encode_lines
    from judder_services.reports.story import tell

    stories: list[Story] = []
    for model_of in choices:
        told: dict[str, Story] = {}
        for scored in tell(frames(), model_of, told, pictured=report is not None):
            sys.stdout.buffer.write(encode_lines(lines_of(scored, output)))
        stories += told.values()
    if not stories:
        raise InputError(_NOTHING)
    if output == "table":
        rows = (
            (
                s.name,
                s.model and s.model.id,
                s.summary.verdicts.total(),
                len(s.summary.incidents),
                *s.conclude(),
            )
            for s in sorted(stories, key=lambda story: story.name)
        )
        print_table(("sensor", "bundle", "windows", "incidents", "verdict", "reason"), rows)
    if report:
        from judder_services.reports.page import write_report

        write_report(stories, [], report)

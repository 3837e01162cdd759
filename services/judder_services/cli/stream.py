"""The commands that work on Kafka: demo, broker, play, serve and topics."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from judder.errors import UnavailableError
from judder_services.cli.options import ArchiveUrl, Brokers, RegistryUrl, settings_of
from judder_services.cli.reading import Reader, reads_recordings
from judder_services.runtime.exit_status import ExitStatus
from judder_services.runtime.terminal import say


def demo(
    context: typer.Context,
    seconds: Annotated[float, typer.Option(min=1, max=3600, help="How long to stream, after training.")] = 40,
    feed: Annotated[bool, typer.Option("--feed", help="Only send the fleet, to your own Kafka and registry.")] = False,
) -> None:
    """Watch a simulated propeller degrade, through a local broker and the real services."""
    from judder_services.demo.feed import feed_fleet
    from judder_services.demo.run import run_demo

    if feed:
        feed_fleet(settings_of(context))
    else:
        run_demo(seconds)


def broker(port: Annotated[int, typer.Option(min=1, max=65535)] = 9092) -> None:
    """Run a local Kafka-protocol broker, in memory, for trials."""
    from judder_services.processes import local_broker

    with suppress(KeyboardInterrupt), local_broker(port) as process:
        print(f"broker ready on 127.0.0.1:{port}", flush=True)
        status = process.wait()
        raise UnavailableError(f"the broker ended with status {status}")


@reads_recordings
def play(
    context: typer.Context,
    files: Annotated[list[Path], typer.Argument(help="Recordings, played one after another.", show_default=False)],
    *,
    sensor: Annotated[str, typer.Option(help="The sensor id to send them under.")],
    speed: Annotated[float, typer.Option(min=0, help="Times real time; 0 is as fast as possible.")] = 1,
    start: Annotated[
        str | None, typer.Option(help="Time of the first sample. By default the last sample is dated as it is sent.")
    ] = None,
    frame_samples: Annotated[int | None, typer.Option(min=1, help="Samples in a frame; 0.64 s by default.")] = None,
    brokers: Brokers = None,
    reader: Reader,
) -> None:
    """Send recordings to Kafka as a sensor would."""
    from judder.messages.checks import check_name, check_start
    from judder.moments import parse_moment
    from judder_services.bus.sending import send_frames
    from judder_services.offline.playback import Playlist, paced

    settings = settings_of(context, brokers=brokers)
    check_name(sensor)
    playlist = Playlist([reader.open(entry.path) for entry in reader.entries(files, None)])
    reader.print_notes()
    start_ns = parse_moment(start) if start else playlist.live_start_ns(speed)
    frames = playlist.frames(sensor, start_ns=check_start(start_ns), frame_samples=frame_samples)
    count = send_frames(paced(frames, speed), settings)
    say(f"sent {count} frames, {playlist.duration_ns / 1e9:.1f} s, as {sensor}")


def serve(
    context: typer.Context,
    services: Annotated[
        list[str], typer.Argument(help="Any of: gateway features scorer recorder archiver console.", show_default=False)
    ],
    model: Annotated[Path | None, typer.Option(help="One bundle for every sensor.")] = None,
    port: Annotated[int | None, typer.Option(help="Serve /metrics, /healthz and /readyz here.")] = None,
    host: Annotated[str | None, typer.Option(help="The address to listen on; 127.0.0.1 by default.")] = None,
    brokers: Brokers = None,
    registry: RegistryUrl = None,
    archive: ArchiveUrl = None,
) -> None:
    """Run services in this process."""
    from judder_services.launcher import serving
    from judder_services.launcher.assembly import assemble

    settings = settings_of(context, brokers=brokers, host=host, registry=registry, archive=archive)
    serving.serve(assemble(set(services), settings, model), settings, port)


def topics(context: typer.Context, brokers: Brokers = None) -> None:
    """Create the topics that are missing, and check those that exist. Exit with 4 if one is weak."""
    from judder_services.bus.topics import ensure_topics

    layout = ensure_topics(settings_of(context, brokers=brokers))
    if layout.weaknesses:
        print("\n".join(layout.weaknesses))
        raise typer.Exit(ExitStatus.NEEDS_A_LOOK)
    print(f"the topics are in order, with {layout.partitions} partitions each")

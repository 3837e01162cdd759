"""The commands that work on Kafka."""

import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from judder.errors import UnavailableError
from judder_services.cli.options import ArchiveUrl, Brokers, RegistryUrl
from judder_services.cli.output import NEEDS_A_LOOK, say
from judder_services.cli.reading import Reader, reads_recordings


def demo(
    seconds: Annotated[float, typer.Option(min=1, max=3600, help="How long to stream, after training.")] = 40,
    feed: Annotated[bool, typer.Option("--feed", help="Only send the fleet, to your own Kafka and registry.")] = False,
) -> None:
    """Watch a simulated propeller degrade, through a local broker and the real services."""
    from judder_services.demo import feed as feeding
    from judder_services.demo.run import run_demo
    from judder_services.runtime.settings import load_settings

    if feed:
        feeding.feed(load_settings())
    else:
        run_demo(seconds)


def broker(port: Annotated[int, typer.Option(min=1, max=65535)] = 9092) -> None:
    """Run a local Kafka-protocol broker, in memory, for trials."""
    from judder_services.processes.broker import local_broker

    with suppress(KeyboardInterrupt), local_broker(port) as process:
        print(f"broker ready on 127.0.0.1:{port}", flush=True)
        raise UnavailableError(f"the broker ended with status {process.wait()}")


@reads_recordings
def play(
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
    from itertools import accumulate

    from judder.messages.frames import check_name, check_start
    from judder.moments import parse_moment
    from judder_services.bus.sending import send_frames
    from judder_services.offline.playback import paced, reframe, restamp
    from judder_services.runtime.settings import load_settings

    settings, _ = load_settings(brokers=brokers), check_name(sensor)
    recordings = [reader.open(entry.path) for entry in reader.entries(files, None)]
    # Reading each file through first finds its errors before anything is sent.
    *offsets_ns, total_ns = accumulate((recording.duration_ns() for recording in recordings), initial=0)
    reader.report()
    finish_ns = time.time_ns() + (round(total_ns / speed) if speed else 0)
    start_ns = check_start(parse_moment(start) if start else round(finish_ns - total_ns, -3))
    frames = (
        frame
        for recording, offset_ns in zip(recordings, offsets_ns, strict=True)
        for frame in restamp(reframe(recording, frame_samples), sensor, start_ns + offset_ns)
    )
    say(f"sent {send_frames(paced(frames, speed), settings)} frames, {total_ns / 1e9:.1f} s, as {sensor}")


def serve(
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
    import asyncio

    from judder_services.bus.topics import ensure_topics
    from judder_services.launcher import serving
    from judder_services.launcher.assembly import assemble
    from judder_services.runtime.logs import log_to_stderr
    from judder_services.runtime.settings import load_settings

    settings = load_settings(brokers=brokers, host=host, registry=registry, archive=archive)
    assembled = assemble(set(services), settings, model)
    layout = ensure_topics(settings)
    log_to_stderr(settings)
    asyncio.run(serving.serve(assembled, settings, layout, port))


def topics(brokers: Brokers = None) -> None:
    """Create the topics that are missing, and check those that exist. Exit with 4 if one is weak."""
    from judder_services.bus.topics import ensure_topics
    from judder_services.runtime.settings import load_settings

    layout = ensure_topics(load_settings(brokers=brokers))
    print(*layout.weaknesses or [f"the topics are in order, with {layout.partitions} partitions each"], sep="\n")
    raise typer.Exit(NEEDS_A_LOOK if layout.weaknesses else 0)

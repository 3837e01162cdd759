"""`judder demo`: a simulated fleet through a local broker and the real services."""

import os
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from itertools import takewhile
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

from kafka import TopicPartition

from judder.errors import UnavailableError
from judder.messages.results import Result, decode_results
from judder_services.bus import clients
from judder_services.bus.sending import send_frames
from judder_services.bus.topics import Topic, ensure_topics
from judder_services.demo.board import Board
from judder_services.demo.fleet import FAILING, live_frames, speed_for, train_fleet
from judder_services.offline.playback import paced
from judder_services.processes import JUDDER, await_ready, child, free_port, local_broker
from judder_services.runtime.settings import Settings
from judder_services.runtime.terminal import say

_SERVICES = ("features", "scorer", "archiver", "console")
_QUIET_S = 2.5  # without a result after the last frame, when all are taken to be in
_POLL_MS = 200  # between two redraws of the board


def run_demo(seconds: float) -> None:
    """Train, start the services, and stream for this long. The user's own settings play no part."""
    began_at = time.monotonic()
    with ExitStack() as stack:
        broker_port = free_port()
        stack.enter_context(local_broker(broker_port))
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="judder-demo-")))
        train_fleet().save(folder)
        settings = Settings(
            brokers=f"127.0.0.1:{broker_port}",
            archive=str(folder / "archive"),
            partitions=2,
            session_timeout_s=6,  # the local broker takes half of it to let a worker join
            checkpoint_s=1,  # the console learns of a sensor only with a checkpoint
        )
        say("Starting the services.")
        console_port = stack.enter_context(_running_services(settings, folder))
        say(f"The console is at http://127.0.0.1:{console_port}/ while the demo runs.")
        say(f"Streaming for {seconds:g} s. The propeller of {FAILING} will slowly lose its balance.")
        board = stack.enter_context(Board(began_at))
        for results in _stream(seconds, settings):
            board.show(results)
    board.summarise()
    if not board.windows:
        raise UnavailableError("the services gave no results")


@contextmanager
def _running_services(settings: Settings, bundle_folder: Path) -> Iterator[int]:
    """Run the services in a child process, and give its port once it is ready."""
    # The user's own settings must not lead simulated data to a real broker or database.
    environment = {name: value for name, value in os.environ.items() if not name.upper().startswith("JUDDER_")}
    for name, value in settings.model_dump(exclude_unset=True).items():
        environment[f"JUDDER_{name.upper()}"] = str(value)
    port = free_port()
    command = [*JUDDER, "serve", *_SERVICES, f"--model={bundle_folder}", f"--port={port}"]
    with child(command, env=environment) as process:
        await_ready(process, port)
        yield port


def _stream(seconds: float, settings: Settings) -> Iterator[list[Result]]:
    """Send the fleet's frames, and yield the results until they stop coming."""
    cancelled = Event()
    frames = takewhile(lambda _: not cancelled.is_set(), paced(live_frames(seconds), speed_for(seconds)))
    with closing(clients.reader(settings)) as consumer, ThreadPoolExecutor(1) as pool:
        partitions = range(ensure_topics(settings).partitions)
        consumer.assign([TopicPartition(Topic.SCORES.named(settings), number) for number in partitions])
        sending = pool.submit(send_frames, frames, settings)
        busy_at = time.monotonic()
        try:
            while not sending.done() or time.monotonic() - busy_at < _QUIET_S:
                records = [record for batch in consumer.poll(timeout_ms=_POLL_MS).values() for record in batch]
                if records or not sending.done():
                    busy_at = time.monotonic()
                yield [result for record in records for result in decode_results(record.value)]
        finally:
            cancelled.set()
        sending.result()

"""`judder demo`: a simulated fleet through a local broker and the real services."""

import os
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

from kafka import TopicPartition

from judder.errors import UnavailableError
from judder.messages.frames import Frame
from judder.messages.results import Result, decode_results
from judder_services.bus import clients
from judder_services.bus.sending import send_frames
from judder_services.bus.topics import Topic, ensure_topics
from judder_services.cli.output import say
from judder_services.demo.board import Board
from judder_services.demo.fleet import FAILING, live_frames, pace_for, train_fleet
from judder_services.offline.playback import paced
from judder_services.processes.broker import free_port, local_broker
from judder_services.processes.children import JUDDER, await_ready, child
from judder_services.runtime.settings import Settings

_QUIET_S = 2.5


def run_demo(seconds: float) -> None:
    began, port, probe_port = time.monotonic(), free_port(), free_port()
    # The user's own settings must not lead simulated data to a real broker or database.
    for name in [name for name in os.environ if name.upper().startswith("JUDDER_")]:
        del os.environ[name]
    os.environ.update(JUDDER_BROKERS=f"127.0.0.1:{port}", JUDDER_PARTITIONS="2", JUDDER_SESSION_TIMEOUT_S="6")
    os.environ["JUDDER_CHECKPOINT_S"] = "1"
    settings = Settings()
    with ExitStack() as stack:
        stack.enter_context(local_broker(port))
        bundle = Path(stack.enter_context(TemporaryDirectory(prefix="judder-demo-")))
        train_fleet().save(bundle)
        os.environ["JUDDER_ARCHIVE"] = str(bundle / "archive")
        say("Starting the services.")
        command = [
            *JUDDER,
            "serve",
            "features",
            "scorer",
            "archiver",
            "console",
            f"--model={bundle}",
            f"--port={probe_port}",
        ]
        await_ready(stack.enter_context(child(command)), probe_port)
        say(f"The console is at http://127.0.0.1:{probe_port}/ while the demo runs.")
        say(f"Streaming for {seconds:g} s. The propeller of {FAILING} will slowly lose its balance.")
        board = stack.enter_context(Board(began))
        for results in _stream(seconds, settings):
            board.show(results)
    board.summarise()
    if not board.windows:
        raise UnavailableError("the services gave no results")


def _stream(seconds: float, settings: Settings) -> Iterator[list[Result]]:
    """Send the fleet's frames, and yield the results until they stop coming."""
    cancelled = Event()

    def frames() -> Iterator[Frame]:
        for frame in paced(live_frames(seconds), pace_for(seconds)):
            if cancelled.is_set():
                return
            yield frame

    with closing(clients.reader(settings)) as consumer, ThreadPoolExecutor(1) as pool:
        partitions = range(ensure_topics(settings).partitions)
        consumer.assign([TopicPartition(Topic.SCORES.named(settings), number) for number in partitions])
        sending, heard = pool.submit(send_frames, frames(), settings), time.monotonic()
        try:
            while not sending.done() or time.monotonic() - heard < _QUIET_S:
                records = [record for records in consumer.poll(timeout_ms=200).values() for record in records]
                heard = time.monotonic() if records or not sending.done() else heard
                yield [result for record in records for result in decode_results(record.value)]
        finally:
            cancelled.set()
        sending.result()

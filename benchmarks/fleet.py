"""A simulated fleet, and a broker and services to send it to."""

import timing  # noqa: F401  # isort: skip

import os
import sys
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from pathlib import Path

import numpy as np
import psutil
from msgspec.structs import replace

from judder.simulation import Rotor, throttle_steps
from judder_models.networks.optimisation import Schedule
from judder_models.training.corpus import TrainingSource
from judder_models.training.trainer import train
from judder_services.bus import clients
from judder_services.bus.reading import whole_ranges
from judder_services.bus.topics import Topic

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.support.cluster import Cluster, metric  # noqa: F401
from tests.support.kafka import Kafka
from tests.support.servers import Influx

SEED = int.from_bytes(os.urandom(2))  # fresh inputs in every run
WINDOWS_PER_S = 800 / 512


def flight(seconds, seed):
    """Return one frame of a healthy simulated rotor, at 800 Hz."""
    return Rotor(seed=seed).run(seconds, throttle_steps(seconds, seed=seed))


@cache
def trained():
    """Return a bundle for that rotor."""
    return train([TrainingSource("flight", [flight(300, SEED)].copy)], schedule=Schedule(epochs=4))


@contextmanager
def deployment(**settings):
    """Yield a cluster on an Apache Kafka of its own, and a folder that holds a bundle."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        trained().save(folder / "bundle")
        kafka = stack.enter_context(Kafka(folder))
        yield stack.enter_context(Cluster(kafka.address, **{"checkpoint_s": 5, "partitions": 12} | settings)), folder


def start_pods(cluster, folder):
    """Start the services as they are deployed, and return each pod's process."""
    cluster.options |= cluster.enter_context(Influx(folder)).options | {"archive": folder / "archive"}
    pods = {"pipeline": cluster.serve("features", "scorer", "--model", folder / "bundle")}
    return pods | {name: cluster.serve(name) for name in ("gateway", "recorder", "archiver", "console")}


def frames(steps, sensors_at, samples=512):
    """Yield `steps` frames for each sensor that `sensors_at(step)` numbers, evenly staggered in time, from now on."""
    pieces = list(flight(320, SEED + 1).split(samples))[4:-1]
    for piece in pieces:
        if np.ptp(throttle := piece.conditions["throttle"]) == 0:
            piece.conditions["throttle"] = float(throttle[0])
    start_ns = time.time_ns()
    step_ns = samples * 1_250_000
    for step in range(steps):
        for place, number in enumerate(numbers := sensors_at(step)):
            at_ns = start_ns + step * step_ns + place * step_ns // len(numbers) // 1000 * 1000
            piece = pieces[(step + 7 * number) % len(pieces)]
            yield replace(piece, sensor=f"sensor-{number}", start_ns=at_ns, first_sample=step * samples)


def in_ticks(stream):
    """Yield every 50 ms what has become due."""
    for frame in stream:
        if (wait_s := frame.end_ns / 1e9 - time.time()) > 0:
            time.sleep(wait_s + 0.05)
        yield frame


class Tally(closing):
    """Counts the results on the topic of scores."""

    def __init__(self, settings):
        super().__init__(self)
        self.consumer = clients.reader(settings)
        self.count = 0
        self.messages = 0
        self.close = self.consumer.close
        self.consumer.assign(list(whole_ranges(self.consumer, Topic.SCORES.named(settings))))
        self.consumer.seek_to_beginning()

    def poll(self):
        """Count and return the records that have come."""
        records = [record for batch in self.consumer.poll(200, 10_000).values() for record in batch]
        self.count += sum(len(record.value.splitlines()) for record in records)
        self.messages += len(records)
        return records

    def reach(self, count, patience_s=120):
        """Return once this many results have come, or raise if none comes for `patience_s`."""
        deadline = time.monotonic() + patience_s
        while self.count < count:
            if self.poll():
                deadline = time.monotonic() + patience_s
            elif time.monotonic() > deadline:
                raise TimeoutError(f"only {self.count} of {count} results came")


def megabytes(process):
    """Return a process's resident memory."""
    return psutil.Process(process.pid).memory_info().rss / 1e6


def cpu_s(*processes):
    """Return the user and system time that the processes have taken so far."""
    return sum(sum(psutil.Process(process.pid).cpu_times()[:2]) for process in processes)

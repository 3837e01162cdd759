"""Frames on Kafka to results on Kafka, by the CPU time of every process but the broker and the sender.

`python benchmarks/pipeline.py [SENSORS ...]`. Each contender has its own topics and works off the same backlog.
"""

import sys
from contextlib import closing
from itertools import islice
from pathlib import Path

from fleet import WINDOWS_PER_S, Tally, cpu_s, deployment, frames, megabytes

from judder_services.bus import clients
from judder_services.bus.reading import read_ranges, whole_ranges
from judder_services.bus.sending import send_frames
from judder_services.bus.topics import Topic, ensure_topics
from judder_services.processes import child


def stack(name):
    """Return a function that starts one of the stacks in stacks.py."""
    command = [sys.executable, str(Path(__file__).with_name("stacks.py")), name]
    return lambda cluster, bundle: [cluster.enter_context(child(command, env=cluster.env))]


CONTENDERS = {
    "judder, one process": lambda cluster, bundle: [cluster.serve("features", "scorer", "--model", bundle)],
    "judder, two services": lambda cluster, bundle: [
        cluster.serve(name, "--model", bundle) for name in ("features", "scorer")
    ],
    "off-the-shelf": stack("off-the-shelf"),
    "textbook": stack("textbook"),
}


def measure(name, sensors, windows):
    """Return CPU seconds a window, and megabytes. The first windows of each sensor warm up and are not counted."""
    with deployment() as (cluster, folder):
        ensure_topics(cluster.settings)
        processes = CONTENDERS[name](cluster, folder / "bundle")
        steps = max(3, windows // sensors)
        stream = frames(2 + steps, lambda step: range(sensors))
        with Tally(cluster.settings) as results:
            send_frames(islice(stream, 2 * sensors), cluster.settings)
            results.reach(sensors)
            before = cpu_s(*processes)
            send_frames(stream, cluster.settings)
            results.reach((1 + steps) * sensors)
        figures = (cpu_s(*processes) - before) / steps / sensors, sum(map(megabytes, processes))
        if len(processes) > 1:
            print_bytes(cluster.settings)
        return figures


def print_bytes(settings):
    """Print the mean size of what is on each topic."""
    with closing(clients.reader(settings)) as consumer:
        for topic in Topic.FRAMES, Topic.FEATURES, Topic.SCORES, Topic.FEATURES_STATE, Topic.SCORER_STATE:
            values = [r.value for r in read_ranges(consumer, whole_ranges(consumer, topic.named(settings), [0]))]
            count = sum(len(value.splitlines()) for value in values) if topic is Topic.SCORES else len(values)
            unit = "sensor and checkpoint" if "STATE" in topic.name else "window"
            print(f"    {topic.value}: {sum(map(len, values)) / max(count, 1):,.0f} bytes a {unit}")


def main(fleets):
    for sensors in fleets:
        print(f"\n{sensors:,} simulated sensors of 800 Hz")
        names = list(CONTENDERS) if sensors == 1000 else list(CONTENDERS)[:1]
        figures = {name: measure(name, sensors, 3000 if name == "textbook" else 24_000) for name in names}
        for name, (seconds, memory) in figures.items():
            ratio = seconds / figures[names[0]][0]
            carried = 1 / seconds / WINDOWS_PER_S
            print(
                f"  {name:22}{seconds * 1e6:7.0f} µs a window{ratio:6.1f}x{carried:7.0f} sensors a core{memory:6.0f} MB"
            )


if __name__ == "__main__":
    main([int(count) for count in sys.argv[1:]] or [1000, 10, 100, 10_000])

"""Real judder processes on one broker, under topics of their own."""

import json
import os
import uuid
from contextlib import ExitStack, closing
from urllib.request import urlopen

from prometheus_client.parser import text_string_to_metric_families

from judder.messages.frames import encode_frame
from judder_services.bus import clients
from judder_services.bus.broker import free_port
from judder_services.bus.reading import read_ranges, whole_ranges
from judder_services.bus.topics import Topic, ensure_topics
from judder_services.processes import JUDDER, await_ready, child
from judder_services.settings import Settings
from tests.support import eventually, judder


class Cluster(ExitStack):
    def __init__(self, brokers, **settings):
        super().__init__()
        prefix = f"test-{uuid.uuid4().hex[:8]}"
        self.options = {"brokers": brokers, "topic_prefix": prefix, "partitions": 2, "checkpoint_s": 0.5}
        self.options |= {"session_timeout_s": 6} | settings

    @property
    def settings(self):
        return Settings(**{name: str(value) for name, value in self.options.items()})

    @property
    def env(self):
        return os.environ | {f"JUDDER_{name.upper()}": str(value) for name, value in self.options.items()}

    def serve(self, *arguments, wait=True):
        port = free_port()
        process = self.enter_context(child([*JUDDER, "serve", *map(str, arguments), f"--port={port}"], env=self.env))
        process.port = port
        if wait:
            await_ready(process, port)
        return process

    def run(self, *arguments, expect=0):
        return judder(*arguments, env=self.env, expect=expect)

    def send(self, messages, topic=Topic.FRAMES, key=b"anyone"):
        """Frames go under their sensor's key, and raw bytes under `key`."""
        ensure_topics(self.settings)
        with closing(clients.producer(self.settings, max_request_size=4 << 20)) as producer:
            keyed = [(m, key) if isinstance(m, bytes) else (encode_frame(m), m.sensor.encode()) for m in messages]
            for delivery in [producer.send(topic.named(self.settings), value, key=key) for value, key in keyed]:
                delivery.get()

    def read(self, topic):
        with closing(clients.reader(self.settings)) as consumer:
            records = read_ranges(consumer, whole_ranges(consumer, topic.named(self.settings)))
            return [json.loads(line) for record in records for line in record.value.splitlines()]

    def results(self, sensor, at_least):
        """Wait for this many different windows, and return them in order of time."""

        def enough():
            found = {r["start_ns"]: r for r in self.read(Topic.SCORES) if r["sensor"] == sensor}
            return len(found) >= at_least and [found[start] for start in sorted(found)]

        return eventually(enough)


def metric(process, name, **labels):
    """The value of one series of a running service, or None."""
    families = text_string_to_metric_families(urlopen(f"http://127.0.0.1:{process.port}/metrics").read().decode())
    samples = (sample for family in families for sample in family.samples)
    return next((s.value for s in samples if s.name == name and labels.items() <= s.labels.items()), None)

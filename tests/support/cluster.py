"""Real judder processes on one broker, under topics of their own."""

import json
import os
import re
import uuid
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path
from urllib.request import Request, urlopen

from kafka.admin import ConfigResource
from prometheus_client.parser import text_string_to_metric_families

from judder.messages.frames import encode_frame
from judder_services.bus import clients
from judder_services.bus.reading import read_ranges, whole_ranges
from judder_services.bus.topics import Topic, ensure_topics
from judder_services.processes import JUDDER, await_ready, child, free_port
from judder_services.runtime.settings import Settings
from tests.support import ROOT, eventually, judder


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

    def serve(self, *arguments, wait=True, **options):
        port = free_port()
        command = [*JUDDER, "serve", *map(str, arguments), f"--port={port}"]
        process = self.enter_context(child(command, env=self.env, **options))
        process.port = port
        if wait:
            await_ready(process, port)
        return process

    def run(self, *arguments, expect=0):
        return judder(*arguments, env=self.env, expect=expect)

    def send(self, messages, topic=Topic.FRAMES, key=b"anyone"):
        """Frames go under their sensor's key, and raw bytes under `key`."""
        ensure_topics(self.settings)
        with closing(clients.producer(self.settings)) as producer:
            keyed = [(m, key) if isinstance(m, bytes) else (encode_frame(m), m.sensor.encode()) for m in messages]
            for delivery in [producer.send(topic.named(self.settings), value, key=key) for value, key in keyed]:
                delivery.get()

    def records(self, topic):
        with closing(clients.reader(self.settings)) as consumer:
            return list(read_ranges(consumer, whole_ranges(consumer, topic.named(self.settings))))

    def read(self, topic):
        return [json.loads(line) for record in self.records(topic) for line in record.value.splitlines()]

    def committed(self, service):
        """The service's offsets, in no order."""
        group = f"{self.settings.topic_prefix}-{service}"
        with closing(clients.admin(self.settings)) as admin:
            return [at.offset for at in admin.list_group_offsets(group)[group].values() if at.offset >= 0]

    def configure(self, topic, config):
        resource = ConfigResource("TOPIC", topic.named(self.settings), {k: str(v) for k, v in config.items()})
        with closing(clients.admin(self.settings)) as admin:
            admin.alter_configs([resource])

    def compact_eagerly(self):
        """Within seconds rather than minutes."""
        ensure_topics(self.settings)
        config = {"segment.ms": 1000, "min.compaction.lag.ms": 0, "min.cleanable.dirty.ratio": 0.01}
        for topic in Topic:
            if topic.holds_states:
                self.configure(topic, config | {"delete.retention.ms": 1000})

    def results(self, sensor, at_least):
        """Wait for this many different windows, and return them in order of time."""

        def enough():
            found = {r["start_ns"]: r for r in self.read(Topic.SCORES) if r["sensor"] == sensor}
            return len(found) >= at_least and [found[start] for start in sorted(found)]

        return eventually(enough)


def samples(process, name):
    """The series of one metric of a running service."""
    request = Request(f"http://127.0.0.1:{process.port}/metrics", headers=getattr(process, "headers", {}))
    families = text_string_to_metric_families(urlopen(request).read().decode())
    return [sample for family in families for sample in family.samples if sample.name == name]


def metric(process, name, **labels):
    """The value of one series, or None."""
    return next((s.value for s in samples(process, name) if labels.items() <= s.labels.items()), None)


def outcomes(process):
    """What became of the frames, by the metrics."""
    totals = Counter()
    for sample in samples(process, "judder_frames_total"):
        totals[sample.labels["outcome"]] += sample.value
    return +totals


def peak_mib(process):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) / 1024


def limit_mib(pod):
    """What the manifest allows."""
    amount, unit = re.search(r"limits: .*memory: (\d+)(.)i", (ROOT / f"k8s/base/{pod}.yaml").read_text()).groups()
    return int(amount) * (1024 if unit == "G" else 1)

"""A bus in memory, on which a test drives a worker step by step."""

import json
import time
from collections import defaultdict
from dataclasses import dataclass

from judder.errors import UnavailableError
from judder.messages.frames import encode_frame
from judder_services.bus.clients import MAX_MESSAGE_BYTES, partition_of
from judder_services.bus.interface import Fetch, InputPartition
from judder_services.bus.topics import Layout, Topic
from judder_services.bus.worker import Worker
from judder_services.runtime.settings import Settings


@dataclass
class Record:
    topic: str
    partition: int
    offset: int
    timestamp: int
    key: bytes | None
    value: bytes | None


class FakeBus:
    """Messages count only once they are confirmed. `fail_after` lets that many more calls through, and fails one."""

    def __init__(self, partitions=1, largest_state_bytes=MAX_MESSAGE_BYTES, **settings):
        self.layout = Layout(partitions, largest_state_bytes)
        self.settings = Settings(**{"checkpoint_s": 1e-9} | settings)
        self.logs = defaultdict(list)
        self.committed = {}
        self.fail_after = None
        self.term = 0
        self._unconfirmed = []
        self._positions = None

    def put(self, topic, key, value, partition=None, sent_ns=None):
        partition = partition_of(key, self.layout.partitions) if partition is None else partition
        log = self.logs[topic, partition]
        sent_ms = (sent_ns or time.time_ns()) // 10**6
        log.append(Record(topic.named(self.settings), partition, len(log), sent_ms, key, value))
        return len(log) - 1

    def put_frames(self, frames, sent_ns=None):
        """`sent_ns` may be a function of the frame."""
        for frame in frames:
            at_ns = sent_ns(frame) if callable(sent_ns) else sent_ns
            self.put(Topic.FRAMES, frame.sensor.encode(), encode_frame(frame), sent_ns=at_ns)

    def messages(self, topic):
        records = (record for number in range(self.layout.partitions) for record in self.logs[topic, number])
        return [json.loads(line) for record in records for line in record.value.splitlines()]

    def start(self, service):
        """Return a worker for the service, as after a crash of the one before."""
        self.rewind()
        self.worker = Worker(service, self, self.settings)
        return self.worker

    def step(self, records=50):
        """Hand the worker one fetch. Return whether it has more to do."""
        term = self.term
        logs = {
            InputPartition(topic.named(self.settings), number): self.logs[topic, number]
            for topic in self.worker.service.inputs
            for number in range(self.layout.partitions)
        }
        if self._positions is None:
            self._positions = {place: self.committed.get(place, 0) for place in logs}
            self.worker.handle(Fetch(term, dict(self._positions), opens_term=True))
            return True
        batch = [record for place, log in logs.items() for record in log[self._positions[place] :][:records]]
        self._positions |= {InputPartition(record.topic, record.partition): record.offset + 1 for record in batch}
        ends = {place: len(log) for place, log in logs.items()}
        self.worker.handle(Fetch(term, dict(self._positions), records=batch, ends=ends))
        return bool(batch) or term != self.term

    def drain(self, records=50):
        first_term = self.term
        while self.step(records):
            assert self.term < first_term + 20, self.worker.trouble

    def is_current(self, term):
        return term == self.term

    def rewind(self):
        self.term += 1
        self._unconfirmed = []
        self._positions = None

    def send(self, output):
        self._unconfirmed.append(output)

    def confirm(self):
        outputs = self._unconfirmed
        self._unconfirmed = []
        self.write(outputs)

    def write(self, outputs):
        offsets = []
        for output in outputs:
            self._may_fail()
            assert not output.topic.holds_states or len(output.value or b"") <= self.layout.largest_state_bytes
            offsets.append(self.put(output.topic, output.key, output.value, output.partition))
        return offsets

    def commit(self, positions):
        self._may_fail()
        self.committed |= positions

    def offsets(self, topic, partitions):
        return {number: range(len(self.logs[topic, number])) for number in partitions}

    def read(self, topic, offsets):
        return (self.logs[topic, number][offset] for number, span in offsets.items() for offset in span)

    def _may_fail(self):
        if self.fail_after == 0:
            self.fail_after = None
            raise UnavailableError("as the test wished")
        if self.fail_after:
            self.fail_after -= 1

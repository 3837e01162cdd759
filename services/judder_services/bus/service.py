"""What a service is to the worker that runs it: plain calls, one at a time, with no Kafka client in sight.

A service must have `process`. It has `assign` if it keeps anything about its partitions outside its state stores, and
`flush` if it holds records back. No hook leaves anything behind for another, so their order is of no concern to it.
"""

import time
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from judder_services.bus.interface import Output, Record
from judder_services.bus.rejects import report_reject
from judder_services.bus.state import StateStore
from judder_services.bus.topics import Topic

_KEPT_KEY_BYTES = 256  # of a rejected record's key; a sensor id has 64 at most


class Assignment(NamedTuple):
    """The partitions that a worker holds. The same numbers apply to all of its topics."""

    ends: dict[int, int]  # for each of them, the end offset of the first input at the moment of assignment
    partitions: int  # that each topic has


class CheckpointNow:
    """Yielded by `process`, to have its outputs and its states stored before it goes on."""


class Service(ABC):
    """Any call may raise `UnavailableError`; the worker then starts again from the last checkpoint."""

    name: str
    inputs: tuple[Topic, ...]
    stores: Sequence[StateStore[Any]] = ()  # written in this order, so a later stage's must come first
    shows_fleet = False  # its metrics name sensors
    progress_at = 0.0  # by `time.monotonic`

    @abstractmethod
    def process(self, records: Sequence[Record]) -> Iterable[Output | CheckpointNow]:
        """Work on records, which come about once a second even if there are none. Each output is sent at once."""

    def assign(self, assignment: Assignment) -> None:  # noqa: B027
        """Forget all about the partitions so far, and take these, which may be none. The worker refills the stores."""

    def flush(self, *, leaving: bool) -> Collection[int]:
        """Store what is due before a checkpoint, and return the partitions whose offsets must not be committed yet."""
        return ()

    def note_progress(self) -> None:
        """Say that the service is not stuck. Call it within work that can take minutes and gives no output."""
        self.progress_at = time.monotonic()

    def reject(self, record: Record, reason: object, part: bytes | None = None) -> Output:
        """Return the report of a record, or of only a `part` of it, that no second try can make acceptable."""
        value = part or record.value or b""
        report = report_reject(
            self.name, reason, value, topic=record.topic, partition=record.partition, offset=record.offset
        )
        key = record.key and record.key[:_KEPT_KEY_BYTES]
        return Output(Topic.REJECTED, record.partition, key, report)

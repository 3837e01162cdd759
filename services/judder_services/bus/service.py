"""What a service is to the worker that runs it: plain calls, one at a time, with no Kafka client in sight."""

import base64
import logging
import time
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

import msgspec

from judder_services.bus.interface import Output, Record
from judder_services.bus.state import StateStore
from judder_services.bus.topics import Topic
from judder_services.runtime import metrics

_KEPT_BYTES = 700_000  # in base64, this still fits a default Kafka message
log = logging.getLogger(__name__)


class Assignment(NamedTuple):
    ends: dict[int, int]  # for each assigned partition, the end offset of the first input at this moment
    partitions: int  # that each topic has


class Service:
    """Any call may raise `UnavailableError`; the worker then starts again from the last checkpoint."""

    name: str
    inputs: tuple[Topic, ...]
    stores: Sequence[StateStore[Any]] = ()  # written in this order, so a later stage's must come first
    shows_fleet = False  # its metrics name sensors
    progress_at = 0.0

    def note_progress(self) -> None:
        """Call it within work that can take minutes and gives no output, or the worker is taken to be stuck."""
        self.progress_at = time.monotonic()

    def release(self) -> None:
        """Forget all that belongs to the partitions."""

    def assign(self, assignment: Assignment) -> None:
        """Start afresh, with the stores just read."""

    def prepare(self, records: Sequence[Record]) -> bool:
        """Return true to have a checkpoint taken before these records are processed."""
        return False

    def process(self, records: Sequence[Record]) -> Iterable[Output]:
        """Called about once a second even with no records. Each output is sent before the next is asked for."""
        raise NotImplementedError

    def settle(self, *, leaving: bool) -> Collection[int]:
        """Before a checkpoint: return the partitions whose records are not yet safe, outputs and states aside."""
        return ()

    def reject(self, record: Record, reason: object, part: bytes | None = None) -> Output:
        """Report a record, or only a `part` of it, that no second try can make acceptable."""
        place = {"topic": record.topic, "partition": record.partition, "offset": record.offset}
        report = rejection(self.name, reason, part or record.value or b"", **place)
        return Output(Topic.REJECTED, record.partition, record.key and record.key[:256], report)


def rejection(service: str, reason: object, value: bytes, **place: object) -> bytes:
    """Count and log a refusal, and return its message for the topic of rejects."""
    metrics.REJECTED.labels(service).inc()
    log.warning("%s rejected a message (%s): %r", service, place, str(reason)[:300])
    kept = {"bytes": len(value), "value_base64": base64.b64encode(value[:_KEPT_BYTES]).decode()}
    return msgspec.json.encode({"v": 1, "reason": str(reason)[:2000], "service": service} | place | kept)

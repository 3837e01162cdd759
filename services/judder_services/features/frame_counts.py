"""What became of every frame. The counts are a partition's state, so they are exact across crashes and rebalances."""

from collections.abc import Iterable, Sequence
from typing import get_args

from prometheus_client.core import CounterMetricFamily
from prometheus_client.registry import Collector
from typing_extensions import override

from judder_services.bus.interface import Record
from judder_services.bus.state import StateKey, StateStore
from judder_services.features.state import COUNTS, Counts, Outcome
from judder_services.runtime.settings import Settings


class FrameCounts(Collector):
    """Keeps the counts of this worker's partitions, and exports them as `judder_frames_total`."""

    def __init__(self, settings: Settings) -> None:
        self.store = StateStore(COUNTS, settings, on_load=self._export, never_expires=lambda key: True)
        self._exported: dict[int, Counts] = {}  # by partition

    def clear(self) -> None:
        """Stop exporting the partitions so far."""
        self._exported = {}

    def prefetch(self, records: Sequence[Record]) -> None:
        """Read back the counts that these records will change."""
        self.store.prefetch(map(_key_of, records))

    def count(self, record: Record, outcome: Outcome, end: int) -> None:
        """Count a record, unless it was counted before a restart. `end` is its partition's end as it was assigned."""
        counts = self.store.change(_key_of(record))
        self._exported[record.partition] = counts
        if not counts.applied.includes(record, end):
            counts.applied.advance(record)
            counts.frames[outcome] = counts.frames.get(outcome, 0) + 1

    @override
    def collect(self) -> Iterable[CounterMetricFamily]:
        text = "Frames since the topics were made, by outcome: scored, repeat or rejected."
        family = CounterMetricFamily("judder_frames", text, labels=["partition", "outcome"])
        for partition, counts in self._exported.copy().items():  # the worker's thread changes it
            for outcome in get_args(Outcome):
                family.add_metric([str(partition), outcome], counts.frames.get(outcome, 0))
        return [family]

    def _export(self, key: StateKey, counts: Counts | None) -> None:
        self._exported[key.partition] = counts or Counts()


def _key_of(record: Record) -> StateKey:
    return StateKey(record.partition, "frames")

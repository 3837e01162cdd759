"""What became of every frame. The counts are a partition's state, so they are exact across crashes and rebalances."""

from collections.abc import Iterable, Sequence
from typing import get_args

from prometheus_client.core import CounterMetricFamily
from prometheus_client.registry import Collector

from judder_services.bus.interface import Record
from judder_services.bus.state import Key, StateStore
from judder_services.features.state import COUNTS, Counts, Outcome
from judder_services.runtime.settings import Settings

_NAME = "frames"  # of each partition's one state


class Ledger(Collector):
    def __init__(self, settings: Settings) -> None:
        self.store = StateStore(COUNTS, settings, on_load=self._show, keeps=lambda key: True)
        self._shown: dict[int, Counts] = {}

    def release(self) -> None:
        self._shown = {}

    def wake(self, records: Sequence[Record]) -> None:
        self.store.wake((record.partition, _NAME) for record in records)

    def count(self, record: Record, outcome: Outcome, end: int) -> None:
        """`end` is the partition's end offset as it was assigned."""
        counts = self._shown[record.partition] = self.store.change((record.partition, _NAME))
        if not counts.applied.includes(record, end):
            counts.applied.advance(record)
            counts.frames[outcome] = counts.frames.get(outcome, 0) + 1

    def collect(self) -> Iterable[CounterMetricFamily]:
        text = "Frames since the topics were made, by outcome: scored, repeat or rejected."
        family = CounterMetricFamily("judder_frames", text, labels=["partition", "outcome"])
        for partition, counts in self._shown.copy().items():
            for outcome in get_args(Outcome):
                family.add_metric([str(partition), outcome], counts.frames.get(outcome, 0))
        return [family]

    def _show(self, key: Key, counts: Counts | None) -> None:
        self._shown[key[0]] = counts or Counts()

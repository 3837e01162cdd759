"""The scorer service: features in, results and incidents out."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence

import msgspec

from judder.errors import InputError
from judder.messages.features import Features, decode_features
from judder.messages.frames import Replay
from judder.messages.results import Result, encode_lines
from judder.windowing.features import BATCH_WINDOWS, check_features
from judder_models.detection.scorer import Model, Track, score
from judder_services.bus.service import Output, Record, Service
from judder_services.bus.state import Key, StateStore, key_of
from judder_services.bus.topics import Topic
from judder_services.scorer.fleet import Fleet, Status
from judder_services.settings import Settings


class SensorState(msgspec.Struct):
    track: Track = msgspec.field(default_factory=Track)
    applied: tuple[int, int] = (0, 0)  # epoch and index of the last window
    status: Status | None = None
    replay: Replay | None = None


class ScorerService(Service):
    name, inputs = "scorer", (Topic.FEATURES,)

    def __init__(self, settings: Settings, models: Callable[[str | None], Model | None]) -> None:
        self.fleet, self._models = Fleet(settings), models
        self._states = StateStore(Topic.SCORER_STATE, SensorState, settings, on_load=self._show)
        self.stores = [self._states]

    def release(self) -> None:
        self.fleet.statuses = {}

    def process(self, records: Sequence[Record]) -> list[Output]:
        outputs, batch = [], []
        for record in records:
            try:
                item = decode_features(record.value or b"")
                model = self._models(item.window.model)
                check_features(item, model.profile if model else None)
                batch.append((key_of(record.partition, item.window.sensor, item.window.replay), item))
            except InputError as error:
                outputs.append(self.reject(record, error))
        self._states.wake(key for key, _ in batch)
        for start in range(0, len(batch), BATCH_WINDOWS):
            outputs += self.take(batch[start : start + BATCH_WINDOWS])
        return outputs

    def take(self, batch: list[tuple[Key, Features]]) -> list[Output]:
        """Score the windows that are new. The features service repeats some after a restart."""
        fresh = []
        for key, item in batch:
            known, position = self._states.peek(key), (item.window.epoch, item.window.index)
            if known is None or position > known.applied:
                state = self._states.change(key)
                state.applied = position
                if state.replay != item.window.replay:
                    state.replay, state.track = item.window.replay, Track()
                fresh.append((key, item, state, state.track))
        features, tracks = [item for _, item, _, _ in fresh], [track for *_, track in fresh]
        _, results, incidents = score(features, tracks, [self._models(item.window.model) for item in features])

        now_s, partitions = time.time(), {}
        by_partition: dict[int, list[Result]] = defaultdict(list)
        for (key, _, state, _), result in zip(fresh, results, strict=True):
            by_partition[key[0]].append(result)
            partitions[result.sensor] = key[0]
            if not result.replay:
                state.status = Status.after(state.status, result, now_s)
                self._show(key, state)
        self.fleet.count(results, incidents)
        outputs = [Output(Topic.SCORES, number, None, encode_lines(lines)) for number, lines in by_partition.items()]
        return outputs + [
            Output(Topic.INCIDENTS, partitions[i.sensor], i.sensor.encode(), msgspec.json.encode(i)) for i in incidents
        ]

    def _show(self, key: Key, state: SensorState) -> None:
        if state.status:
            self.fleet.statuses[key[1]] = state.status

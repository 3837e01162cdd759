"""The scorer service: features in, results and incidents out."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import groupby

import msgspec

from judder.errors import InputError
from judder.messages.features import Features, decode_features
from judder.messages.frames import Replay
from judder.messages.results import Incident, Result, encode_lines
from judder.windowing.features import BATCH_WINDOWS, check_features
from judder_models.detection.scorer import Model, Track, score
from judder_services.bus.service import Output, Record, Service
from judder_services.bus.state import Key, StateStore, key_of
from judder_services.bus.topics import Topic
from judder_services.scorer.fleet import Fleet
from judder_services.settings import Settings
from judder_services.status import Status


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
        outputs: list[Output] = []
        for retires, run in groupby(filter(self._is_new, batch), lambda keyed: keyed[1].window.retires):
            keyed = list(run)
            outputs += [output for key, _ in keyed for output in self._retire(key)] if retires else self._score(keyed)
        return outputs

    def _is_new(self, keyed: tuple[Key, Features]) -> bool:
        """The features service repeats some windows after a restart."""
        known, position = self._states.peek(keyed[0]), (keyed[1].window.epoch, keyed[1].window.index)
        if known and position <= known.applied:
            return False
        self._states.change(keyed[0]).applied = position
        return True

    def _score(self, keyed: list[tuple[Key, Features]]) -> list[Output]:
        states, tracks = [self._states.change(key) for key, _ in keyed], []
        for state, (_, item) in zip(states, keyed, strict=True):
            if state.replay != item.window.replay:
                state.replay, state.track = item.window.replay, Track()
            tracks.append(state.track)
        features = [item for _, item in keyed]
        _, results, incidents = score(features, tracks, [self._models(item.window.model) for item in features])

        now_s, partitions = time.time(), {}
        by_partition: dict[int, list[Result]] = defaultdict(list)
        for (key, _), state, result in zip(keyed, states, results, strict=True):
            by_partition[key[0]].append(result)
            partitions[result.sensor] = key[0]
            if not result.replay:
                state.status = state.status or Status(now_s, now_s)
                state.status.note(result, now_s)
                self._show(key, state)
        self.fleet.count(results, incidents)
        outputs = [Output(Topic.SCORES, number, None, encode_lines(lines)) for number, lines in by_partition.items()]
        return outputs + [_announced(incident, partitions[incident.sensor]) for incident in incidents]

    def _retire(self, key: Key) -> list[Output]:
        state = self._states.change(key)
        closed, state.track, state.status = state.track.persistence.close(), Track(), None
        self._show(key, state)
        return [_announced(closed, key[0])] if closed else []

    def _show(self, key: Key, state: SensorState) -> None:
        self.fleet.show(key[1], state.status)


def _announced(incident: Incident, partition: int) -> Output:
    return Output(Topic.INCIDENTS, partition, incident.sensor.encode(), msgspec.json.encode(incident))

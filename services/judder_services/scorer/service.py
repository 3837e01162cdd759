"""The scorer service: features in; results, readings, incidents and notices out."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, takewhile

import msgspec

from judder.errors import InputError
from judder.messages.features import Features
from judder.messages.readings import Reading
from judder.messages.results import Incident, Notice, Result, Start, encode_lines
from judder.windowing.decoding import decode_features
from judder.windowing.features import BATCH_WINDOWS
from judder.windowing.profile import Profile
from judder_models.scoring.scorer import Model, score
from judder_models.scoring.tracks import Message, Track
from judder_services.bus.interface import Output, Record
from judder_services.bus.service import Service
from judder_services.bus.state import Key, StateStore, key_of
from judder_services.bus.topics import Topic
from judder_services.runtime.settings import Settings
from judder_services.scorer.fleet import Fleet
from judder_services.scorer.state import SENSORS, SensorState
from judder_services.scorer.status import Status

_PAUSE_S = 10.0  # with no window for this long, a reading is sent as it stands; a burst must not wait for the next
_TOPICS = {Incident: Topic.INCIDENTS, Notice: Topic.NOTICES, Reading: Topic.READINGS, Start: Topic.STARTS}


class ScorerService(Service):
    name = "scorer"
    inputs = (Topic.FEATURES,)
    shows_fleet = True

    def __init__(self, settings: Settings, models: Callable[[str | None], Model | None]) -> None:
        self.fleet, self._models = Fleet(settings), models
        self._states = StateStore(SENSORS, settings, self._loaded, keeps=lambda key: self.fleet.is_wanted(key[1]))
        self._heard_at: dict[Key, float] = {}  # of sensors with a reading to send, the longest silent first
        self.stores = [self._states]

    def release(self) -> None:
        self.fleet.statuses = {}
        self._heard_at = {}

    def process(self, records: Sequence[Record]) -> Iterator[Output]:
        batch = []
        for record in records:
            try:
                item = decode_features(record.value or b"", self._profile_of)
                batch.append((key_of(record.partition, item.window.sensor, item.window.replay), item))
            except InputError as error:
                yield self.reject(record, error)
        self._states.wake(key for key, _ in batch)
        for start in range(0, len(batch), BATCH_WINDOWS):
            yield from self.take(batch[start : start + BATCH_WINDOWS])
        yield from self.send_paused_readings()

    def send_paused_readings(self) -> list[Output]:
        due_at = time.monotonic() - _PAUSE_S
        paused = list(takewhile(lambda key: self._heard_at[key] < due_at, self._heard_at))
        self._states.wake(paused)
        outputs = []
        for key in paused:
            del self._heard_at[key]
            outputs += [_announced(message, key[0]) for message in self._states.change(key).track.pause()]
        return outputs

    def _profile_of(self, bundle: str | None) -> Profile | None:
        model = self._models(bundle)
        return model.profile if model else None

    def take(self, batch: list[tuple[Key, Features]]) -> list[Output]:
        outputs = self._starts(batch)
        for retires, run in groupby(filter(self._is_new, batch), lambda keyed: keyed[1].window.retires):
            keyed = list(run)
            outputs += [output for key, _ in keyed for output in self._retire(key)] if retires else self._score(keyed)
        return outputs

    def _starts(self, batch: list[tuple[Key, Features]]) -> list[Output]:
        """Announce the live sensors that have no state."""
        firsts = {key: item.window for key, item in reversed(batch) if not item.window.replay}
        return [
            _announced(Start(sensor=window.sensor, start_ns=window.start_ns), key[0])
            for key, window in firsts.items()
            if self._states.peek(key) is None
        ]

    def _is_new(self, keyed: tuple[Key, Features]) -> bool:
        """The features service repeats some windows after a restart."""
        known, position = self._states.peek(keyed[0]), (keyed[1].window.epoch, keyed[1].window.index)
        if known and position <= known.applied:
            return False
        self._states.change(keyed[0]).applied = position
        return True

    def _score(self, keyed: list[tuple[Key, Features]]) -> list[Output]:
        states = [self._states.change(key) for key, _ in keyed]
        tracks = []
        messages: list[Message] = []
        for state, (_, item) in zip(states, keyed, strict=True):
            if state.replay != item.window.replay:
                messages += state.track.pause()
                state.replay = item.window.replay
                state.track = Track()
            tracks.append(state.track)
        features = [item for _, item in keyed]
        scored = score(features, tracks, [self._models(item.window.model) for item in features])

        now_s = time.time()
        partitions = {}
        by_partition: dict[int, list[Result]] = defaultdict(list)
        for (key, _), state, result in zip(keyed, states, scored.results, strict=True):
            by_partition[key[0]].append(result)
            partitions[result.sensor] = key[0]
            self._hear(key)
            if not result.replay and not result.late:
                state.status = state.status or Status(now_s, now_s)
                state.status.note(result, now_s)
                self.fleet.show(key[1], state.status)
        self.fleet.count(scored.results, scored.incidents)
        outputs = [Output(Topic.SCORES, number, None, encode_lines(lines)) for number, lines in by_partition.items()]
        messages += [*scored.episodes(), *scored.readings]
        return outputs + [_announced(message, partitions[message.sensor]) for message in messages]

    def _retire(self, key: Key) -> list[Output]:
        state = self._states.change(key)
        track = state.track
        state.track = Track()
        state.status = None
        self.fleet.show(key[1], None)
        return [_announced(message, key[0]) for message in track.close()]

    def _loaded(self, key: Key, state: SensorState | None) -> None:
        self.fleet.show(key[1], state.status if state else None)
        self._heard_at.pop(key, None)
        if state and state.track.has_unsent:
            self._hear(key)

    def _hear(self, key: Key) -> None:
        self._heard_at.pop(key, None)
        self._heard_at[key] = time.monotonic()


def _announced(message: Message | Start, partition: int) -> Output:
    return Output(_TOPICS[type(message)], partition, message.sensor.encode(), msgspec.json.encode(message))

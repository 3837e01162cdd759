"""The scorer service: features in; results, readings, incidents and notices out."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from typing_extensions import override

from judder.errors import InputError
from judder.messages.features import Features, FeaturesMessage, Retirement
from judder.messages.results import Result, Start, encode_lines
from judder.windowing.decoding import decode_features_or_retirement
from judder.windowing.features import BATCH_WINDOWS
from judder.windowing.profile import Profile
from judder_models.scoring.scorer import Model, score
from judder_models.scoring.tracks import Message, Track
from judder_services.bus.announcing import announcement
from judder_services.bus.interface import Output, Record
from judder_services.bus.service import Assignment, Service
from judder_services.bus.state import StateKey, StateStore
from judder_services.bus.topics import Topic
from judder_services.runtime.settings import Settings
from judder_services.scorer.fleet import Fleet
from judder_services.scorer.state import SENSORS, SensorState
from judder_services.scorer.status import Status

_PAUSE_S = 10.0  # with no window for this long, a reading is sent as it stands; a burst must not wait for the next


class _Waiting(NamedTuple):
    """A window that is still to be scored."""

    key: StateKey
    features: Features


class ScorerService(Service):
    """It reads the topic of features, or is handed them by the features service of the same worker."""

    name = "scorer"
    inputs = (Topic.FEATURES,)
    shows_fleet = True

    def __init__(self, settings: Settings, model_of: Callable[[str | None], Model | None]) -> None:
        """`model_of` takes a bundle's id."""
        self.fleet = Fleet(settings)
        self._model_of = model_of
        self._states = StateStore(
            SENSORS, settings, on_load=self._on_load, never_expires=lambda key: self.fleet.has_alert_for(key.name)
        )
        self._heard_at: dict[StateKey, float] = {}  # of sensors with a reading to send, the longest silent first
        self.stores = [self._states]

    @override
    def assign(self, assignment: Assignment) -> None:
        self.fleet.statuses = {}
        self._heard_at = {}

    @override
    def process(self, records: Sequence[Record]) -> Iterator[Output]:
        messages = []
        for record in records:
            try:
                messages.append(self._decode(record))
            except InputError as error:
                yield self.reject(record, error)
        self._states.prefetch(key for key, _ in messages)
        for start in range(0, len(messages), BATCH_WINDOWS):
            yield from self.take(messages[start : start + BATCH_WINDOWS])
        yield from self.send_paused_readings()

    def take(self, batch: Sequence[tuple[StateKey, FeaturesMessage]]) -> list[Output]:
        """Score windows and retire sensors, in order, and return what is to be sent."""
        outputs = self._announce_new_sensors(batch)
        waiting: list[_Waiting] = []
        for key, message in batch:
            if not self._advance(key, message):
                continue
            if isinstance(message, Retirement):
                outputs += self._score(waiting)
                waiting = []
                outputs += self._retire(key)
            else:
                waiting.append(_Waiting(key, message))
        return outputs + self._score(waiting)

    def send_paused_readings(self) -> list[Output]:
        """Return the unsent readings of the sensors that have paused."""
        due_at = time.monotonic() - _PAUSE_S
        paused = list(takewhile(lambda key: self._heard_at[key] < due_at, self._heard_at))
        self._states.prefetch(paused)
        outputs = []
        for key in paused:
            del self._heard_at[key]
            unsent = self._states.change(key).track.pause()
            outputs += [announcement(message, key.partition) for message in unsent]
        return outputs

    def _decode(self, record: Record) -> tuple[StateKey, FeaturesMessage]:
        message = decode_features_or_retirement(record.value or b"", self._profile_of)
        if isinstance(message, Retirement):
            return StateKey.of_sensor(record.partition, message.sensor), message
        return StateKey.of_sensor(record.partition, message.window.sensor, message.window.replay), message

    def _profile_of(self, bundle_id: str | None) -> Profile | None:
        model = self._model_of(bundle_id)
        return model.profile if model else None

    def _announce_new_sensors(self, batch: Sequence[tuple[StateKey, FeaturesMessage]]) -> list[Output]:
        """Return a `Start` for each live sensor that has no state."""
        starts: dict[StateKey, Start] = {}
        for key, message in batch:
            if key in starts or self._states.peek(key) is not None:
                continue
            if isinstance(message, Retirement):
                starts[key] = Start(sensor=message.sensor, start_ns=message.at_ns)
            elif not message.window.replay:
                starts[key] = Start(sensor=message.window.sensor, start_ns=message.window.start_ns)
        return [announcement(start, key.partition) for key, start in starts.items()]

    def _advance(self, key: StateKey, message: FeaturesMessage) -> bool:
        """Note a message in its sensor's state. Return false for one that is repeated after a restart."""
        numbered = message.window if isinstance(message, Features) else message
        position = (numbered.epoch, numbered.index)
        known = self._states.peek(key)
        if known and position <= known.applied:
            return False
        self._states.change(key).applied = position
        return True

    def _score(self, waiting: Sequence[_Waiting]) -> list[Output]:
        if not waiting:
            return []
        tracks = []
        messages: list[Message] = []
        for key, item in waiting:
            state = self._states.change(key)
            if state.replay != item.window.replay:  # each run of a replay starts afresh
                messages += state.track.pause()
                state.replay = item.window.replay
                state.track = Track()
            tracks.append(state.track)
        features = [item for _, item in waiting]
        scored = score(features, tracks, [self._model_of(item.window.model) for item in features])
        self.fleet.count(scored.results, scored.incidents)
        messages += [*scored.episodes(), *scored.readings]

        partition_of = {item.window.sensor: key.partition for key, item in waiting}
        announcements = [announcement(message, partition_of[message.sensor]) for message in messages]
        return self._publish_results([key for key, _ in waiting], scored.results) + announcements

    def _publish_results(self, keys: Sequence[StateKey], results: Sequence[Result]) -> list[Output]:
        """Bring each sensor's status up to date, and return one message of JSON Lines for each partition."""
        now_s = time.time()
        by_partition: dict[int, list[Result]] = defaultdict(list)
        for key, result in zip(keys, results, strict=True):
            by_partition[key.partition].append(result)
            self._note_heard(key)
            if not result.replay and not result.late:
                state = self._states.change(key)
                state.status = state.status or Status(first_seen_s=now_s, seen_s=now_s)
                state.status.note(result, now_s)
                self.fleet.show(key.name, state.status)
        return [Output(Topic.SCORES, number, None, encode_lines(lines)) for number, lines in by_partition.items()]

    def _retire(self, key: StateKey) -> list[Output]:
        state = self._states.change(key)
        last_messages = state.track.close()
        state.track = Track()
        state.status = None
        self.fleet.show(key.name, None)
        return [announcement(message, key.partition) for message in last_messages]

    def _on_load(self, key: StateKey, state: SensorState | None) -> None:
        self.fleet.show(key.name, state.status if state else None)
        self._heard_at.pop(key, None)
        if state and state.track.has_unsent:
            self._note_heard(key)

    def _note_heard(self, key: StateKey) -> None:
        self._heard_at.pop(key, None)  # so that it moves to the end
        self._heard_at[key] = time.monotonic()

"""The registry, on a folder or S3: immutable bundles, and a log of which sensors they were given to.

    bundles/ID/                   a bundle's files, except its network
    networks/SHA256.safetensors   each network, once for all bundles that share it
    log/TIME-RANDOM.json          one promotion or rollback
    refusals/TIME-RANDOM.json     one retraining that was refused
    head                          the name of the event that was written last

A promotion is one new file in the log, so it is atomic, and two at once cannot undo each other.
"""

import re
import time
import uuid
from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import lru_cache, partial
from pathlib import Path
from typing import Literal

import msgspec

from judder.errors import InputError
from judder.messages.packing import unpack
from judder.storage import Store
from judder_models.bundle import CARD, NETWORK, Bundle, Card

_BUNDLES = "bundles"
_LOG = "log"
_REFUSALS = "refusals"
_HEAD = "head"

_SENSOR_PATTERN = re.compile(r"[A-Za-z0-9._*?\[\]!-]{1,128}")
_WILDCARDS = frozenset("*?[")
_EVENT_FILE = re.compile(r"\d+-[0-9a-f]{8}\.json")
_BUNDLE_ID = re.compile(r"[0-9a-f]{12}")
_CACHED_NETWORKS = 4  # many bundles share few networks, so a small cache saves most reads


class RegistryEvent(msgspec.Struct, kw_only=True):
    """One entry of the registry's history, as it is stored."""

    action: Literal["promote", "rollback", "refuse"]
    sensors: str  # an id, or a pattern such as pump-*
    bundle: str | None  # the id that was promoted or rolled back; None for a refusal
    reason: str = ""
    reference: str | None = None  # the commissioning bundle, where retraining replaced it with this one
    at_ns: int = 0  # set when the event is written
    v: int = 1  # the version of the format


class Assignments:
    """Which bundle serves which sensor. `current` maps each id or pattern to the promotion that stands for it."""

    def __init__(self, events: list[RegistryEvent], usable: Callable[[str], bool] = lambda _: True) -> None:
        """Replay the log. If `usable` refuses the id of a promoted bundle, the promotion before it stands."""
        self.current: dict[str, RegistryEvent] = {}
        for sensors, promotions in _promotions_not_undone(events).items():
            for promotion in reversed(promotions):
                if promotion.bundle and usable(promotion.bundle):
                    self.current[sensors] = promotion
                    break
        by_pattern = [event for event in self.current.values() if _WILDCARDS.intersection(event.sensors)]
        self._by_precedence = sorted(by_pattern, key=_precedence, reverse=True)

    def of(self, sensor: str) -> RegistryEvent | None:
        """Return the promotion that applies to a sensor, or None if it has no bundle.

        One for the sensor's own id comes first, then the one with the longest pattern, and then the latest.
        """
        if sensor in self.current:
            return self.current[sensor]
        for promotion in self._by_precedence:
            if fnmatchcase(sensor, promotion.sensors):
                return promotion
        return None


def _promotions_not_undone(events: list[RegistryEvent]) -> dict[str, list[RegistryEvent]]:
    """Return, for each id or pattern, its promotions that were not rolled back, oldest first."""
    stacks: dict[str, list[RegistryEvent]] = {}
    for event in events:
        stack = stacks.setdefault(event.sensors, [])
        if event.action == "promote":
            stack.append(event)
        elif stack:
            stack.pop()
    return stacks


def _precedence(promotion: RegistryEvent) -> tuple[int, int]:
    pattern_length = len(promotion.sensors.replace("*", ""))
    return pattern_length, promotion.at_ns


class Registry:
    """Reads and writes a registry. Any number of processes may have the same one open."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._events_by_path: dict[str, RegistryEvent] = {}  # an event's file never changes, so it is read once
        self._read_network = lru_cache(_CACHED_NETWORKS)(lambda digest: store.read(_network_path(digest)))

    def add(self, bundle: Bundle) -> None:
        """Store a bundle without giving it to any sensor. Adding a bundle again mends a damaged copy."""
        for name, data in bundle.files().items():
            path = _network_path(bundle.card.sha256[NETWORK]) if name == NETWORK else _bundle_path(bundle.card.id, name)
            if self._read_if_there(path) != data:
                self.store.write(path, data)

    def load(self, name: str) -> Bundle:
        """Return the bundle with this id. Raises InputError if that is no id, or its bundle is missing or damaged."""
        if not _BUNDLE_ID.fullmatch(name):
            raise InputError(f"{name!r} is neither a bundle's folder nor a bundle's id")
        try:
            return Bundle.from_files(partial(self._read_bundle_file, name), f"{self.store.url}/{_BUNDLES}/{name}")
        except InputError:
            self._read_network.cache_clear()  # so that a damaged network is read again once it is mended
            raise

    def find(self, name: str) -> Bundle:
        """Load a bundle from the folder of this name, or else from the registry by its id."""
        folder = Path(name)
        return Bundle.load(folder) if folder.exists() else self.load(name)

    def ids(self) -> list[str]:
        """Return the ids of all stored bundles, promoted or not."""
        return self.store.names(_BUNDLES)

    def events(self) -> list[RegistryEvent]:
        """Return the promotions and rollbacks, oldest first. Raises InputError if one cannot be read."""
        return self._read_events(_LOG)

    def history(self) -> list[RegistryEvent]:
        """Return the promotions, rollbacks and refusals, oldest first."""
        return sorted(self.events() + self._read_events(_REFUSALS), key=lambda event: event.at_ns)

    def promote(self, bundle: Bundle, sensors: str, reason: str = "", reference: str | None = None) -> None:
        """Store a bundle, and give it to a sensor id or a pattern. Raises InputError if `sensors` is neither."""
        if not _SENSOR_PATTERN.fullmatch(sensors):
            raise InputError(f"{sensors!r} is neither a sensor id nor a pattern such as pump-*")
        self.add(bundle)
        event = RegistryEvent(
            action="promote", sensors=sensors, bundle=bundle.card.id, reason=reason, reference=reference
        )
        self._append(_LOG, event)

    def rollback(self, sensors: str, reason: str = "") -> RegistryEvent | None:
        """Undo the last promotion for exactly this id or pattern. Raises InputError if there is none.

        Returns the promotion that applies in its place, or None if these sensors are left with no bundle.
        """
        undone = Assignments(self.events()).current.get(sensors)
        if undone is None:
            raise InputError(f"nothing is promoted for {sensors!r}; `judder models list` shows what is")
        self._append(_LOG, RegistryEvent(action="rollback", sensors=sensors, bundle=undone.bundle, reason=reason))
        return Assignments(self.events()).of(sensors)

    def refuse(self, sensor: str, reason: str) -> None:
        """Record why a sensor was given no new bundle. This changes no assignment."""
        self._append(_REFUSALS, RegistryEvent(action="refuse", sensors=sensor, bundle=None, reason=reason))

    def head(self) -> bytes | None:
        """Return a value that changes with each event, and is cheaper to poll than the log. None before the first."""
        return self._read_if_there(_HEAD)

    def _read_bundle_file(self, bundle_id: str, name: str) -> bytes:
        if name != NETWORK:
            return self.store.read(_bundle_path(bundle_id, name))
        card = msgspec.json.decode(self._read_bundle_file(bundle_id, CARD), type=Card)
        return self._read_network(card.sha256[NETWORK])

    def _read_events(self, folder: str) -> list[RegistryEvent]:
        events = []
        for name in self._event_files(folder):
            path = f"{folder}/{name}"
            if path not in self._events_by_path:
                data = self.store.read(path)
                self._events_by_path[path] = unpack(
                    data, RegistryEvent, what=f"registry entry {path}", codec=msgspec.json
                )
            events.append(self._events_by_path[path])
        return events

    def _append(self, folder: str, event: RegistryEvent) -> None:
        earlier_ns = [int(name.split("-")[0]) for name in self._event_files(folder)]
        latest_ns = max(earlier_ns, default=0)
        event.at_ns = max(time.time_ns(), latest_ns + 1)  # a slow clock must not file it before an earlier event
        path = f"{folder}/{event.at_ns}-{uuid.uuid4().hex[:8]}.json"
        self.store.write(path, msgspec.json.encode(event))
        self.store.write(_HEAD, path.encode())

    def _event_files(self, folder: str) -> list[str]:
        """List the events in a folder, but not the other files that editors, file managers and backups leave there."""
        return [name for name in self.store.names(folder) if _EVENT_FILE.fullmatch(name)]

    def _read_if_there(self, path: str) -> bytes | None:
        try:
            return self.store.read(path)
        except FileNotFoundError:
            return None


def _bundle_path(bundle_id: str, name: str) -> str:
    return f"{_BUNDLES}/{bundle_id}/{name}"


def _network_path(digest: str) -> str:
    return f"networks/{digest}.safetensors"

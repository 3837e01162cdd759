"""Serves what the registry says, and the last that it said while it cannot be read."""

import hashlib
import logging
import shutil
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from platformdirs import user_cache_path
from prometheus_client import Gauge

from judder.errors import InputError, UnavailableError
from judder.storage import Store
from judder.windowing.profile import Profile
from judder_models.bundle import Bundle
from judder_models.registry import Assignments, Event, Registry
from judder_models.retraining.status import RunStatus
from judder_services.runtime.bundles import Bundles

if TYPE_CHECKING:
    from judder_models.scoring.scorer import Model

_RECHECK_S = 60
_AWAITED_S = 600  # long enough to page; after it, to watch sensors with no model beats not watching them
_CACHED_S = 7 * 86_400  # for which a bundle that is out of use stays on disk; another process may still want it
_DAMAGED = Gauge("judder_damaged_bundles", "Promoted bundles that were refused.")
_RETRAINING_FAILED = Gauge("judder_retraining_failed", "1 if the last retraining had an error, or was killed.")
_UNREADABLE = Gauge("judder_registry_unreadable", "1 while the registry is absent or cannot be read.")
_TROUBLE = (InputError, UnavailableError, OSError)
log = logging.getLogger(__name__)


class RegistryCache:
    """The registry's log and the bundles in use, on local disk. Without it, only a start needs the registry."""

    def __init__(self, registry_url: str) -> None:
        name = hashlib.sha256(registry_url.encode()).hexdigest()[:16]
        self._folder = user_cache_path("judder") / "registries" / name
        self._store = Store(str(self._folder))
        self._bundles = Registry(self._store)

    def events(self) -> list[Event]:
        with suppress(*_TROUBLE, msgspec.MsgspecError):
            return msgspec.json.decode(self._store.read("log.json"), type=list[Event])
        return []

    def bundle(self, name: str) -> Bundle | None:
        with suppress(*_TROUBLE):
            return self._bundles.load(name)
        return None

    def keep_events(self, events: list[Event]) -> None:
        with suppress(*_TROUBLE):
            self._store.write("log.json", msgspec.json.encode(events))

    def keep_bundle(self, bundle: Bundle) -> None:
        try:
            self._bundles.add(bundle)
        except _TROUBLE as error:
            log.warning("cannot keep a copy of a bundle, so a restart will need the registry: %s", error)

    def drop_all_but(self, names: set[str]) -> None:
        with suppress(*_TROUBLE):
            for name, written_s in self._store.changed_s("bundles").items():
                if name not in names and time.time() - written_s > _CACHED_S:
                    shutil.rmtree(Path(self._folder, "bundles", name))


class RegistryBundles(Bundles):
    """A thread watches the registry and checks each bundle before any sensor gets it, so scoring never waits for it."""

    keeps_old_bundles = True

    def __init__(self, registry: Registry, cache: RegistryCache, *, scoring: bool) -> None:
        super().__init__(None, scoring=scoring)
        self._registry = registry
        self._cache = cache
        self._refused: set[str] = set()
        self._wanted: set[str] = set()
        self._head: bytes | None = None
        self._checked_at = -float(_RECHECK_S)
        self._found_at = time.monotonic()
        self._serves_lost_events = False
        self._events = cache.events()
        self._assignments: Assignments | None = None
        self.refresh()
        if self._assignments is None:
            self._assignments = Assignments(self._events, self._usable)

    @property
    def is_awaited(self) -> bool:
        return not self._events and self._may_return

    @property
    def _may_return(self) -> bool:
        return time.monotonic() - self._found_at < _AWAITED_S

    def watch(self, poll_s: float) -> None:
        def run() -> None:
            while True:
                time.sleep(poll_s)
                self.refresh()

        threading.Thread(target=run, daemon=True).start()

    def assigned(self, sensor: str) -> tuple[str, Profile] | None:
        event = self._assignments and self._assignments.of(sensor)
        return (event.bundle, self._profiles[event.bundle]) if event and event.bundle else None

    def model(self, name: str | None) -> "Model | None":
        """The features service may name a bundle that this one has not seen promoted yet, or has let go.

        If only the registry has it and cannot be read, this raises `UnavailableError`: a later verdict beats none.
        """
        if not name:
            return None
        self._wanted.add(name)
        return self._models.get(name) if self._usable(name) else None

    def refresh(self) -> None:
        """Take up what has changed. Trouble is raised only at a start with nothing to fall back on."""
        try:
            self._read_log()
            _UNREADABLE.set(self._serves_lost_events or (not self._events and not self._registry.store.exists()))
            status = RunStatus.load(self._registry.store)
            _RETRAINING_FAILED.set(bool(status and status.failed))
        except Exception as error:  # whatever is wrong with the registry, scoring goes on
            _UNREADABLE.set(1)
            if self._assignments is None and not self._events:
                raise
            log.warning("cannot read the registry, so the last known bundles serve: %s", error)

    def _read_log(self) -> None:
        head = self._registry.head()
        if head is not None:
            self._found_at = time.monotonic()
        is_due = time.monotonic() - self._checked_at > _RECHECK_S
        if self._assignments and head == self._head and not is_due:
            return
        logged = self._registry.events()
        known = {event.at_ns for event in logged}
        lost = [event for event in self._events if event.at_ns not in known]  # nothing leaves a sound log
        events = lost + logged
        self._refused = set()
        self._assignments = Assignments(events, self._usable)
        _DAMAGED.set(len(self._refused))
        patterns = sorted(event.sensors for event in self._assignments.current.values() if event.at_ns not in known)
        self._serves_lost_events = bool(patterns)
        if patterns:
            log.warning(
                "%s no longer shows the promotions for %s, which serve on", self._registry.store.url, patterns[:5]
            )
        if events != self._events:
            self._cache.keep_events(events)
        self._events = events
        self._head = head
        if is_due:
            self._let_go({event.bundle for event in self._assignments.current.values() if event.bundle})

    def _let_go(self, assigned: set[str]) -> None:
        in_use = self._wanted | assigned
        for name in list(self._models):
            if name not in in_use:
                del self._models[name]
        self._cache.drop_all_but(in_use)
        self._wanted = set()
        self._checked_at = time.monotonic()

    def _usable(self, name: str) -> bool:
        if name not in (self._models if self._scoring else self._profiles) and name not in self._refused:
            try:
                self._take(self._cache.bundle(name) or self._fetch(name))
            except InputError as error:
                log.error("refused a bundle: %s", error)
                self._refused.add(name)
                _DAMAGED.set(len(self._refused))
        return name not in self._refused

    def _fetch(self, name: str) -> Bundle:
        try:
            bundle = self._registry.load(name)
        except InputError as error:
            if self._may_return and self._registry.head() is None:  # the whole registry is gone
                raise UnavailableError(f"{self._registry.store.url} is absent or empty") from error
            raise
        self._cache.keep_bundle(bundle)
        return bundle

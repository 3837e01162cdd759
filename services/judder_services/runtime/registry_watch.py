"""Serves what the registry says, and the last that it said while it cannot be read."""

import logging
import math
import threading
import time
from typing import TYPE_CHECKING

from prometheus_client import Gauge
from typing_extensions import override

from judder.errors import InputError, UnavailableError
from judder_models.bundle import Bundle
from judder_models.registry import Assignments, Registry, RegistryEvent
from judder_models.retraining.status import RunStatus
from judder_services.runtime.bundles import AssignedBundle, Bundles
from judder_services.runtime.registry_cache import RegistryCache

if TYPE_CHECKING:
    from judder_models.scoring.scorer import Model

_RECHECK_S = 60  # after which the log is read even if its head is unchanged, and refused bundles get another try
_AWAITED_S = 600  # long enough to page; after it, to watch sensors with no model beats not watching them
_DAMAGED = Gauge("judder_damaged_bundles", "Promoted bundles that were refused.")
_RETRAINING_FAILED = Gauge("judder_retraining_failed", "1 if the last retraining had an error, or was killed.")
_UNREADABLE = Gauge("judder_registry_unreadable", "1 while the registry is absent or cannot be read.")
log = logging.getLogger(__name__)


class RegistryBundles(Bundles):
    """A thread watches the registry and checks each bundle before any sensor gets it, so scoring never waits for it."""

    keeps_old_bundles = True

    def __init__(self, registry: Registry, cache: RegistryCache, *, scoring: bool) -> None:
        super().__init__(None, scoring=scoring)
        self._registry = registry
        self._cache = cache
        self._events = cache.events()
        self._assignments: Assignments | None = None  # None only while this constructor runs
        self._head: bytes | None = None  # of the log, as it was last read
        self._refused: set[str] = set()  # the ids of bundles that cannot be used
        self._asked_for: set[str] = set()  # since the last recheck
        self._rechecked_at = -math.inf
        self._found_at = time.monotonic()  # when the registry last had a log
        self._serves_lost_events = False
        self.refresh()
        if self._assignments is None:
            self._assignments = Assignments(self._events, self._is_usable)

    @property
    @override
    def is_awaited(self) -> bool:
        return not self._events and self._may_return

    @override
    def assigned(self, sensor: str) -> AssignedBundle | None:
        event = self._assignments.of(sensor) if self._assignments else None
        if event is None or not event.bundle:
            return None
        return AssignedBundle(event.bundle, self._profiles[event.bundle])

    @override
    def model(self, bundle_id: str | None) -> "Model | None":
        """The features service may name a bundle that this one has not seen promoted yet, or has unloaded.

        If only the registry has it and cannot be read, this raises `UnavailableError`: a later verdict beats none.
        """
        if not bundle_id:
            return None
        self._asked_for.add(bundle_id)
        return self._models.get(bundle_id) if self._is_usable(bundle_id) else None

    def watch(self, poll_s: float) -> None:
        """Refresh at this interval, in a thread, until the process ends."""

        def run() -> None:
            while True:
                time.sleep(poll_s)
                self.refresh()

        threading.Thread(target=run, daemon=True).start()

    def refresh(self) -> None:
        """Take up what has changed. Trouble is raised only at a start with nothing to fall back on."""
        try:
            self._read_log()
            is_absent = not self._events and not self._registry.store.exists()
            _UNREADABLE.set(is_absent or self._serves_lost_events)
            status = RunStatus.load(self._registry.store)
            _RETRAINING_FAILED.set(bool(status and status.failed))
        except Exception as error:  # whatever is wrong with the registry, scoring goes on
            _UNREADABLE.set(1)
            if self._assignments is None and not self._events:
                raise
            log.warning("cannot read the registry, so the last known bundles serve: %s", error)

    @property
    def _may_return(self) -> bool:
        """The registry, if it is gone, has not been gone for long."""
        return time.monotonic() - self._found_at < _AWAITED_S

    def _read_log(self) -> None:
        head = self._registry.head()
        if head is not None:
            self._found_at = time.monotonic()
        is_recheck_due = time.monotonic() - self._rechecked_at > _RECHECK_S
        if self._assignments and head == self._head and not is_recheck_due:
            return
        logged = self._registry.events()
        logged_times_ns = {event.at_ns for event in logged}
        # Nothing ever leaves a sound log. So an event that is gone was lost, and it stays in force.
        lost = [event for event in self._events if event.at_ns not in logged_times_ns]
        events = lost + logged
        self._refused = set()
        self._assignments = Assignments(events, self._is_usable)
        _DAMAGED.set(len(self._refused))
        in_force = list(self._assignments.current.values())
        self._report_lost([event for event in in_force if event.at_ns not in logged_times_ns])
        if events != self._events:
            self._cache.keep_events(events)
        self._events = events
        self._head = head
        if is_recheck_due:
            self._unload_all_but({event.bundle for event in in_force if event.bundle} | self._asked_for)
            self._asked_for = set()
            self._rechecked_at = time.monotonic()

    def _report_lost(self, in_force: list[RegistryEvent]) -> None:
        self._serves_lost_events = bool(in_force)
        if in_force:
            some_patterns = sorted(event.sensors for event in in_force)[:5]
            url = self._registry.store.url
            log.warning("%s no longer shows the promotions for %s, which serve on", url, some_patterns)

    def _unload_all_but(self, bundle_ids: set[str]) -> None:
        for bundle_id in list(self._models):
            if bundle_id not in bundle_ids:
                del self._models[bundle_id]
        self._cache.drop_all_but(bundle_ids)

    def _is_usable(self, bundle_id: str) -> bool:
        """Load a bundle if that has not been tried, and say whether it is sound."""
        loaded = self._models if self._scoring else self._profiles
        if bundle_id not in loaded and bundle_id not in self._refused:
            try:
                self._load(self._cache.bundle(bundle_id) or self._fetch(bundle_id))
            except InputError as error:
                log.error("refused a bundle: %s", error)
                self._refused.add(bundle_id)
                _DAMAGED.set(len(self._refused))
        return bundle_id not in self._refused

    def _fetch(self, bundle_id: str) -> Bundle:
        try:
            bundle = self._registry.load(bundle_id)
        except InputError as error:
            if self._may_return and self._registry.head() is None:  # the whole registry is gone
                raise UnavailableError(f"{self._registry.store.url} is absent or empty") from error
            raise
        self._cache.keep_bundle(bundle)
        return bundle

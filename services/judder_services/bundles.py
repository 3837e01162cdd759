"""Which bundle serves which sensor: one for all, or whatever the registry says."""

import logging
import threading
import time
from typing import TYPE_CHECKING

from prometheus_client import Gauge

from judder.errors import InputError, UnavailableError
from judder.windowing.profile import Profile
from judder_models.bundle import Bundle
from judder_models.detection.catalogue import method_named
from judder_models.registry import Assignments, Registry
from judder_models.retraining.status import RunStatus

if TYPE_CHECKING:
    from judder_models.detection.scorer import Model

_RECHECK_S = 60
_DAMAGED = Gauge("judder_damaged_bundles", "Promoted bundles that were refused.")
_RETRAINING_FAILED = Gauge("judder_retraining_failed", "1 if the last retraining had an error, or was killed.")
log = logging.getLogger(__name__)


class Bundles:
    """Serves one bundle, or none, to every sensor. Only with `scoring` are the networks loaded."""

    keeps_old_bundles = False

    def __init__(self, bundle: Bundle | None, *, scoring: bool) -> None:
        self._scoring = scoring
        self._profiles: dict[str, Profile] = {}
        self._models: dict[str, Model] = {}
        self._only = self._take(bundle) if bundle else None

    def assigned(self, sensor: str) -> tuple[str, Profile] | None:
        return (self._only, self._profiles[self._only]) if self._only else None

    def model(self, name: str | None) -> "Model | None":
        return self._models.get(name or "")

    def _take(self, bundle: Bundle) -> str:
        method_named(bundle.card.detector)
        if self._scoring:
            from judder_models.detection.scorer import Model

            self._models[bundle.card.id] = Model(bundle)
        self._profiles[bundle.card.id] = bundle.card.profile
        return bundle.card.id


class RegistryBundles(Bundles):
    """A thread watches the registry and checks each bundle before any sensor gets it, so scoring never waits for it."""

    keeps_old_bundles = True

    def __init__(self, registry: Registry, poll_s: float, *, scoring: bool) -> None:
        super().__init__(None, scoring=scoring)
        self._registry, self._refused, self._wanted = registry, set[str](), set[str]()
        self._head, self._checked_at = registry.head(), time.monotonic()
        self._assignments = Assignments(registry.events(), self._usable)
        threading.Thread(target=self._watch, args=(poll_s,), daemon=True).start()

    def assigned(self, sensor: str) -> tuple[str, Profile] | None:
        event = self._assignments.of(sensor)
        return (event.bundle, self._profiles[event.bundle]) if event and event.bundle else None

    def model(self, name: str | None) -> "Model | None":
        """The features service may name a bundle that this one has not seen promoted yet, or has let go."""
        if not name:
            return None
        self._wanted.add(name)
        try:
            return self._models.get(name) if self._usable(name) else None
        except UnavailableError as error:
            log.warning("cannot load bundle %s: %s", name, error)
            self._refused.add(name)
            return None

    def _usable(self, name: str) -> bool:
        if name not in (self._models if self._scoring else self._profiles) and name not in self._refused:
            try:
                self._take(self._registry.load(name))
            except InputError as error:
                log.error("refused a bundle: %s", error)
                self._refused.add(name)
                _DAMAGED.set(len(self._refused))
        return name not in self._refused

    def _watch(self, poll_s: float) -> None:
        while True:
            time.sleep(poll_s)
            try:
                self._refresh()
            except Exception as error:  # whatever is wrong with the registry, scoring goes on
                log.warning("cannot read the registry, so nothing changes: %s", error)

    def _refresh(self) -> None:
        head, due = self._registry.head(), time.monotonic() - self._checked_at > _RECHECK_S
        _RETRAINING_FAILED.set(bool((status := RunStatus.load(self._registry.store)) and status.failed))
        if head == self._head and not due:
            return
        if head is None and self._head is not None:
            raise UnavailableError(f"{self._registry.store.url} has become empty")
        self._refused = set()
        self._assignments = Assignments(self._registry.events(), self._usable)
        _DAMAGED.set(len(self._refused))
        self._head = head
        if due:
            in_use = self._wanted | {event.bundle for event in self._assignments.current.values()}
            for name in list(self._models):
                if name not in in_use:
                    del self._models[name]
            self._wanted, self._checked_at = set(), time.monotonic()

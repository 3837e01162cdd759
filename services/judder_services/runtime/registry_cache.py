"""The registry's log and the bundles in use, on local disk, so that a service can start while the registry is away."""

import hashlib
import logging
import shutil
import time
from contextlib import suppress

import msgspec
from platformdirs import user_cache_path

from judder.errors import InputError, UnavailableError
from judder.storage import Store
from judder.units import DAY_S
from judder_models.bundle import Bundle
from judder_models.registry import Registry, RegistryEvent

_KEPT_S = 7 * DAY_S  # for which a bundle that is out of use stays on disk; another process may still want it
_LOG_FILE = "log.json"
_DISK_ERRORS = (InputError, UnavailableError, OSError)
log = logging.getLogger(__name__)


class RegistryCache:
    """No method raises for trouble with the disk: a cache that cannot be used is an empty one."""

    def __init__(self, registry_url: str) -> None:
        name = hashlib.sha256(registry_url.encode()).hexdigest()[:16]
        self._folder = user_cache_path("judder") / "registries" / name
        self._store = Store(str(self._folder))
        self._bundles = Registry(self._store)

    def events(self) -> list[RegistryEvent]:
        """Return the log as it was last kept."""
        with suppress(*_DISK_ERRORS, msgspec.MsgspecError):
            return msgspec.json.decode(self._store.read(_LOG_FILE), type=list[RegistryEvent])
        return []

    def bundle(self, bundle_id: str) -> Bundle | None:
        """Return a bundle, if a sound copy is here."""
        with suppress(*_DISK_ERRORS):
            return self._bundles.load(bundle_id)
        return None

    def keep_events(self, events: list[RegistryEvent]) -> None:
        """Replace the log."""
        with suppress(*_DISK_ERRORS):
            self._store.write(_LOG_FILE, msgspec.json.encode(events))

    def keep_bundle(self, bundle: Bundle) -> None:
        """Store a copy of a bundle."""
        try:
            self._bundles.add(bundle)
        except _DISK_ERRORS as error:
            log.warning("cannot keep a copy of a bundle, so a restart will need the registry: %s", error)

    def drop_all_but(self, bundle_ids: set[str]) -> None:
        """Delete the other bundles, once they are a week old."""
        with suppress(*_DISK_ERRORS):
            for bundle_id, written_s in self._store.changed_s("bundles").items():
                if bundle_id not in bundle_ids and time.time() - written_s > _KEPT_S:
                    shutil.rmtree(self._folder / "bundles" / bundle_id)

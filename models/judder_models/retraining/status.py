"""How the last retraining went. The registry keeps it and the scorer exports it, since a job is gone when scraped."""

import time

import msgspec

from judder.messages.packing import unpack
from judder.storage import Store
from judder.units import HOUR_S

_FILE_NAME = "retraining.json"
_STALLED_S = HOUR_S  # far longer than one sensor takes, since the data that it is trained on is bounded


class RunStatus(msgspec.Struct):
    """The state of one run over all sensors. It is saved at the start and after each sensor."""

    changed_s: float = msgspec.field(default_factory=time.time)  # Unix time
    finished: bool = False
    failures: int = 0  # sensors whose retraining ended in an error; a refused candidate is none
    v: int = 1

    @classmethod
    def load(cls, store: Store) -> "RunStatus | None":
        """Return the status in a registry's store, or None if no retraining has run there."""
        try:
            return unpack(store.read(_FILE_NAME), cls, what=_FILE_NAME, codec=msgspec.json)
        except FileNotFoundError:
            return None

    def save(self, store: Store) -> None:
        """Stamp the status with the time, and write it to a registry's store."""
        self.changed_s = time.time()
        store.write(_FILE_NAME, msgspec.json.encode(self))

    @property
    def failed(self) -> bool:
        """Whether a sensor failed, or the run stopped unfinished, as one does that is killed."""
        has_stalled = not self.finished and time.time() - self.changed_s > _STALLED_S
        return self.failures > 0 or has_stalled

"""How the last retraining went. The registry keeps it and the scorer exports it, since a job is gone when scraped."""

import time

import msgspec

from judder.messages.packing import unpack
from judder.storage import Store

_NAME = "retraining.json"


class RunStatus(msgspec.Struct):
    """It is written at the start and after each sensor, so one that stops changing unfinished was killed."""

    changed_s: float = msgspec.field(default_factory=time.time)
    finished: bool = False
    failures: int = 0
    v: int = 1

    def save(self, store: Store) -> None:
        self.changed_s = time.time()
        store.write(_NAME, msgspec.json.encode(self))

    @classmethod
    def load(cls, store: Store) -> "RunStatus | None":
        try:
            return unpack(store.read(_NAME), cls, what=_NAME, codec=msgspec.json)
        except FileNotFoundError:
            return None

    @property
    def failed(self) -> bool:
        return self.failures > 0 or (not self.finished and time.time() - self.changed_s > 3600)

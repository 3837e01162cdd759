"""Deletes old frames from the archive, in the background."""

import logging
import threading
import time

from judder.archive import Archive
from judder.archive.retention import prune
from judder.errors import InputError, UnavailableError
from judder.units import HOUR_S
from judder_services.runtime.settings import Settings

log = logging.getLogger(__name__)


class Pruner:
    """Prunes once an hour while it is active. Without `archive_retention_days`, it never does."""

    def __init__(self, archive: Archive, settings: Settings) -> None:
        self._archive = archive
        self._around_incidents_s = settings.archive_around_incidents_s
        self._is_active = threading.Event()
        if settings.archive_retention_days:
            threading.Thread(target=self._run, args=(settings.archive_retention_days,), daemon=True).start()

    def set_active(self, is_active: bool) -> None:
        """Say whether this worker is the one that prunes for all."""
        if is_active:
            self._is_active.set()
        else:
            self._is_active.clear()

    def _run(self, keep_days: float) -> None:
        while self._is_active.wait():
            try:
                deleted = prune(self._archive, keep_days=keep_days, around_incidents_s=self._around_incidents_s)
                log.info("deleted %d files older than %g days", deleted, keep_days)
            except (UnavailableError, InputError, FileNotFoundError) as error:
                log.warning("could not prune the archive: %s", error)
            time.sleep(HOUR_S)

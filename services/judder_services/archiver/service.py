"""The archiver service: frames, incidents and notices to the archive. A partition is committed once it is published."""

import logging
import threading
import time
from collections.abc import Collection, Iterator, Sequence

from judder.archive import Archive, Journal
from judder.archive.retention import prune
from judder.errors import InputError, UnavailableError
from judder.messages.frames import Frame, decode_frame, retired_sensor
from judder.messages.results import Notice, decode_episode, decode_incident, decode_start
from judder_services.archiver.orphans import close_orphans
from judder_services.archiver.spool import Spool
from judder_services.bus.interface import Output, Record
from judder_services.bus.service import Assignment, Service
from judder_services.bus.topics import Topic
from judder_services.runtime.settings import Settings

MOST_SPOOL_BYTES = 512 << 20  # for each partition
_LULL_S, _WORTH_A_FILE_S = 3, 10
_PUBLISHING_S = 5
_PRUNE_EVERY_S = 3600
log = logging.getLogger(__name__)


class ArchiverService(Service):
    name = "archiver"
    inputs = (Topic.FRAMES, Topic.INCIDENTS, Topic.NOTICES, Topic.STARTS)

    def __init__(self, settings: Settings) -> None:
        self._settings, self._archive = settings, Archive(settings.store("archive"))
        self._journal = Journal(self._archive.store)
        self._topics = {topic.named(settings): topic for topic in self.inputs}
        self._spools: dict[int, Spool] = {}
        self._prunes = threading.Event()
        if settings.archive_retention_days:
            threading.Thread(target=self._prune, args=(settings.archive_retention_days,), daemon=True).start()

    def release(self) -> None:
        self._spools = {}
        self._prunes.clear()

    def assign(self, assignment: Assignment) -> None:
        if 0 in assignment.ends:  # one worker prunes for all
            self._prunes.set()

    def process(self, records: Sequence[Record]) -> Iterator[Output]:
        for record in records:
            try:
                yield from self._take(record)
            except InputError as error:
                yield self.reject(record, error)
            self.note_progress()

    def _take(self, record: Record) -> list[Output]:
        data = record.value or b""
        topic = self._topics[record.topic]
        if topic is Topic.STARTS:
            return close_orphans(decode_start(data), record.partition, self._journal)
        if topic is not Topic.FRAMES:
            episode = decode_episode(data, Notice) if topic is Topic.NOTICES else decode_incident(data)
            if not episode.replay:
                self._journal.record(episode)
        elif not retired_sensor(data) and not (frame := decode_frame(data)).replay:
            if record.partition not in self._spools:
                self._spools[record.partition] = Spool()
            self._spools[record.partition].add(record.offset, frame, data)
        return []

    def settle(self, *, leaving: bool) -> Collection[int]:
        """Publish the spools that are due, oldest first, for a few seconds: the rest wait for the next checkpoint."""
        spools, began = self._spools, time.monotonic()
        for partition, spool in list(spools.items()):
            if (leaving or self._is_due(spool)) and time.monotonic() - began < _PUBLISHING_S:
                for frames in spool.by_sensor():
                    self._archive.write(self._with_progress(frames), partition)
                spools.pop(partition).close()
        return spools.keys()

    def _with_progress(self, frames: Iterator[tuple[int, Frame]]) -> Iterator[tuple[int, Frame]]:
        for numbered in frames:
            self.note_progress()
            yield numbered

    def _is_due(self, spool: Spool) -> bool:
        now = time.monotonic()
        has_landed = now - spool.added_at > _LULL_S and spool.seconds >= _WORTH_A_FILE_S
        return has_landed or now - spool.opened_at >= self._settings.archive_flush_s or spool.bytes > MOST_SPOOL_BYTES

    def _prune(self, days: float) -> None:
        while self._prunes.wait():
            try:
                deleted = prune(
                    self._archive, keep_days=days, around_incidents_s=self._settings.archive_around_incidents_s
                )
                log.info("deleted %d files older than %g days", deleted, days)
            except (UnavailableError, InputError, FileNotFoundError) as error:
                log.warning("could not prune the archive: %s", error)
            time.sleep(_PRUNE_EVERY_S)

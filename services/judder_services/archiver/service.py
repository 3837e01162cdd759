"""The archiver service: frames, incidents and notices to the archive. A partition is committed once it is published."""

import time
from collections.abc import Collection, Iterator, Sequence

from typing_extensions import override

from judder.archive import Archive, Journal
from judder.errors import InputError
from judder.messages.frames import Frame, decode_frame_or_retirement
from judder.messages.results import Incident, Notice, Start, decode_episode, decode_incident, decode_start
from judder_services.archiver.pruner import Pruner
from judder_services.archiver.spool import Spool
from judder_services.bus.announcing import announcement
from judder_services.bus.interface import Output, Record
from judder_services.bus.service import Assignment, Service
from judder_services.bus.topics import Topic
from judder_services.runtime.settings import Settings

MOST_SPOOL_BYTES = 512 << 20  # for each partition; it bounds the temporary disk while a backlog is read
_QUIET_S = 3  # without a frame, after which a flight or an upload is over and can be published early
_WORTH_A_FILE_S = 10  # of samples; less waits for more, so that single bursts do not each make a file
_PUBLISHING_S = 5  # after this, a checkpoint starts on no further spool, so that a rebalance need not wait


class ArchiverService(Service):
    """Frames wait in a spool for each partition. Incidents and notices are written as they come."""

    name = "archiver"
    inputs = (Topic.FRAMES, Topic.INCIDENTS, Topic.NOTICES, Topic.STARTS)

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._archive = Archive(settings.store("archive"))
        self._journal = Journal(self._archive.store)
        self._pruner = Pruner(self._archive, settings)
        self._topics_by_name = {topic.named(settings): topic for topic in self.inputs}
        self._spools: dict[int, Spool] = {}  # by partition, the oldest first

    @override
    def assign(self, assignment: Assignment) -> None:
        self._spools = {}
        self._pruner.set_active(0 in assignment.ends)  # exactly one worker has partition 0

    @override
    def process(self, records: Sequence[Record]) -> Iterator[Output]:
        for record in records:
            try:
                yield from self._take(record)
            except InputError as error:
                yield self.reject(record, error)
            self.note_progress()

    @override
    def flush(self, *, leaving: bool) -> Collection[int]:
        """Publish the spools that are due, oldest first, for a few seconds. The rest wait for the next checkpoint."""
        began_at = time.monotonic()
        for partition, spool in list(self._spools.items()):
            has_time = time.monotonic() - began_at < _PUBLISHING_S
            if has_time and (leaving or self._is_due(spool)):
                for frames in spool.by_sensor():
                    self._archive.write(self._with_progress(frames), partition)
                self._spools.pop(partition).close()
        return self._spools.keys()

    def _take(self, record: Record) -> list[Output]:
        data = record.value or b""
        match self._topics_by_name[record.topic]:
            case Topic.FRAMES:
                self._spool(record, data)
            case Topic.INCIDENTS:
                self._record(decode_incident(data))
            case Topic.NOTICES:
                self._record(decode_episode(data, Notice))
            case Topic.STARTS:
                return self._close_orphans(decode_start(data), record.partition)
        return []

    def _spool(self, record: Record, data: bytes) -> None:
        message = decode_frame_or_retirement(data)
        if isinstance(message, Frame) and not message.replay:
            if record.partition not in self._spools:
                self._spools[record.partition] = Spool()
            self._spools[record.partition].add(record.offset, message, data)

    def _record(self, episode: Incident | Notice) -> None:
        if not episode.replay:
            self._journal.record(episode)

    def _close_orphans(self, start: Start, partition: int) -> list[Output]:
        """Close the incidents and notices whose scorer's state is gone, as after a move to a new topic prefix.

        Their last messages go by the topics, so that InfluxDB and the console learn of it too.
        """
        orphans = [episode for episode in self._journal.still_open(start.sensor) if episode.start_ns < start.start_ns]
        return [announcement(episode.closed_at(start.start_ns), partition) for episode in orphans]

    def _is_due(self, spool: Spool) -> bool:
        now = time.monotonic()
        has_ended = now - spool.added_at > _QUIET_S and spool.recorded_s >= _WORTH_A_FILE_S
        is_old = now - spool.opened_at >= self._settings.archive_flush_s
        return has_ended or is_old or spool.size_bytes > MOST_SPOOL_BYTES

    def _with_progress(self, frames: Iterator[tuple[int, Frame]]) -> Iterator[tuple[int, Frame]]:
        for offset_and_frame in frames:
            self.note_progress()
            yield offset_and_frame

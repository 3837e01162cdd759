"""Deletes old frames, except around incidents."""

import logging
import time

from judder.archive.frames import Archive
from judder.archive.journal import Journal
from judder.errors import InputError
from judder.moments import Span
from judder.units import DAY_S, NS_PER_S

log = logging.getLogger(__name__)


def prune(archive: Archive, *, keep_days: float, around_incidents_s: float) -> int:
    """Delete the files of frames that are older than `keep_days`, and return how many there were.

    A file must be old both by its samples and by when it was written, so that a late log gets its full term.
    A file within `around_incidents_s` of an incident is kept.
    """
    cutoff_s = time.time() - keep_days * DAY_S
    cutoff_ns = max(0, round(cutoff_s * NS_PER_S))
    journal = Journal(archive.store)
    deleted = 0
    for sensor in archive.sensors():
        incident_spans = journal.incident_spans(sensor, on_damage=_warn)
        kept_spans = [span.widened(around_incidents_s) for span in incident_spans]
        for part in archive.parts(sensor, Span(0, cutoff_ns)):
            is_old = part.span.end_ns < cutoff_ns and part.written_s < cutoff_s
            is_near_incident = any(part.span.overlaps(span) for span in kept_spans)
            if is_old and not is_near_incident:
                archive.store.delete(part.name)
                deleted += 1
    return deleted


def _warn(error: InputError) -> None:
    log.warning("%s", error)

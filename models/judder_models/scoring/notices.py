"""From windows that are `changed` to one notice."""

import msgspec
from msgspec.structs import replace

from judder.messages.features import Window
from judder.messages.results import Notice, Result
from judder_models.measures.tally import Tally, UniqueStarts, episode_id, weight_of

_OPEN_WINDOWS = 90  # about a minute, which outlasts a gust, a manoeuvre or a change of load
_BURST_WINDOWS = 9  # what the first window after a pause counts as, since ten bursts are ten independent samples
_ROUNDING_WINDOWS = 1e-6  # by which a sum of fractional weights may miss a full tally


class NoticeState(msgspec.Struct):
    """One sensor's notice, and the count towards one. It is part of the scorer's stored state.

    The tally must fill to open a notice, and empty to close it.
    """

    changed: Tally = msgspec.field(default_factory=Tally)
    starts: UniqueStarts = msgspec.field(default_factory=UniqueStarts)
    notice: Notice | None = None  # the open one
    last_changed_ns: int = 0  # the end of the last window that was `changed`
    last_end_ns: int = 0  # the end of the last window of any kind

    def step(self, result: Result, window: Window) -> Notice | None:
        """Set the result's `notice`. Return the notice if it opens or closes here.

        A fault counts for neither side, since an incident reports it.
        """
        pause_ns = window.start_ns - self.last_end_ns
        is_after_pause = pause_ns > window.end_ns - window.start_ns
        self.last_end_ns = window.end_ns
        may_be_older = self.notice is not None and window.timing == "doubtful"
        message = None
        if result.novelty is not None and not may_be_older:
            windows = _BURST_WINDOWS if is_after_pause else weight_of(window)
            if result.verdict == "changed":
                message = self._count_changed(result, result.novelty, windows)
            elif result.verdict == "normal":
                message = self._count_normal(windows)
        if self.notice:
            result.notice = self.notice.id
        return message

    def close(self) -> Notice | None:
        """Start counting afresh. Return the last message of the open notice, or None if there is none."""
        notice = self.notice
        self.notice = None
        self.changed = Tally()
        return notice.closed_at(self.last_changed_ns) if notice else None

    def _count_normal(self, windows: float) -> Notice | None:
        self.changed.remove(windows)
        return None if self.changed.windows else self.close()

    def _count_changed(self, result: Result, novelty: float, windows: float) -> Notice | None:
        self.last_changed_ns = result.end_ns
        # The tally stops when it is full, so that a long change closes as quickly as a short one.
        room_windows = _OPEN_WINDOWS - self.changed.windows
        self.changed.add(min(windows, room_windows), result.start_ns)
        if self.notice:
            if novelty > self.notice.peak_novelty:
                self.notice = replace(self.notice, peak_novelty=novelty, reason=result.reason or "")
            return None
        if self.changed.windows < _OPEN_WINDOWS - _ROUNDING_WINDOWS:
            return None
        return self._open(result, novelty)

    def _open(self, result: Result, novelty: float) -> Notice:
        start_ns = self.starts.claim(self.changed.since_ns)
        self.notice = Notice(
            id=episode_id(result.sensor, start_ns),
            sensor=result.sensor,
            state="open",
            start_ns=start_ns,
            opened_ns=result.end_ns,
            peak_novelty=novelty,
            reason=result.reason or "",
            model=result.model,
            late=result.late,
            replay=result.replay,
            overwrite=result.overwrite,
        )
        return self.notice

"""From windows that are `changed` to one notice."""

import msgspec
from msgspec.structs import replace

from judder.messages.features import Window
from judder.messages.results import Notice, Result
from judder_models.measures.tally import Starts, Tally, weight_of

OPEN_WINDOWS = 90  # about a minute, which outlasts a gust, a manoeuvre or a change of load
_BURST_WINDOWS = 9  # what the first window after a pause counts as: ten bursts are ten separate looks


class Changes(msgspec.Struct):
    """One sensor's state. The tally must fill to open a notice, and empty to close it."""

    changed: Tally = msgspec.field(default_factory=Tally)
    starts: Starts = msgspec.field(default_factory=Starts)
    notice: Notice | None = None
    last_changed_ns: int = 0
    last_end_ns: int = 0

    def step(self, result: Result, window: Window) -> Notice | None:
        """Set the result's `notice`. Return the notice if it opens or closes here.

        A fault is an incident's business, and counts for neither side.
        """
        after_pause = window.start_ns - self.last_end_ns > window.end_ns - window.start_ns
        self.last_end_ns = window.end_ns
        change = None
        may_be_old = self.notice is not None and window.timing == "doubtful"
        if result.verdict in ("normal", "changed") and result.novelty is not None and not may_be_old:
            change = self._count(result, _BURST_WINDOWS if after_pause else weight_of(window))
        if self.notice:
            result.notice = self.notice.id
        return change

    def close(self) -> Notice | None:
        closed = self.notice
        self.notice = None
        self.changed = Tally()
        return closed and closed.closed_at(self.last_changed_ns)

    def _count(self, result: Result, windows: float) -> Notice | None:
        if result.verdict == "normal":
            self.changed.remove(windows)
            return None if self.changed.windows else self.close()
        self.last_changed_ns = result.end_ns
        self.changed.add(min(windows, OPEN_WINDOWS - self.changed.windows), result.start_ns)
        novelty = result.novelty or 0.0
        if self.notice:
            if novelty > self.notice.peak_novelty:
                self.notice = replace(self.notice, peak_novelty=novelty, reason=result.reason or "")
            return None
        if self.changed.windows < OPEN_WINDOWS - 1e-6:
            return None
        start_ns = self.starts.unused(self.changed.since_ns)
        self.notice = Notice(
            id=f"{result.sensor}-{start_ns // 10**6}",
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

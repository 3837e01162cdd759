"""Tells a live stream from an upload, by whether its own time advances like the time of its sending."""

import msgspec

from judder.messages.frames import Frame
from judder.units import MINUTE_NS, NS_PER_S

CLOCK_ERROR_NS = MINUTE_NS  # a clock that is this near to the time of sending shows the true time
LINK_JITTER_NS = 5 * NS_PER_S  # a link's delay varies by this much
_LONG_JITTER_SHARE = 0.05  # and by this share of a longer time, as between bursts
_MOST_LONG_JITTER_NS = MINUTE_NS  # but by no more than this
_DRIFT_SHARE = 0.001  # a poor clock drifts by this share


class Pace(msgspec.Struct):
    """A stream keeps pace while the delay from measuring to sending stays the same. An upload's delay shrinks fast."""

    since_ns: int = 0  # the time of sending from which it has kept pace; 0 before the first frame
    delay_ns: int = 0  # from measuring to sending, at that moment
    kept_ns: int = 0  # for how long it has kept pace
    latest_delay_ns: int = 0
    latest_sent_ns: int = 0

    @property
    def has_true_time(self) -> bool:
        """The latest frame was sent at about the time that it is dated."""
        return abs(self.latest_delay_ns) <= CLOCK_ERROR_NS

    @property
    def is_ahead(self) -> bool:
        """The latest frame was sent well before it is dated, so the clock is wrong."""
        return self.latest_delay_ns < -CLOCK_ERROR_NS

    def note(self, frame: Frame, sent_ns: int | None) -> int:
        """Take a frame, and return the nanoseconds by which the delay has grown since the one before.

        That is 0 where the frame's length and the link explain the change, and negative where the clock leapt forwards.
        """
        if sent_ns is None:
            return 0
        is_first = not self.since_ns
        delay_ns = sent_ns - frame.end_ns
        step_ns = 0 if is_first else delay_ns - self.latest_delay_ns
        self.latest_delay_ns = delay_ns
        self.latest_sent_ns = sent_ns
        self.kept_ns = sent_ns - self.since_ns
        if is_first or abs(delay_ns - self.delay_ns) > self._slack_ns():
            self.since_ns = sent_ns
            self.delay_ns = delay_ns
            self.kept_ns = 0
        explained_ns = LINK_JITTER_NS + frame.end_ns - frame.start_ns
        return step_ns if abs(step_ns) > explained_ns else 0

    def _slack_ns(self) -> float:
        """Return by how much the delay may have changed in a stream that still keeps pace."""
        long_jitter_ns = min(_LONG_JITTER_SHARE * self.kept_ns, _MOST_LONG_JITTER_NS)
        return LINK_JITTER_NS + long_jitter_ns + _DRIFT_SHARE * self.kept_ns

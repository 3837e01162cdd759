"""Which time is now for one sensor, whose clock may be reset or wrong, and whose logs may arrive late.

The present is the sensor's latest time. Data from before it is history, unless it shows that it is live. That is
judged from the frames, and from when each was sent: its Kafka timestamp, which is part of the message.

Older data becomes the present in four ways, which `Present.judge_older` tries in this order:

1. It goes on where the sensor was until a moment ago: two devices share one id.
2. The present lies in the future, and the older data does not: the clock was wrong.
3. It has other samples for a time that the sensor has had: the device has restarted.
4. It keeps pace with its sending for a minute: it is live, whatever its date.

Unless the clock was proved wrong, the new present is then doubtful: it can open an incident, but not close one.
"""

from typing import Literal

import msgspec
from msgspec.structs import replace

from judder.messages.features import Timing
from judder.messages.frames import Frame
from judder.units import DAY_NS, MINUTE_NS, NS_PER_S
from judder.windowing.lane import Lane
from judder.windowing.pace import CLOCK_ERROR_NS, LINK_JITTER_NS, Pace
from judder.windowing.stretch import STAMP_JITTER_NS, Stretch

OlderData = Literal["late", "clock", "second device"]  # history; or the new present, and why
_STEADY_NS = 10 * NS_PER_S  # for which the present must have kept pace to be no upload itself
_LIVE_NS = MINUTE_NS  # for which older data must keep pace with its sending to be taken for live
_TRUSTED_NS = 30 * MINUTE_NS  # and to be trusted: longer than a flight's log takes to play at its own speed
_HABITUAL_RESTARTS = 3  # in a row, after which a device is known to have no clock that could tell old from new
_NEARER_RATIO = 10  # older data this much nearer to its sending than the present is proves the present wrong
_LEAP_DOUBTED_NS = DAY_NS  # at most: a sensor that only uploads from then on never keeps pace
_SAME_BOOT_NS = MINUTE_NS  # two boots from one fixed date send their first frame within this of each other
_SAVED_CLOCK_NS = DAY_NS  # how far back a device starts that saves its time now and then


class Doubt(msgspec.Struct):
    """Why the present may be an upload, or a wrong reading of the clock. With all zeros there is no doubt."""

    until_ns: int = 0  # by the sensor's clock: what had been reached when older data took over
    restarts: int = 0  # of the clock, in a row
    leap_until_ns: int = 0  # by the time of sending, after the clock leapt forwards to a time that is not the true one


class Present(msgspec.Struct):
    """What is known of one sensor's clock. `sent_ns` is None for files and replays, which have no time of sending."""

    pace: Pace = msgspec.field(default_factory=Pace)  # of the live lane
    older_pace: Pace = msgspec.field(default_factory=Pace)  # of the other lane
    credible_ns: int = 0  # the end of the latest present frame that was not ahead of its sending
    doubt: Doubt = msgspec.field(default_factory=Doubt)

    def set_aside(self) -> None:
        """Note that the live lane gives way to a later one, and may yet go on."""
        self.older_pace = replace(self.pace)

    def begin_older(self) -> None:
        """Note a new lane of older data. Its bursts add up to a pace only while the present is silent."""
        if self.pace.latest_sent_ns >= self.older_pace.latest_sent_ns:
            self.older_pace = Pace()

    def judge_older(self, older: Lane, present: Lane, frame: Frame, sent_ns: int | None) -> OlderData:
        """Say why an older lane, which this frame has just extended, becomes the present, or that it is late."""
        was_held_back = self.older_pace.note(frame, sent_ns) != 0
        doubt = Doubt(until_ns=max(self.doubt.until_ns, present.stretch.end_ns))
        outcome: OlderData = "clock"
        if older.was_live and not was_held_back:  # a device that has restarted never goes on where it was
            outcome = "second device"
        elif self._proves_present_wrong(present.stretch, frame, sent_ns):
            if not self._was_present_live():
                doubt = Doubt()
        elif _has_restarted(older, present):
            doubt.restarts = self.doubt.restarts + 1
        elif not self._is_older_live(older):
            return "late"
        self.doubt = doubt
        self.pace, self.older_pace = self.older_pace, self.pace
        return outcome

    def advance(self, frame: Frame, sent_ns: int | None) -> Timing:
        """Take a frame of the present, and say whether it is in doubt."""
        self._follow_pace(frame, sent_ns)
        if self._has_earned_trust():
            self.doubt = Doubt(restarts=self.doubt.restarts)
        if frame.end_ns <= self.doubt.until_ns or self.pace.latest_sent_ns < self.doubt.leap_until_ns:
            return "doubtful"
        if sent_ns is not None and not self.pace.is_ahead:
            self.credible_ns = frame.end_ns
        return "present"

    def _follow_pace(self, frame: Frame, sent_ns: int | None) -> None:
        """Doubt a clock that leaps forwards after it was steady, or that leaps from a credible time into the future."""
        was_credible = self.credible_ns > 0 and not self.pace.is_ahead
        was_steady = self.pace.kept_ns >= _STEADY_NS
        has_leapt = self.pace.note(frame, sent_ns) < -CLOCK_ERROR_NS
        if self.pace.has_true_time:
            self.doubt.leap_until_ns = 0
        elif has_leapt and (was_steady or (was_credible and self.pace.is_ahead)):
            self.doubt.leap_until_ns = self.pace.latest_sent_ns + _LEAP_DOUBTED_NS

    def _has_earned_trust(self) -> bool:
        if self.doubt.restarts >= _HABITUAL_RESTARTS:
            return True
        needed_ns = _LIVE_NS if self.doubt.restarts else _TRUSTED_NS
        return self.pace.kept_ns >= needed_ns

    def _proves_present_wrong(self, present: Stretch, frame: Frame, sent_ns: int | None) -> bool:
        """The present lies in the future, and this frame does not. A log from before the last right time is late."""
        if sent_ns is None:
            return False
        present_ahead_ns = present.end_ns - sent_ns
        frame_off_ns = abs(frame.end_ns - sent_ns)
        is_late = frame.end_ns < self.credible_ns <= sent_ns + CLOCK_ERROR_NS
        return present_ahead_ns > max(CLOCK_ERROR_NS, _NEARER_RATIO * frame_off_ns) and not is_late

    def _was_present_live(self) -> bool:
        """Tell a live stream whose clock is set wrong from one wrong reading of the clock."""
        needed_ns = _LIVE_NS if self.older_pace.has_true_time else _STEADY_NS
        return self.pace.kept_ns >= needed_ns

    def _is_older_live(self, older: Lane) -> bool:
        if older.may_be_resent and self._is_filling_in():
            return False
        return self.older_pace.kept_ns >= _LIVE_NS

    def _is_filling_in(self) -> bool:
        """The present goes on, and the older data is what its device had buffered."""
        is_present_heard = self.older_pace.latest_sent_ns - self.pace.latest_sent_ns < _LIVE_NS
        return is_present_heard and self.older_pace.latest_delay_ns > self.pace.latest_delay_ns + LINK_JITTER_NS


def comes_after(frame: Frame, present: Stretch) -> bool:
    """Say whether a frame is dated after the end of the present, as far as timestamps can tell."""
    return frame.start_ns > present.origin_ns and frame.start_ns >= present.end_ns - STAMP_JITTER_NS


def _has_restarted(older: Lane, present: Lane) -> bool:
    """Other samples for the same time: the clock has begun again from its fixed date, or from a time that it saved."""
    if older.is_reboot:
        return True
    if older.may_be_resent:
        return False
    overlap_ns = min(older.stretch.end_ns, present.stretch.end_ns) - max(older.origin_ns, present.origin_ns)
    has_same_start = abs(older.origin_ns - present.origin_ns) < _SAME_BOOT_NS
    is_recent = present.stretch.end_ns - older.origin_ns < _SAVED_CLOCK_NS
    return overlap_ns > STAMP_JITTER_NS and (has_same_start or is_recent)

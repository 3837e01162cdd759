"""Cuts a log where its sample rate changes, as when a logger is set up anew or a phone saves power.

A change of rate is a knee in the plot of time against row number. So is the start of an episode of loss, and the two
are told apart by learning the period on either side.
"""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from judder.arrays import Array
from judder.errors import InputError
from judder.recordings.timing.period import Stamping, learn_pace
from judder.recordings.timing.rows import TimedRows, joined, marking_the_last
from judder.recordings.timing.steps import batch_starts, find_tick_ns, scatter

_LEAST_CHANGE = 0.02  # of the period; a sensor's clock wanders by up to half of this as it warms
_LEAST_COARSE_CHANGE = 0.1  # with about a tick to a period, where a regular loss looks like a slightly slower sensor
_FEWEST_ROWS = 256  # of a section; fewer give no sure period, and stay with the section before
_FEWEST_STAMPS = 4  # likewise, where rows share them
_WAITING_ROWS = 4096  # at the end of a block, since a change among them may show only in the next
_QUICK_SPAN_ROWS = 32  # few enough to fit between two losses, and enough for fine jitter not to count
_PAUSE_STEPS = 8  # times the usual one nearby; such a step is left out, since a pause is no change of rate
_NEARBY_STEPS = 32  # that say what is usual
_KNEE_SIGMAS = 3  # a random walk strays this far from its chord less than once in a million
_LEAST_KNEE_STEPS = 4  # by which a knee must stand off the chord; rounding and jitter reach half of that


class _Segment(NamedTuple):
    """Rows between two knees."""

    rows: range
    step_ns: float  # the mean for each row, pauses aside


class _Section:
    """The section under way. It goes by the period of its first segment, which is learnt only if it is needed."""

    def __init__(self, number: int, times_ns: Array, step_ns: float, stamping: Stamping) -> None:
        self.number = number
        self.step_ns = step_ns
        self._times_ns = times_ns
        self._stamping = stamping
        self._period_ns: float | None = None

    def admits(self, times_ns: Array, step_ns: float) -> bool:
        """Say whether a segment with these `(n,)` stamps and this mean step has the section's rate."""
        if not _differ(step_ns, self.step_ns, _LEAST_CHANGE):
            return True
        try:
            self._period_ns = self._period_ns or learn_pace(self._times_ns, self._stamping).period_ns
            period_ns = learn_pace(times_ns, self._stamping).period_ns
        except InputError:
            return True  # the section's clock has more rows to go by, and refuses them if it must
        ticks_are_coarse = 1 / 2 < self._period_ns / find_tick_ns(np.diff(times_ns)) < 2
        return not _differ(period_ns, self._period_ns, _LEAST_COARSE_CHANGE if ticks_are_coarse else _LEAST_CHANGE)


def numbered_sections(blocks: Iterable[TimedRows], stamping: Stamping) -> Iterator[tuple[int, TimedRows]]:
    """Yield all rows of a log with integer stamps, block by block, each block with the number of its section."""
    section: _Section | None = None
    held = None
    for block, is_last in marking_the_last(blocks):
        rows = joined([held, block])
        row_count = len(rows.times_ns)
        if not is_last and row_count < 2 * _WAITING_ROWS:
            held = rows
            continue

        done_rows = 0
        even_step_ns = _even_step_ns(rows.times_ns)
        for segment in [_Segment(range(row_count), even_step_ns)] if even_step_ns else _segments(rows.times_ns):
            times_ns = rows.times_ns[segment.rows.start : segment.rows.stop]
            if section is None:
                section = _Section(0, times_ns, segment.step_ns, stamping)
            elif not section.admits(times_ns, segment.step_ns):
                if segment.rows.start > done_rows:
                    yield section.number, rows.cut(done_rows, segment.rows.start)
                done_rows = segment.rows.start
                section = _Section(section.number + 1, times_ns, segment.step_ns, stamping)

        ready_rows = row_count if is_last or even_step_ns else max(done_rows, row_count - _WAITING_ROWS)
        if ready_rows > done_rows:
            yield section.number if section else 0, rows.cut(done_rows, ready_rows)
        held = rows.cut(ready_rows)


def _differ(one_ns: float, other_ns: float, share: float) -> bool:
    return min(one_ns, other_ns) > 0 and max(one_ns, other_ns) > (1 + share) * min(one_ns, other_ns)


def _even_step_ns(times_ns: Array) -> float | None:
    """Return the step of `(n,)` stamps that plainly keep one rate, which takes a look at only a few of them.

    Where each row has its own stamp, the shortest span in every part of the log is one with no loss or pause in it.
    """
    if len(times_ns) <= _FEWEST_ROWS:
        return None
    has_own_stamps = bool((np.diff(times_ns[:_FEWEST_ROWS]) > 0).all())
    for span_rows in (_FEWEST_ROWS, _QUICK_SPAN_ROWS) if has_own_stamps else (_FEWEST_ROWS,):
        spans_ns = np.append(np.diff(times_ns[::span_rows]), times_ns[-1] - times_ns[-1 - span_rows])
        part_starts = np.arange(0, len(spans_ns) - 1, _FEWEST_ROWS // span_rows)
        shortest_ns = np.minimum.reduceat(spans_ns, part_starts)
        if shortest_ns.min() > 0 and not _differ(shortest_ns.min(), shortest_ns.max(), _LEAST_CHANGE / 2):
            return float(shortest_ns.mean()) / span_rows
    return None


def _segments(times_ns: Array) -> list[_Segment]:
    """Return those stretches between knees that are long enough to have a rate, in order."""
    rows = batch_starts(times_ns)
    if len(rows) <= _FEWEST_STAMPS:
        return []
    steps_ns = _without_pauses(np.diff(times_ns[rows]).astype(float), np.diff(rows))
    elapsed_ns = np.append(0, np.cumsum(steps_ns))

    knees = [0, len(rows) - 1]
    unsearched = [(0, len(rows) - 1)]
    while unsearched:
        first, last = unsearched.pop()
        if rows[last] - rows[first] > _FEWEST_ROWS and (
            knee := _knee(rows[first : last + 1], elapsed_ns[first : last + 1])
        ):
            knees.append(first + knee)
            unsearched += [(first, first + knee), (first + knee, last)]
    return [
        _Segment(range(rows[first], rows[last]), (elapsed_ns[last] - elapsed_ns[first]) / (rows[last] - rows[first]))
        for first, last in pairwise(sorted(knees))
        if rows[last] - rows[first] >= _FEWEST_ROWS and last - first >= _FEWEST_STAMPS
    ]


def _without_pauses(steps_ns: Array, step_rows: Array) -> Array:
    """Replace each of `(n,)` steps that is far longer, forward or back, than its rows usually take there."""
    row_steps_ns = np.pad(np.abs(steps_ns) / step_rows, (0, -len(steps_ns) % _NEARBY_STEPS), mode="symmetric")
    medians_ns = np.median(row_steps_ns.reshape(-1, _NEARBY_STEPS), axis=1)
    # Where the rate changes, the steps of the slower side are no pauses.
    slowest_near_ns = sliding_window_view(np.pad(medians_ns, 1, mode="edge"), 3).max(axis=1)
    usual_ns, slowest_ns = (
        np.repeat([medians_ns, slowest_near_ns], _NEARBY_STEPS, axis=1)[:, : len(steps_ns)] * step_rows
    )
    return np.where(np.abs(steps_ns) > _PAUSE_STEPS * slowest_ns, usual_ns, steps_ns)


def _knee(rows: Array, elapsed_ns: Array) -> int | None:
    """Return which of `(n,)` points lies furthest from their chord, if that is further than chance could put it."""
    chord_ns = np.interp(rows, rows[[0, -1]], elapsed_ns[[0, -1]])
    distances_ns = elapsed_ns - chord_ns
    knee = int(np.abs(distances_ns).argmax())

    # How far chance goes is judged from spans of many steps, in which jitter cancels and losses add up.
    stride = max(1, min(_NEARBY_STEPS, len(rows) // _NEARBY_STEPS))
    span_sigma_ns = scatter(np.diff(distances_ns[::stride], n=2)) / np.sqrt(2)
    chance_ns = _KNEE_SIGMAS * span_sigma_ns * np.sqrt(len(rows) / stride)
    row_step_ns = abs(elapsed_ns[-1] - elapsed_ns[0]) / (rows[-1] - rows[0])
    is_clear = abs(distances_ns[knee]) > max(chance_ns, _LEAST_KNEE_STEPS * row_step_ns)
    return knee if is_clear and 0 < knee < len(rows) - 1 else None

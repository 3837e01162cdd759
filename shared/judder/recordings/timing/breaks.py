"""Finds the breaks in a log: the rows at which samples were lost, the logger paused, or its clock was set back.

A row's *offset* is its timestamp less its row number times the period. Jitter, stamps in batches and a corrupt stamp
move the offset for a moment. Only a break moves it for good, and the size of that move is the break's *jump*.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from judder.arrays import Array, Floats
from judder.recordings.timing.grid import Grid
from judder.recordings.timing.rows import TimedRows, joined, marking_the_last
from judder.units import NS_PER_MS, NS_PER_S

_LEAST_SETBACK_NS = 40 * NS_PER_MS  # a smaller fall is taken for a logger that catches up after a delay
_LONE_STAMP_NS = 2 * NS_PER_S  # more than stamps in whole seconds can be off
_MOST_RUN_ROWS = 4096  # each run becomes a frame; short ones follow a drifting clock, and long ones cost less time
_MOST_COMPARED_ROWS = 64  # on either side of a break; only batches need a longer reach, and their rows are alike
_START_VOTE_ROWS = 5  # their median offset gives a run its time, so two corrupt stamps are outvoted


class Run(NamedTuple):
    """Consecutive rows with no break among them."""

    stamp_ns: float  # of its first row, with the jitter taken out
    jump_ns: float  # of the break before it: 0 for no break, and negative if the logger's clock was set back
    rows: Floats  # (channels, n)


@dataclass(frozen=True)
class BreakFinder:
    """Finds breaks in stamps that are floats. They must count from a time near the log, or they would lose digits."""

    grid: Grid
    reach_rows: int  # on either side of a break, over which the offset must keep to its level
    jitter_ns: float = 0.0  # of offsets that can move this far, and stay there for a while, with nothing lost

    def offsets_ns(self, times_ns: Array, *, starts_log: bool, ends_log: bool) -> Array:
        """Map `(n,)` stamps to `(n,)` offsets. The flags say whether the log's first and last row are among them.

        No row can confirm a jump at either end of the log, so an end that is far from its neighbour counts as corrupt.
        """
        offsets_ns = self.grid.offsets_ns(times_ns)
        if len(offsets_ns) < 2:
            return offsets_ns
        if starts_log and abs(offsets_ns[0] - offsets_ns[1]) > _LONE_STAMP_NS:
            offsets_ns[0] = offsets_ns[1]
        if ends_log and abs(offsets_ns[-1] - offsets_ns[-2]) > _LONE_STAMP_NS:
            offsets_ns[-1] = offsets_ns[-2]
        return offsets_ns

    def break_rows(self, offsets_ns: Array) -> Array:
        """Return the numbers of the rows at which `(n,)` offsets have moved for good."""
        least_rise_ns = max(self.grid.period_ns / 2, self.jitter_ns)
        least_fall_ns = max(_LEAST_SETBACK_NS, self.jitter_ns)
        moves_ns = np.diff(offsets_ns)
        candidates = np.flatnonzero((moves_ns > least_rise_ns) | (moves_ns < -least_fall_ns)) + 1
        if not candidates.size:
            return candidates

        # A move lasts if all the offsets within reach after it lie clear of all those within reach before it.
        padded_ns = np.pad(offsets_ns, self.reach_rows, mode="edge")
        preceding_ns = sliding_window_view(padded_ns, self.reach_rows)
        stride = 1 + self.reach_rows // _MOST_COMPARED_ROWS
        before_ns = preceding_ns[:, ::-stride][candidates]
        after_ns = preceding_ns[:, ::stride][candidates + self.reach_rows]
        stays_higher = after_ns.min(axis=1) - before_ns.max(axis=1) > least_rise_ns
        stays_lower = before_ns.min(axis=1) - after_ns.max(axis=1) > least_fall_ns
        return np.asarray(candidates[stays_higher | stays_lower])

    def runs(self, blocks: Iterable[TimedRows]) -> Iterator[Run]:
        """Cut a whole log into runs, in bounded memory. Each row is in exactly one run.

        A row can be judged only with some context on either side. So the last rows of each block wait for the next
        block, and the last rows that were yielded are held too:

            | yielded before | ready | waiting |
        """
        context_rows = self.reach_rows + self.grid.context_rows
        held = TimedRows(np.empty(0), np.empty((0, 0), np.float32))
        yielded_rows = 0  # at the start of `held`
        for block, is_last in marking_the_last(blocks):
            held = joined([held, block])
            waiting_rows = 0 if is_last else context_rows
            ready = range(yielded_rows, len(held.times_ns) - waiting_rows)
            if not ready:
                continue
            offsets_ns = self.offsets_ns(held.times_ns, starts_log=yielded_rows == 0, ends_log=is_last)
            yield from self._cut(held.rows, offsets_ns, ready)

            dropped_rows = max(0, ready.stop - context_rows)
            held = held.cut(dropped_rows)
            yielded_rows = ready.stop - dropped_rows

    def _cut(self, rows: Floats, offsets_ns: Array, ready: range) -> Iterator[Run]:
        """Yield the rows whose numbers are in `ready`, cut at each break and into runs of a bounded length."""
        breaks = {row for row in self.break_rows(offsets_ns).tolist() if row in ready}
        starts = sorted(breaks.union(ready[::_MOST_RUN_ROWS]))
        for start, stop in pairwise([*starts, ready.stop]):
            first_offsets_ns = sorted(offsets_ns[start : min(stop, start + _START_VOTE_ROWS)].tolist())
            median_offset_ns = first_offsets_ns[len(first_offsets_ns) // 2]
            stamp_ns = median_offset_ns + start * self.grid.period_ns
            jump_ns = float(offsets_ns[start] - offsets_ns[start - 1]) if start in breaks else 0.0
            yield Run(stamp_ns, jump_ns, rows[:, start:stop])

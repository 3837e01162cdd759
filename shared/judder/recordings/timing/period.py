"""Learns a sensor's period from its first stamps, and with it how to find their breaks."""

import math
from typing import NamedTuple

import numpy as np

from judder.arrays import Array
from judder.recordings.timing.batches import Batches, find_batches
from judder.recordings.timing.breaks import BreakFinder
from judder.recordings.timing.drains import Pauses
from judder.recordings.timing.grid import Grid
from judder.recordings.timing.grid_search import find_grid
from judder.recordings.timing.rough_period import STEADY_REACH_ROWS, drift_ns_per_row, rough_period
from judder.recordings.timing.steps import middle_stamp

_REACH_BATCHES = 4  # for which a moved offset must stay; a logger that is late catches up within fewer
_SAME_STEP_SHARE = 0.02  # within which two rough estimates of a step agree


class Stamping(NamedTuple):
    """What is known of a log's stamps before they are examined."""

    stated_hz: float | None = None  # by the user or by the file
    has_batches: bool = False  # the format says that each stamp is that of a batch
    has_sample_times: bool = False  # the format says that each stamp is when its row was sampled
    pauses: Pauses | None = None  # if the samples have shown that the logger keeps pausing


class Pace(NamedTuple):
    """A sensor's period, and how its stamps show it."""

    finder: BreakFinder
    batches: Batches | None  # None if each row has a stamp of its own

    @property
    def period_ns(self) -> float:
        """It is 0 or less if the stamps do not advance."""
        return self.finder.grid.period_ns

    def with_period(self, period_ns: float) -> "Pace":
        """Return the same with a slightly different period."""
        finder = BreakFinder(
            self.finder.grid._replace(period_ns=period_ns), self.finder.reach_rows, self.finder.jitter_ns
        )
        return Pace(finder, self.batches and self.batches._replace(period_ns=period_ns))

    def row_times_ns(self, times_ns: Array) -> Array:
        """Map a log's first `(n,)` integer stamps to a float time for each row, counted from its middle one."""
        centred_ns = (times_ns - middle_stamp(times_ns)).astype(float)
        return self.batches.row_times_ns(centred_ns, starts_log=True, ends_log=True) if self.batches else centred_ns


def learn_pace(times_ns: Array, stamping: Stamping) -> Pace:
    """Examine three or more `(n,)` integer stamps: as batches, or else as a grid with losses, or else roughly."""
    if batches := find_batches(times_ns, stated_hz=stamping.stated_hz, is_known=stamping.has_batches):
        reach_rows = max(STEADY_REACH_ROWS, _REACH_BATCHES * batches.usual_rows)
        pace = Pace(BreakFinder(Grid(batches.period_ns), reach_rows, batches.jitter_ns), batches)
        return pace if batches.is_period_stated else _refined(pace, times_ns)
    if grid := find_grid(times_ns):
        return Pace(BreakFinder(grid, STEADY_REACH_ROWS), None)
    rough = rough_period(times_ns)
    pauses = stamping.pauses
    if pauses and math.isclose(rough.period_ns, pauses.mean_step_ns, rel_tol=_SAME_STEP_SHARE):
        return Pace(BreakFinder(Grid(pauses.period_ns), STEADY_REACH_ROWS), None)  # it took the pauses for jitter
    return _refined(Pace(BreakFinder(Grid(rough.period_ns), rough.reach_rows), None), times_ns)


def _refined(pace: Pace, times_ns: Array) -> Pace:
    """Correct a rough period by the drift that it leaves in the offsets between breaks."""
    if pace.period_ns <= 0:
        return pace
    offsets_ns = pace.finder.offsets_ns(pace.row_times_ns(times_ns), starts_log=True, ends_log=True)
    runs = np.split(offsets_ns, pace.finder.break_rows(offsets_ns))
    if pace.batches:  # within one batch the offset is level whatever the period, so a short run says nothing
        runs = [run for run in runs if len(run) >= pace.finder.reach_rows]
    return pace.with_period(pace.period_ns + drift_ns_per_row(runs))

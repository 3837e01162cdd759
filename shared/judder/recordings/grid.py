"""The grid of instants at which a sensor sampled, found from timestamps of which many are missing.

Loss makes the mean step too long, but leaves every stamp on the grid. Precise stamps show the period in their steps,
which are whole multiples of it. Jittered or coarse stamps show it as a line in their spectrum, and that line's phase
says which instant each stamp stands for.

A *tick* is the unit in which the logger counts time, such as a millisecond.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from judder.arrays import Array

_FEWEST_STEPS = 32  # in fewer, a pattern may be chance
_PAUSE_PERIODS = 16  # chance loses no such run of samples, so the sensor may have stopped and started at a new phase
_MOST_LOSS = 0.47  # at a half, twice the true rate would fit as well
_MOST_CLASHES = 0.08  # share of rows that get no later instant than the row before; jitter of a quarter period gives 4%
_MOST_FLICKER = 0.3  # the same share where jitter tosses stamps between two ticks, which gives up to a quarter
_FLOAT_ERROR_NS = 500  # a step between Unix seconds, held as floats, is off by up to this
_PRECISE_PERIODS = 0.15  # steps this close to whole periods are counted without the line's help
_ROUGH_PERIODS = 0.25  # steps with no pattern at all come this close to whole periods half of the time
_WHOLE_PERIODS = 0.4  # a step further than this from whole periods says nothing about the period
_SPAN_ROWS = 64  # enough for jitter to average out, and few enough to fit between two episodes of loss
_SEGMENT_ROWS = 1024  # of each spectrum: it resolves 0.1%, and a sensor's clock wanders less than that meanwhile
_MOST_SEGMENTS = 16  # more would cost time and find no further lines
_LEAST_COHERENCE = 0.015  # the phase of a weaker line cannot be followed; whole milliseconds give this at 985 Hz
_ALIAS_SHARE = 0.7  # of the strongest line: noise can put the true one this far below its alias
_MOST_LINES = 8  # are tried, from the fastest down, since the many aliases of a faint line lie below it
_MOST_PHASE_ROWS = 2048  # a line that needs as many is faint, and a clock may wander over more
_MEDIAN_REACH_ROWS = 4  # so that up to four stray stamps in a row are outvoted


class Grid(NamedTuple):
    """The period, and what the stamps need before they can be counted in it."""

    period_ns: float
    phase_rows: int = 0  # rows on either side that tell the grid's phase at a row; 0 if the stamps need no snapping
    flickers: bool = False  # the period is one tick, and jitter tosses a stamp to the tick before or after its own

    @property
    def context_rows(self) -> int:
        """How far on either side `offsets` looks."""
        return self.phase_rows + _MEDIAN_REACH_ROWS if self.phase_rows else 0

    def snapped(self, times_ns: Array) -> Array:
        """Move each of `(n,)` stamps to the nearest instant of the grid, whose phase may drift."""
        if not self.phase_rows or len(times_ns) < 2:
            return times_ns
        turns = times_ns / self.period_ns
        angles = (2 * np.pi * (turns - np.rint(turns))).astype(np.float32)
        phasors = np.stack([np.cos(angles), np.sin(angles)])
        for run in np.split(phasors, _pauses(np.diff(times_ns), self.period_ns), axis=1):
            # Summing twice tapers the window, so that the ripple of coarse stamps does not show in the phase.
            run[:] = _moving_sum(_moving_sum(run, self.phase_rows // 2), self.phase_rows // 2)
        errors = (angles - np.arctan2(phasors[1], phasors[0])) / (2 * np.pi)
        return np.asarray(times_ns - (errors - np.rint(errors)).astype(float) * self.period_ns)

    def offsets(self, times_ns: Array) -> Array:
        """Return each of `(n,)` stamps less its row's number times the period, in ns, with the jitter taken out."""
        offsets: Array = self.snapped(times_ns) - np.arange(len(times_ns)) * self.period_ns
        if not self.phase_rows:
            return offsets
        # Losses only raise the offset, so it falls where a stamp strayed to the wrong instant. A running median takes
        # out such a stamp and leaves every rise in its place.
        falls = np.flatnonzero(np.diff(offsets) < -self.period_ns / 2)
        nearby = falls[:, None] + np.arange(1 - _MEDIAN_REACH_ROWS, 1 + _MEDIAN_REACH_ROWS)
        rows = np.unique(nearby.clip(0, len(offsets) - 1))
        around = sliding_window_view(np.pad(offsets, _MEDIAN_REACH_ROWS, mode="edge"), 2 * _MEDIAN_REACH_ROWS + 1)
        offsets[rows] = np.sort(around[rows], axis=1)[:, _MEDIAN_REACH_ROWS]
        if self.flickers:  # half of the stamps may stray, so the later of the two ticks is taken as the right one
            for run in np.split(offsets, _pauses(np.diff(times_ns), self.period_ns)):
                np.maximum.accumulate(run, out=run)
        return offsets


def find_grid(times_ns: Array) -> Grid | None:
    """Return the grid on which `(n,)` integer stamps lie, or None if they show none, as stamps in batches do."""
    steps_ns = np.diff(times_ns)
    stalled = np.count_nonzero(steps_ns <= 0) / len(times_ns)
    if len(steps_ns) < _FEWEST_STEPS or stalled > _MOST_FLICKER:
        return None
    tick_ns = tick_of(steps_ns)
    single_ns = _single_step_ns(steps_ns)
    is_coarse = round(single_ns / tick_ns) == 1  # any step is then whole periods, whatever the true period
    if not is_coarse and stalled < _MOST_CLASHES and _steps_count_periods(steps_ns, single_ns, tick_ns):
        return Grid(_fitted_period_ns(steps_ns, single_ns))
    if np.ptp(steps_ns) < tick_ns:  # every tick has its row
        return None
    times_ns = (times_ns - np.sort(times_ns)[len(times_ns) // 2]).astype(float)
    line = _grid_of_line(times_ns, single_ns, tick_ns) if stalled < _MOST_CLASHES else None
    if not is_coarse or (line and line.phase_rows < _MOST_PHASE_ROWS):
        return line
    if not _skips_ticks_unevenly(steps_ns, tick_ns):  # nothing is lost, so a faint line could only mislead
        return None
    return line or Grid(tick_ns, _phase_rows(1.0) if stalled else 0, flickers=bool(stalled))


def tick_of(steps_ns: Array) -> int:
    """Return the largest power of ten, in ns, of which nearly all of the first steps are multiples."""
    first_ns = steps_ns[: 4 * _SEGMENT_ROWS]
    for power in range(9, 0, -1):
        tick_ns: int = 10**power
        slack_ns = min(tick_ns // 2000, _FLOAT_ERROR_NS)
        if np.mean((first_ns + slack_ns) % tick_ns <= 2 * slack_ns) > 0.99:
            return tick_ns
    return 1


def _single_step_ns(steps_ns: Array) -> float:
    """Return the typical step between rows with no loss between them. Up to two steps in three may hold a loss."""
    ordered = np.sort(steps_ns[steps_ns > 0])
    singles = np.searchsorted(ordered, 1.5 * ordered[len(ordered) // 4])
    return float(ordered[singles // 2])


def _steps_count_periods(steps_ns: Array, single_ns: float, tick_ns: int) -> bool:
    """Say whether each step, taken alone, tells how many periods it spans as well as the stamps around it could."""
    periods = steps_ns / single_ns
    # A pause counts as four periods. Rows that are read out in twos or threes would pass for a fast, lossy sensor.
    if periods.clip(0, 4).mean() > 1 / (1 - _MOST_LOSS):
        return False
    errors = periods - np.maximum(1, np.rint(periods))
    if np.mean(np.abs(errors) < _PRECISE_PERIODS) > 0.995:
        return True
    is_whole = np.abs(errors) < _ROUGH_PERIODS
    if single_ns * _PRECISE_PERIODS < tick_ns or is_whole.mean() < 0.9:
        return False
    # On a grid, the step after a late stamp is short: a correlation of -1/2. A loop that sleeps between samples keeps
    # each delay for good, which gives none.
    errors = np.where(is_whole, errors - errors[is_whole].mean(), 0)
    return bool(errors[1:] @ errors[:-1] >= -0.25 * (errors @ errors))


def _fitted_period_ns(steps_ns: Array, rough_ns: float) -> float:
    """Return the time that the steps of one to three whole periods take, over the periods in them."""
    periods = np.rint(steps_ns / rough_ns)
    used = (periods >= 1) & (periods <= 3) & (np.abs(steps_ns / rough_ns - periods) < _WHOLE_PERIODS)
    return float(steps_ns[used].sum() / periods[used].sum()) if used.any() else rough_ns


def _pauses(steps_ns: Array, period_ns: float) -> Array:
    """Return the rows that follow a pause, a corrupt stamp or a clock that was set back."""
    return np.flatnonzero(np.abs(steps_ns) > _PAUSE_PERIODS * period_ns) + 1


def _spans(times: Array, rows: int) -> Array:
    """Return the time from each row to the one that comes `rows` later."""
    return np.asarray(times[rows:] - times[:-rows])


def _moving_sum(values: Array, reach: int) -> Array:
    """Sum `(channels, n)` values over `reach` columns on either side."""
    reach = min(reach, values.shape[1])
    totals = np.cumsum(np.pad(values, ((0, 0), (reach + 1, reach))), axis=1, dtype=float)
    return np.asarray(totals[:, 2 * reach + 1 :] - totals[:, : values.shape[1]])


def _skips_ticks_unevenly(steps_ns: Array, tick_ns: int) -> bool:
    """Say whether a log with about a row to a tick has lost samples.

    A sensor that is a little slower than the ticks skips some too, but evenly: any two spans of the same number of rows
    differ by a tick at most, or by two with jitter. A strictly regular loss looks the same, and is read as that.
    """
    steps = np.rint(steps_ns / tick_ns)
    steps[_pauses(steps, 1) - 1] = 1
    rows = min(4 * _SPAN_ROWS, len(steps) // 4)
    spans = _spans(np.cumsum(steps), rows)
    shortest, longest = np.quantile(spans, [0.02, 0.98], method="nearest")
    if shortest < rows - 1:  # the sensor is faster than the ticks
        return False
    allowed = 2 if np.any(steps == 0) else 1
    # Losses add up over a span. Jitter, however large, moves a span no more than a single step.
    return bool(longest - shortest > allowed and spans.var() > 4 * steps.var())


def _grid_of_line(times_ns: Array, single_ns: float, tick_ns: int) -> Grid | None:
    """Of the lines in the stamps' spectrum, return the grid that needs the fewest clashes and losses to fit them."""
    runs = np.split(times_ns, _pauses(np.diff(times_ns), single_ns))
    segments = [
        part for run in runs if len(run) > _FEWEST_STEPS for part in np.array_split(run, len(run) // _SEGMENT_ROWS + 1)
    ]
    segments = segments[:: len(segments) // _MOST_SEGMENTS + 1]
    if not segments:
        return None
    longest_run = max(runs, key=len)[: 4 * _SEGMENT_ROWS]
    best, least_cost = None, np.inf
    for grid in _lines(segments, tick_ns):
        periods = np.rint(np.diff(grid.snapped(longest_run)) / grid.period_ns)
        clashes = np.mean(periods < 1)
        cost = clashes + 0.05 * np.mean(periods)  # a finer grid always has fewer clashes, so its empty instants count
        if clashes < _MOST_CLASHES and cost < least_cost:
            best, least_cost = grid, cost
    if best is None:
        return None
    return best._replace(period_ns=_fitted_period_ns(np.diff(best.snapped(times_ns)), best.period_ns))


def _lines(segments: list[Array], tick_ns: int) -> list[Grid]:
    """Return a grid for each of the strongest lines. Coarse stamps give a line aliases that are as strong as it is."""
    mean_step_ns = sum(segment[-1] - segment[0] for segment in segments) / sum(len(segment) - 1 for segment in segments)
    rows = min(_SPAN_ROWS, min(map(len, segments)) // 2)
    shortest_span_ns = np.quantile(np.concatenate([_spans(segment, rows) for segment in segments]), 0.01)
    if min(mean_step_ns, shortest_span_ns) <= 0:
        return []
    rates_ghz, coherence = _spectrum(segments, tick_ns * 2.0 ** np.floor(np.log2(mean_step_ns / 8 / tick_ns)))
    # Rows never come faster than the sensor samples, but for two periods' worth of jitter.
    possible = (rates_ghz >= (rows - 2) / shortest_span_ns) & (rates_ghz * mean_step_ns < 1 / (1 - _MOST_LOSS))
    possible &= rates_ghz * tick_ns < 1 - _LEAST_COHERENCE / 2  # the ticks themselves make a line
    if not possible.any():
        return []
    # The mean of this many noise powers exceeds that multiple of its median less than once in a million.
    count = len(segments)
    noise = np.median(coherence[possible]) * np.sqrt(1 + 6 / np.sqrt(count) + 14 / count)
    is_peak = possible & (coherence > np.roll(coherence, 1)) & (coherence >= np.roll(coherence, -1))
    peaks = np.flatnonzero(is_peak & (coherence > max(noise, _LEAST_COHERENCE)))
    peaks = peaks[coherence[peaks] > _ALIAS_SHARE * coherence[peaks].max(initial=0)][-_MOST_LINES:]
    return [Grid(float(1 / rates_ghz[peak]), _phase_rows(coherence[peak])) for peak in peaks]


def _spectrum(segments: list[Array], bin_ns: float) -> tuple[Array, Array]:
    """Return rates in GHz and the coherence at each: 1 if all stamps lie on that grid, 0 if they ignore it."""
    bins = [np.rint((segment - segment.min()) / bin_ns).astype(int) for segment in segments]
    size = 2 << int(max(places.max() for places in bins)).bit_length()
    power = np.zeros(size // 2 + 1)
    full_power = 0.0
    for places in bins:
        taper = np.sin(np.pi * (places + 1) / (places.max() + 2)) ** 2
        power += np.abs(np.fft.rfft(np.bincount(places, taper), size)) ** 2
        full_power += taper.sum() ** 2
    return np.fft.rfftfreq(size, bin_ns), np.sqrt(power / full_power)


def _phase_rows(coherence: float) -> int:
    """Return over how many rows the phase of a line this strong is known to about a fiftieth of a period."""
    return int(np.clip(32 / coherence**2, 32, _MOST_PHASE_ROWS))

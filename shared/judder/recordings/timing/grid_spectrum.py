"""Finds a sensor's grid as a line in the spectrum of its timestamps.

Take each stamp as a pulse. Pulses that lie near the instants of a grid add up in phase at that grid's rate, however
many are missing. The spectrum is averaged over tapered segments, as in Welch's method.

The *coherence* at a rate is 1 if all stamps lie on that rate's grid, and 0 if they ignore it.
A *clash* is a row that a grid gives no later instant than the row before.
"""

from typing import NamedTuple

import numpy as np

from judder.arrays import Array
from judder.recordings.timing.grid import Grid
from judder.recordings.timing.steps import fitted_period_ns, rows_after_pauses, spans_over

FEWEST_STEPS = 32  # in fewer, a pattern may be chance
_MOST_LOST_SHARE = 0.47  # of the samples; at a half, twice the true rate would fit as well
MOST_PERIODS_PER_STEP = 1 / (1 - _MOST_LOST_SHARE)  # the mean step at that loss
MOST_CLASH_SHARE = 0.08  # of the rows; jitter of a quarter period gives 4%
MOST_PHASE_ROWS = 2048  # a line that needs as many is faint, and a clock may wander over more
_FEWEST_PHASE_ROWS = 32  # for a line of full coherence; see `phase_rows_for`

_SEGMENT_ROWS = 1024  # of each spectrum: it resolves 0.1%, and a sensor's clock wanders less than that meanwhile
_MOST_SEGMENTS = 16  # more would cost time and find no further lines
_LEAST_BINS_PER_STEP = 8  # stamps are rounded to bins for the FFT; finer bins blur them less and cost more time
_RATE_SPAN_ROWS = 64  # enough for jitter to average out, and few enough to fit between two episodes of loss
_SHORTEST_SPAN_QUANTILE = 0.01  # stands in for the shortest span, which one stray stamp could set
_SPAN_JITTER_PERIODS = 2  # by which jitter may shorten a span: a period at each end
_LEAST_COHERENCE = 0.015  # the phase of a weaker line cannot be followed; whole milliseconds give this at 985 Hz
_ALIAS_SHARE = 0.7  # of the strongest line: noise can put the true one this far below its alias
_MOST_LINES = 8  # are tried, from the fastest down, since the many aliases of a faint line lie below it
_TRIAL_ROWS = 4096  # on which each line's grid is tried; more would compare the grids better and cost time
_COST_PER_INSTANT = 0.05  # where a clash costs 1; a finer grid always has fewer clashes, so its instants must count too


class _Spectrum(NamedTuple):
    rates_ghz: Array  # (bins,), in samples per ns
    coherence: Array  # (bins,)


def grid_from_spectrum(times_ns: Array, *, single_step_ns: float, tick_ns: int) -> Grid | None:
    """Return the grid of the spectral line that fits `(n,)` float stamps best, or None if no line fits.

    `single_step_ns` is the typical step with no loss in it.
    """
    runs = np.split(times_ns, rows_after_pauses(np.diff(times_ns), single_step_ns))
    segments = _segments(runs)
    if not segments:
        return None
    longest_run_ns = max(runs, key=len)
    grid = _best_fit(_candidate_grids(segments, tick_ns), longest_run_ns[:_TRIAL_ROWS])
    if grid is None:
        return None
    # A line gives the period only to the width of a bin. The snapped stamps of the whole log give it more exactly.
    snapped_steps_ns = np.diff(grid.snapped_ns(times_ns))
    return grid._replace(period_ns=fitted_period_ns(snapped_steps_ns, grid.period_ns))


def phase_rows_for(*, coherence: float) -> int:
    """Return over how many rows the phase of a line this strong is known to about a fiftieth of a period."""
    return int(np.clip(_FEWEST_PHASE_ROWS / coherence**2, _FEWEST_PHASE_ROWS, MOST_PHASE_ROWS))


def _segments(runs: list[Array]) -> list[Array]:
    """Cut the runs between pauses into segments, and return an even sample of those."""
    segments: list[Array] = []
    for run_ns in runs:
        if len(run_ns) > FEWEST_STEPS:
            segments += np.array_split(run_ns, len(run_ns) // _SEGMENT_ROWS + 1)
    stride = len(segments) // _MOST_SEGMENTS + 1
    return segments[::stride]


def _best_fit(grids: list[Grid], times_ns: Array) -> Grid | None:
    """Return the grid that needs the fewest clashes and losses to fit the stamps, or None if all clash too often."""
    best = None
    least_cost = np.inf
    for grid in grids:
        step_periods = np.rint(np.diff(grid.snapped_ns(times_ns)) / grid.period_ns)
        clash_share = np.mean(step_periods < 1)
        cost = clash_share + _COST_PER_INSTANT * np.mean(step_periods)
        if clash_share < MOST_CLASH_SHARE and cost < least_cost:
            best = grid
            least_cost = cost
    return best


def _candidate_grids(segments: list[Array], tick_ns: int) -> list[Grid]:
    """Return a grid for each of the strongest lines. Coarse stamps give a line aliases that are as strong as it is."""
    mean_step_ns = _mean_step_ns(segments)
    span_rows = min(_RATE_SPAN_ROWS, min(map(len, segments)) // 2)
    spans_ns = np.concatenate([spans_over(segment, span_rows) for segment in segments])
    shortest_span_ns = np.quantile(spans_ns, _SHORTEST_SPAN_QUANTILE)
    if min(mean_step_ns, shortest_span_ns) <= 0:
        return []

    # A bin is the tick times a power of two, so that the coarsest stamps fall on bins exactly.
    bin_ns = tick_ns * 2.0 ** np.floor(np.log2(mean_step_ns / _LEAST_BINS_PER_STEP / tick_ns))
    rates_ghz, coherence = _spectrum(segments, bin_ns)

    is_as_fast_as_rows = rates_ghz >= (span_rows - _SPAN_JITTER_PERIODS) / shortest_span_ns
    is_within_most_loss = rates_ghz * mean_step_ns < MOST_PERIODS_PER_STEP
    is_slower_than_ticks = rates_ghz * tick_ns < 1 - _LEAST_COHERENCE / 2  # the ticks themselves make a line
    is_possible = is_as_fast_as_rows & is_within_most_loss & is_slower_than_ticks
    if not is_possible.any():
        return []

    return [
        Grid(float(1 / rates_ghz[line]), phase_rows=phase_rows_for(coherence=coherence[line]))
        for line in _strongest_lines(coherence, is_possible, segment_count=len(segments))
    ]


def _mean_step_ns(segments: list[Array]) -> float:
    total_ns: float = sum(segment[-1] - segment[0] for segment in segments)
    steps = sum(len(segment) - 1 for segment in segments)
    return total_ns / steps


def _spectrum(segments: list[Array], bin_ns: float) -> _Spectrum:
    """Return the coherence at each rate, from the mean power of the segments' pulse trains under a Hann taper."""
    segment_bins = [np.rint((segment - segment.min()) / bin_ns).astype(int) for segment in segments]
    last_bin = int(max(bins.max() for bins in segment_bins))
    fft_size = 2 << last_bin.bit_length()  # at least twice the longest segment, so that a line's top is sampled
    power = np.zeros(fft_size // 2 + 1)
    coherent_power = 0.0  # what a line would have if every stamp lay on its grid
    for bins in segment_bins:
        taper = np.sin(np.pi * (bins + 1) / (bins.max() + 2)) ** 2
        pulses = np.bincount(bins, weights=taper)
        power += np.abs(np.fft.rfft(pulses, fft_size)) ** 2
        coherent_power += taper.sum() ** 2
    return _Spectrum(np.fft.rfftfreq(fft_size, bin_ns), np.sqrt(power / coherent_power))


def _strongest_lines(coherence: Array, is_possible: Array, *, segment_count: int) -> Array:
    """Return the bins of the peaks that stand above the noise and are nearly as high as the highest."""
    # The mean of this many noise powers exceeds this multiple of its median less than once in a million.
    noise_power_ratio = 1 + 6 / np.sqrt(segment_count) + 14 / segment_count
    highest_noise = np.median(coherence[is_possible]) * np.sqrt(noise_power_ratio)

    is_peak = (coherence > np.roll(coherence, 1)) & (coherence >= np.roll(coherence, -1))
    is_clear = coherence > max(highest_noise, _LEAST_COHERENCE)
    lines = np.flatnonzero(is_possible & is_peak & is_clear)

    is_strong = coherence[lines] > _ALIAS_SHARE * coherence[lines].max(initial=0)
    return np.asarray(lines[is_strong][-_MOST_LINES:])

"""From the timestamps that a logger wrote to the even clock that its sensor kept.

A row's *offset* is its timestamp less its number times the period. Jitter, stamps in batches and a corrupt stamp
move the offset for a moment. Only lost samples and pauses move it for good.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from judder.arrays import Array, Floats
from judder.errors import InputError
from judder.recordings.grid import Grid, find_grid, tick_of
from judder.recordings.table import BLOCK_ROWS

_LONGEST_LOSS_NS = 40e6  # anything longer is a pause, after which the counter starts again
_DRIFT_NS = 50e6  # the even clock is set by the timestamps again once they are this far apart
_STEADY_REACH = 8
_LONE_STAMP_NS = 2e9
_PIECE_ROWS = 4096


class Piece(NamedTuple):
    start_ns: int
    first_sample: int
    rows: Floats


class Clock:
    """Learns the period from the first rows, then cuts all rows into evenly sampled pieces."""

    def __init__(self, first_times_ns: Array) -> None:
        if len(first_times_ns) < 3:
            raise InputError(f"{len(first_times_ns)} rows are too few to tell a sample rate")
        self.gaps, self.single_losses, self.missing_s = 0, 0, 0.0
        times = first_times_ns[:BLOCK_ROWS]
        self._base_ns = int(np.sort(times)[len(times) // 2])
        if grid := find_grid(times):
            self._grid = grid
            self._reach = _STEADY_REACH
        else:
            rough_ns, self._reach = _rough_period(times)
            self._grid = Grid(rough_ns)
            if rough_ns > 0:
                offsets = self._offsets((times - self._base_ns).astype(float), at_start=True, at_end=True)
                self._grid = Grid(rough_ns + _drift(np.split(offsets, self._breaks(offsets))))
        if self.period_ns <= 0:
            raise InputError("the time column does not advance; leave it out with --columns and give --rate")
        self.rate_hz = float(f"{1e9 / self.period_ns:.5g}")
        self._grid = self._grid._replace(period_ns=1e9 / self.rate_hz)

    @property
    def period_ns(self) -> float:
        return self._grid.period_ns

    def pieces(self, blocks: Iterable[tuple[Array, Floats]]) -> Iterator[Piece]:
        """Take blocks of timestamps and `(channels, n)` rows. `gaps` and `missing_s` count up on the way."""
        counter, expected_ns, shift_ns = 0, None, 0.0
        for stamp_ns, jump_ns, rows in self._runs(blocks):
            if expected_ns is None:
                expected_ns = stamp_ns
            if jump_ns:
                self.gaps += 1
                self.missing_s += max(jump_ns, 0) / 1e9
            if jump_ns < 0:  # the logger's clock was set back: carry on from where it was
                shift_ns, counter = expected_ns - stamp_ns, 0
            elif jump_ns > max(_LONGEST_LOSS_NS, 2.5 * self.period_ns):
                counter, expected_ns = 0, stamp_ns + shift_ns
            elif jump_ns:
                lost = max(1, round(jump_ns / self.period_ns))
                self.single_losses += lost == 1
                counter, expected_ns = counter + lost, expected_ns + lost * self.period_ns
            if abs(stamp_ns + shift_ns - expected_ns) > max(_DRIFT_NS, self._reach * self.period_ns):
                expected_ns = stamp_ns + shift_ns
            yield Piece(self._base_ns + round(expected_ns), counter, rows)
            counter, expected_ns = counter + rows.shape[1], expected_ns + rows.shape[1] * self.period_ns

    def _runs(self, blocks: Iterable[tuple[Array, Floats]]) -> Iterator[tuple[float, float, Floats]]:
        """Yield runs with no break inside, each with the jump before it. Rows at a block's end wait for the next."""
        times, rows, done = np.empty(0), np.empty((0, 0), np.float32), 0
        context = self._reach + self._grid.context_rows
        source = iter(blocks)
        block = next(source, None)
        while block is not None:
            times = np.concatenate([times, (block[0] - self._base_ns).astype(float)])
            rows = np.concatenate([rows, block[1]], axis=1) if rows.size else block[1]
            block = next(source, None)
            stop = len(times) if block is None else len(times) - context
            if stop <= done:
                continue
            offsets = self._offsets(times, at_start=done == 0, at_end=block is None)
            breaks = set(self._breaks(offsets).tolist())
            edges = sorted({*range(done, stop, _PIECE_ROWS), *(row for row in breaks if done <= row < stop)})
            for start, end in zip(edges, [*edges[1:], stop], strict=True):
                nearby = sorted(offsets[start : min(end, start + 5)].tolist())
                jump_ns = float(offsets[start] - offsets[start - 1]) if start in breaks else 0.0
                yield nearby[len(nearby) // 2] + start * self.period_ns, jump_ns, rows[:, start:end]
            keep = max(0, stop - context)
            times, rows, done = times[keep:], rows[:, keep:], stop - keep

    def _offsets(self, times: Array, *, at_start: bool, at_end: bool) -> Array:
        offsets = self._grid.offsets(times)
        for is_edge, edge, neighbour in (at_start, 0, 1), (at_end, -1, -2):
            if is_edge and len(offsets) > 1 and abs(offsets[edge] - offsets[neighbour]) > _LONE_STAMP_NS:
                offsets[edge] = offsets[neighbour]  # nothing confirms a lone stamp at either end
        return offsets

    def _breaks(self, offsets: Array) -> Array:
        """Return the rows at which the offset has moved for good."""
        steps = np.diff(offsets)
        rows = np.flatnonzero((steps > self.period_ns / 2) | (steps < -_LONGEST_LOSS_NS)) + 1
        if not rows.size:
            return rows
        around = sliding_window_view(np.pad(offsets, self._reach, mode="edge"), self._reach)
        before, after = around[rows], around[rows + self._reach]
        forwards = after.min(axis=1) - before.max(axis=1) > self.period_ns / 2
        backwards = before.min(axis=1) - after.max(axis=1) > _LONGEST_LOSS_NS
        return np.asarray(rows[forwards | backwards])


def _drift(runs: list[Array]) -> float:
    """Return how far the offset moves with each row. Medians of whole halves see through jitter and corrupt stamps."""
    halves = [np.split(run[: len(run) // 2 * 2], 2) for run in runs if len(run) >= 64]
    slopes = [(np.median(late) - np.median(early)) / len(early) for early, late in halves]
    return float(np.average(slopes, weights=[len(early) ** 3 for early, _ in halves])) if halves else 0.0


def _rough_period(times_ns: Array) -> tuple[float, int]:
    """Return the period of stamps that show no grid, and over how many rows the offset must stay moved to count."""
    steps = np.diff(times_ns)
    typical = float(np.median(steps))
    resolution = tick_of(steps)
    steady = np.abs(steps - typical) < typical / 4
    if typical > 2.5 * resolution and steady.mean() > 0.7 and np.mean(steps < typical / 2) < 0.02:
        return typical, _STEADY_REACH
    if steady.mean() > 0.9 and steps.min() > 0:  # stamps as coarse as the period: a far longer step is a gap
        times_ns = np.cumsum(np.append(0, np.where(steps > typical + resolution, typical, steps)))
    batch = round(len(steps) / max(1, int(np.count_nonzero(steps > 0))))  # rows that share a stamp
    lag = max(1, min(max(64, 8 * batch), len(steps) // 2))
    return float(np.median(times_ns[lag:] - times_ns[:-lag])) / lag, max(32, 2 * batch)


def without_repeats(times_ns: Array, rows: Floats) -> tuple[Array, Floats]:
    """Drop rows that were logged twice: on a steady clock, a repeated stamp that no longer step makes up for."""
    steps = np.diff(times_ns)
    if not 0 < np.count_nonzero(steps == 0) < 0.3 * len(steps):
        return times_ns, rows
    moving = np.flatnonzero(steps)
    period_ns, reach = _rough_period(times_ns[np.append(0, moving + 1)])
    if reach > _STEADY_REACH:
        return times_ns, rows
    repeats = np.flatnonzero(steps == 0)
    place = np.searchsorted(moving, repeats)
    around = np.maximum(steps[moving[np.maximum(place - 1, 0)]], steps[moving[np.minimum(place, len(moving) - 1)]])
    dropped = repeats[around < 1.5 * period_ns] + 1
    return np.delete(times_ns, dropped), np.delete(rows, dropped, axis=1)

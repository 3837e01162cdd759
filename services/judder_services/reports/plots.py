"""Each function draws one picture from plain numbers, and returns it as a PNG."""

import io
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import NullFormatter, ScalarFormatter

from judder.arrays import Array
from judder.messages.results import Bands, Region, Result

_NOW, _USUAL, _ALARM = "#1f5fa8", "#8a8f98", "#c62828"


def _figure(height: float) -> Figure:
    return Figure(figsize=(10, height), layout="constrained")


def _png(figure: Figure) -> bytes:
    figure.savefig(buffer := io.BytesIO(), format="png", dpi=96)
    return buffer.getvalue()


def trend(
    times_s: Array, score: Array, novelty: Array, incidents_s: Sequence[tuple[float, float]], label: str
) -> bytes:
    axes = (figure := _figure(2.6)).subplots()
    axes.plot(times_s, novelty, ".-", color=_USUAL, markersize=2, linewidth=0.8, label="novelty: different")
    axes.plot(times_s, score, ".-", color=_NOW, markersize=3, label="score: worse")
    axes.axhline(1, color=_ALARM, linestyle="--", linewidth=1, label="limit")
    for start_s, end_s in incidents_s:
        axes.axvspan(start_s, min(end_s, times_s.max()), color=_ALARM, alpha=0.1)
    axes.set(xlabel=label, ylim=(0, None))
    figure.legend(loc="outside upper right", ncols=3, frameon=False)
    return _png(figure)


def waveform(times_s: Array, lows: Array, highs: Array) -> bytes:
    labels = ["x, m/s²", "y, m/s²", "z, m/s²", "throttle, %"]
    shown = [row for row in range(len(labels)) if np.isfinite(lows[row]).any()] or [0]
    figure = _figure(0.6 + 1.05 * len(shown))
    for row, axes in zip(shown, figure.subplots(len(shown), sharex=True, squeeze=False)[:, 0], strict=True):
        axes.vlines(times_s, lows[row], highs[row], color=_NOW, linewidth=0.8)
        axes.plot(times_s, highs[row], color=_NOW, linewidth=1.2 if row == 3 else 0.3)
        axes.set_ylabel(labels[row])
    axes.set_xlabel("seconds")
    return _png(figure)


def spectrum(bands: Bands) -> bytes:
    figure = _figure(2.8)
    for row, axes in enumerate(figure.subplots(1, len(bands.axes), sharey=True, squeeze=False)[0]):
        if bands.baseline_db:
            axes.plot(bands.hz, bands.baseline_db[row], color=_USUAL, linewidth=2.5, label="baseline")
        axes.plot(bands.hz, bands.levels_db[row], color=_NOW, label="this window")
        axes.set(xscale="log", xlabel="Hz", title=f"axis {bands.axes[row]}")
        axes.xaxis.set(major_formatter=ScalarFormatter(), minor_formatter=NullFormatter())
        axes.set_xticks([float(f"{hz:.1g}") for hz in np.geomspace(bands.hz[0], bands.hz[-1], 5)])
    figure.axes[0].set_ylabel("dB re 1 m/s²")
    figure.axes[0].legend(frameon=False)
    return _png(figure)


def reconstruction(
    seen: Array, rebuilt: Array, hz: Array, seconds: float, axis_names: str, regions: Sequence[Region]
) -> bytes:
    """`seen` and `rebuilt` are `(axes, rows, columns)`, in natural logarithms of amplitude."""
    figure = _figure(0.6 + 1.7 * len(seen))
    grid = figure.subplots(len(seen), 3, sharex=True, sharey=True, squeeze=False)
    ticks = np.linspace(0, len(hz) - 1, 5).astype(int)
    place = {"origin": "lower", "aspect": "auto", "extent": (0, seconds, -0.5, len(hz) - 0.5)}
    for (left, middle, right), one, other, name in zip(grid, seen, rebuilt, axis_names, strict=True):
        left.imshow(one, vmin=seen.min(), vmax=seen.max(), **place)
        middle.imshow(other, vmin=seen.min(), vmax=seen.max(), **place)
        difference = right.imshow(8.686 * (one - other), cmap="RdBu_r", vmin=-20, vmax=20, **place)
        for region in regions:
            low, high = np.interp(region.band_hz, hz, np.arange(len(hz)))
            right.add_patch(Rectangle((region.from_s, low), region.to_s - region.from_s, high - low, fill=False))
        left.set(ylabel=f"{name}, Hz", yticks=ticks, yticklabels=[f"{value:.0f}" for value in hz[ticks]])
    for top, bottom, title in zip(grid[0], grid[-1], ("input", "reconstruction", "difference"), strict=True):
        top.set_title(title)
        bottom.set_xlabel("seconds")
    figure.colorbar(difference, ax=grid[:, 2], label="dB")
    return _png(figure)


def against_throttle(results: Sequence[Result]) -> bytes:
    level, speed = (figure := _figure(2.8)).subplots(1, 2)
    throttle, colours = (
        [r.conditions["throttle"] for r in results],
        [_ALARM if r.verdict == "fault" else _NOW for r in results],
    )
    level.scatter(throttle, [np.linalg.norm(r.rms_ms2) for r in results], 8, colours)
    level.set(xlabel="throttle, %", ylabel="RMS, m/s²", xlim=(0, 105), ylim=(0, 1.1 * level.get_ylim()[1]))
    speed.scatter(throttle, [r.shaft_hz or np.nan for r in results], 8, colours)
    speed.set(xlabel="throttle, %", ylabel="shaft frequency, Hz", xlim=(0, 105), ylim=(0, 1.1 * speed.get_ylim()[1]))
    if not any(r.shaft_hz for r in results):
        speed.text(0.5, 0.5, "no clear shaft line in the baseline", ha="center", transform=speed.transAxes)
    return _png(figure)

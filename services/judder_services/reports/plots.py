"""Each function draws one picture from plain numbers, and returns it as a PNG.

`panel` is a matplotlib `Axes`, since in judder an axis is a direction of the sensor.
"""

import io
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import NullFormatter, ScalarFormatter

from judder.arrays import Array
from judder.messages.results import Bands, Region, Result
from judder_services.reports.trace import WAVEFORM_CHANNELS, Buckets

_BLUE = "#1f5fa8"  # what was measured
_GREY = "#8a8f98"  # what it is compared with
_RED = "#c62828"  # limits and faults
_WIDTH_INCHES = 10  # at 96 dpi, the width of the page
_DB_PER_NEPER = 8.686  # 20 / ln(10)
_DIFFERENCE_DB = 20  # at which the colours of a difference are full


class Picture(NamedTuple):
    """A PNG with its heading."""

    title: str
    png: bytes


def trend(
    times_s: Array, scores: Array, novelties: Array, incidents_s: Sequence[tuple[float, float]], *, time_label: str
) -> bytes:
    """Draw `(n,)` scores and novelties, NaN where there is none, and shade each incident from its start to its end."""
    figure = _figure(height_inches=2.6)
    panel = figure.subplots()
    panel.plot(times_s, novelties, ".-", color=_GREY, markersize=2, linewidth=0.8, label="novelty: different")
    panel.plot(times_s, scores, ".-", color=_BLUE, markersize=3, label="score: worse")
    panel.axhline(1, color=_RED, linestyle="--", linewidth=1, label="limit")
    for start_s, end_s in incidents_s:
        panel.axvspan(start_s, min(end_s, times_s.max()), color=_RED, alpha=0.1)
    panel.set(xlabel=time_label, ylim=(0, None))
    figure.legend(loc="outside upper right", ncols=3, frameon=False)
    return _png(figure)


def waveform(buckets: Buckets) -> bytes:
    """Draw those of `WAVEFORM_CHANNELS` that have any value; if none has, an empty x."""
    rows = [row for row, lows in enumerate(buckets.lows) if np.isfinite(lows).any()] or [0]
    figure = _figure(height_inches=0.6 + 1.05 * len(rows))
    panels = figure.subplots(len(rows), sharex=True, squeeze=False)[:, 0]
    for row, panel in zip(rows, panels, strict=True):
        channel = WAVEFORM_CHANNELS[row]
        is_throttle = channel == "throttle"
        panel.vlines(buckets.times_s, buckets.lows[row], buckets.highs[row], color=_BLUE, linewidth=0.8)
        panel.plot(buckets.times_s, buckets.highs[row], color=_BLUE, linewidth=1.2 if is_throttle else 0.3)
        panel.set_ylabel("throttle, %" if is_throttle else f"{channel}, m/s²")
    panels[-1].set_xlabel("seconds")
    return _png(figure)


def spectrum(bands: Bands) -> bytes:
    """Draw a window's levels over the baseline's, with a panel for each axis."""
    figure = _figure(height_inches=2.8)
    panels = figure.subplots(1, len(bands.axes), sharey=True, squeeze=False)[0]
    round_ticks_hz = [float(f"{hz:.1g}") for hz in np.geomspace(bands.hz[0], bands.hz[-1], 5)]
    for row, panel in enumerate(panels):
        if bands.baseline_db:
            panel.plot(bands.hz, bands.baseline_db[row], color=_GREY, linewidth=2.5, label="baseline")
        panel.plot(bands.hz, bands.levels_db[row], color=_BLUE, label="this window")
        panel.set(xscale="log", xlabel="Hz", title=f"axis {bands.axes[row]}")
        panel.xaxis.set(major_formatter=ScalarFormatter(), minor_formatter=NullFormatter())
        panel.set_xticks(round_ticks_hz)
    panels[0].set_ylabel("dB re 1 m/s²")
    panels[0].legend(frameon=False)
    return _png(figure)


def reconstruction(
    seen: Array, rebuilt: Array, *, rows_hz: Array, duration_s: float, axis_names: str, regions: Sequence[Region]
) -> bytes:
    """Draw for each axis a network's input, its output, and their difference with the regions outlined.

    `seen` and `rebuilt` are `(axes, rows, columns)`, in natural logarithms of amplitude.
    """
    figure = _figure(height_inches=0.6 + 1.7 * len(seen))
    panels = figure.subplots(len(seen), 3, sharex=True, sharey=True, squeeze=False)
    tick_rows = np.linspace(0, len(rows_hz) - 1, 5).astype(int)
    tick_labels = [f"{hz:.0f}" for hz in rows_hz[tick_rows]]
    layout = {"origin": "lower", "aspect": "auto", "extent": (0, duration_s, -0.5, len(rows_hz) - 0.5)}
    for axis, (left, middle, right) in enumerate(panels):
        left.imshow(seen[axis], vmin=seen.min(), vmax=seen.max(), **layout)
        middle.imshow(rebuilt[axis], vmin=seen.min(), vmax=seen.max(), **layout)
        difference_db = _DB_PER_NEPER * (seen[axis] - rebuilt[axis])
        colours = right.imshow(difference_db, cmap="RdBu_r", vmin=-_DIFFERENCE_DB, vmax=_DIFFERENCE_DB, **layout)
        for region in regions:
            right.add_patch(_outline(region, rows_hz))
        left.set(ylabel=f"{axis_names[axis]}, Hz", yticks=tick_rows, yticklabels=tick_labels)
    for column, title in enumerate(["input", "reconstruction", "difference"]):
        panels[0, column].set_title(title)
        panels[-1, column].set_xlabel("seconds")
    figure.colorbar(colours, ax=panels[:, -1], label="dB")
    return _png(figure)


def against_throttle(results: Sequence[Result]) -> bytes:
    """Draw the RMS and the shaft's speed of results that have a throttle, with the faults in red."""
    figure = _figure(height_inches=2.8)
    left, right = figure.subplots(1, 2)
    _scatter_by_throttle(left, results, [float(np.linalg.norm(result.rms_ms2)) for result in results], "RMS, m/s²")
    _scatter_by_throttle(right, results, [result.shaft_hz or np.nan for result in results], "shaft frequency, Hz")
    if not any(result.shaft_hz for result in results):
        right.text(0.5, 0.5, "no clear shaft line in the baseline", ha="center", transform=right.transAxes)
    return _png(figure)


def _scatter_by_throttle(panel: Axes, results: Sequence[Result], values: Sequence[float], label: str) -> None:
    throttles = [result.conditions["throttle"] for result in results]
    colours = [_RED if result.verdict == "fault" else _BLUE for result in results]
    panel.scatter(throttles, values, s=8, c=colours)
    _, top = panel.get_ylim()
    panel.set(xlabel="throttle, %", ylabel=label, xlim=(0, 105), ylim=(0, 1.1 * top))


def _outline(region: Region, rows_hz: Array) -> Rectangle:
    low_row, high_row = np.interp(region.band_hz, rows_hz, np.arange(len(rows_hz)))
    return Rectangle((region.from_s, low_row), region.to_s - region.from_s, high_row - low_row, fill=False)


def _figure(*, height_inches: float) -> Figure:
    return Figure(figsize=(_WIDTH_INCHES, height_inches), layout="constrained")


def _png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=96)
    return buffer.getvalue()

"""Labelled windows that share no sample, and the ways of splitting and loading them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from judder.arrays import Array, Floats
from judder.dsp import resample
from judder.errors import InputError
from judder.messages.frames import Frame
from judder.recordings import Entry
from judder.windowing.features import select_axes
from judder.windowing.profile import Profile
from judder.windowing.segmenter import Segmenter

WINDOW_SAMPLES, DOMAINS = 4096, 4
HEALTHY = "healthy"
_MOST_WINDOWS = 200  # from one recording, evenly spread


class Examples(NamedTuple):
    windows: Floats  # (n, axes, samples), each less its mean
    classes: Array
    domains: Array  # the quarter of its recording that a window lies in
    runs: Array  # the fold of its whole recording, or of its group
    labels: list[str]
    axes: str


def gather(
    recordings: Sequence[tuple[Entry, Iterable[Frame]]], profile: Profile, samples: int = WINDOW_SAMPLES
) -> Examples:
    apart = msgspec.structs.replace(profile, window_samples=samples, hop_samples=samples // 2, cycle=None)
    labels = sorted({_label(entry) for entry, _ in recordings})
    if len(labels) < 2:
        raise InputError("a classifier needs recordings with two labels or more")
    rows = []
    units: dict[str, dict[object, int]] = {label: {} for label in labels}
    for entry, frames in recordings:
        own, segmenter, free_ns, stride, seen = [], Segmenter(), -1, 1, 0
        for frame in _from_zero(entry.clip(frames)):
            for window, raw, *_ in segmenter.push(frame, apart):
                if window.whole and window.start_ns >= free_ns and np.isfinite(raw).all():
                    if seen % stride == 0:
                        own.append(
                            centred(resample(select_axes(raw[None], window.axes, profile.axes), samples=samples))[0]
                        )
                    if len(own) > _MOST_WINDOWS:
                        own, stride = own[::2], 2 * stride
                    free_ns, seen = window.end_ns - 1000, seen + 1
        run = units[_label(entry)].setdefault(entry.group or entry.path, len(units[_label(entry)])) % DOMAINS
        rows += [(window, labels.index(_label(entry)), n * DOMAINS // len(own), run) for n, window in enumerate(own)]
    if absent := set(range(len(labels))) - {row[1] for row in rows}:
        raise InputError(
            f"no recording labelled {labels[min(absent)]} has {samples} unbroken samples; try a shorter --window"
        )
    windows, classes, domains, runs = map(np.array, zip(*rows, strict=True))
    return Examples(windows, classes, domains, runs, labels, profile.axes)


def _from_zero(frames: Iterable[Frame]) -> Iterable[Frame]:
    """Count from the start of the span, so that none of it is lost to alignment."""
    skipped = None
    for frame in frames:
        skipped = frame.first_sample if skipped is None or frame.first_sample == 0 else skipped
        yield msgspec.structs.replace(frame, first_sample=frame.first_sample - skipped)


def _label(entry: Entry) -> str:
    if not entry.label:
        raise InputError(f"{entry.path} has no label")
    return HEALTHY if entry.is_healthy else entry.label


def centred(windows: Floats) -> Floats:
    return np.asarray(windows - windows.mean(axis=-1, keepdims=True), np.float32)


def loadings(axes: str) -> list[str]:
    return [*axes, "parallel", "selective"]


def views(windows: Floats, loading: str, axes: str, live: Sequence[bool] | None = None) -> Floats:
    """Return `(n, views, channels, samples)`: each way in which this loading shows a window to the network.

    Selective embedding shows one axis at a time and changes no sample. It skips a dead axis; the others get zeros.
    """
    alive = np.ones(len(axes), bool) if live is None else np.array(live)
    if loading == "selective":
        return windows[:, alive, None]
    shown = np.where(alive[:, None], windows, np.float32(0))
    return shown[:, None] if loading == "parallel" else shown[:, None, axes.index(loading), None]

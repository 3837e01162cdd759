"""Labelled windows that share no sample, and the ways of splitting and loading them.

A loading is a way of showing a window's axes to the classifier: one fixed axis (`x`, `y` or `z`), all of them as
channels (`parallel`), or each in turn (`selective`).
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import msgspec
import numpy as np

from judder.arrays import Array, Floats
from judder.dsp import resample
from judder.errors import InputError, TooLittleDataError
from judder.even_sample import EvenSample
from judder.messages.frames import Frame
from judder.recordings import Entry
from judder.units import NS_PER_US
from judder.windowing.features import select_axes
from judder.windowing.profile import Profile
from judder.windowing.segmenter import Segmenter

HEALTHY = "healthy"  # the one label of all recordings that count as healthy, whatever their manifest calls them
PARALLEL = "parallel"
SELECTIVE = "selective"

WINDOW_SAMPLES = 4096  # the paper's
DOMAIN_COUNT = 4  # the paper cuts each recording into this many time domains
_MAX_WINDOWS_PER_RECORDING = 200  # bounds the memory and the training time that one long recording takes
_TIME_ROUNDING_NS = NS_PER_US  # a window that starts this little before another's end shares no sample with it


class Examples(NamedTuple):
    """The n windows of some labelled recordings."""

    windows: Floats  # (n, axes, samples) in m/s², each less its mean
    classes: Array  # (n,): an index into `labels`
    domains: Array  # (n,): the quarter of its recording that a window lies in, from 0
    run_folds: Array  # (n,): one of as many folds, which all windows of a recording, or of a group, share
    labels: list[str]
    axes: str


def gather_examples(
    recordings: Sequence[tuple[Entry, Iterable[Frame]]], profile: Profile, samples: int = WINDOW_SAMPLES
) -> Examples:
    """Cut labelled recordings into windows of `samples` samples, at the profile's rate and on its axes.

    Raises InputError if a label is missing or all are the same, and TooLittleDataError if a label gets no window.
    """
    labels = sorted({_label_of(entry) for entry, _ in recordings})
    if len(labels) < 2:
        raise InputError("a classifier needs recordings with two labels or more")
    window_profile = msgspec.structs.replace(profile, window_samples=samples, hop_samples=samples // 2, cycle=None)
    folds = _deal_into_folds([entry for entry, _ in recordings])

    windows: list[Floats] = []
    classes: list[int] = []
    domains: list[int] = []
    run_folds: list[int] = []
    for (entry, frames), fold in zip(recordings, folds, strict=True):
        kept = _disjoint_windows(entry.clip(frames), window_profile)
        count = len(kept)
        windows += kept
        classes += [labels.index(_label_of(entry))] * count
        domains += [number * DOMAIN_COUNT // count for number in range(count)]
        run_folds += [fold] * count

    for number, label in enumerate(labels):
        if number not in classes:
            raise TooLittleDataError(
                f"no recording labelled {label} has {samples} unbroken samples; try a shorter --window"
            )
    return Examples(
        windows=np.array(windows),
        classes=np.array(classes),
        domains=np.array(domains),
        run_folds=np.array(run_folds),
        labels=labels,
        axes=profile.axes,
    )


def _label_of(entry: Entry) -> str:
    if not entry.label:
        raise InputError(f"{entry.path} has no label")
    return HEALTHY if entry.is_healthy else entry.label


def _deal_into_folds(entries: Sequence[Entry]) -> list[int]:
    """Return each entry's fold. The groups of each label, or its recordings if it has none, take the folds in turn."""
    numbers_by_label: dict[str, dict[object, int]] = {}
    folds = []
    for entry in entries:
        numbers = numbers_by_label.setdefault(_label_of(entry), {})
        number = numbers.setdefault(entry.group or entry.path, len(numbers))
        folds.append(number % DOMAIN_COUNT)
    return folds


def _disjoint_windows(frames: Iterable[Frame], profile: Profile) -> list[Floats]:
    """Return an even sample of the whole and finite windows that do not overlap, each `(axes, samples)`."""
    segmenter = Segmenter()
    sample: EvenSample[Floats] = EvenSample(limit=_MAX_WINDOWS_PER_RECORDING)
    earliest_start_ns = -1
    for frame in _counted_from_zero(frames):
        for window, samples, *_ in segmenter.push(frame, profile):
            if window.whole and window.start_ns >= earliest_start_ns and np.isfinite(samples).all():
                sample.offer(partial(_to_profile, samples, window.axes, profile))
                earliest_start_ns = window.end_ns - _TIME_ROUNDING_NS
    return sample.items


def _counted_from_zero(frames: Iterable[Frame]) -> Iterator[Frame]:
    """Start the sample counter at 0. Windows align with it, so the start of a clipped span would be lost otherwise."""
    offset = None
    for frame in frames:
        if offset is None or frame.first_sample == 0:
            offset = frame.first_sample
        yield msgspec.structs.replace(frame, first_sample=frame.first_sample - offset)


def _to_profile(samples: Floats, axes: str, profile: Profile) -> Floats:
    """Bring one window to the profile's axes and length, and remove its mean."""
    batch = select_axes(samples[None], axes, profile.axes)
    window: Floats = centred(resample(batch, samples=profile.window_samples))[0]
    return window


def centred(windows: Floats) -> Floats:
    """Return the windows less their means over the last dimension, in float32."""
    return np.asarray(windows - windows.mean(axis=-1, keepdims=True), np.float32)


def loadings(axes: str) -> list[str]:
    """Return every loading that a sensor with these axes allows."""
    return [*axes, PARALLEL, SELECTIVE]


def check_loading(loading: str, axes: str) -> None:
    """Raise InputError unless a sensor with these axes allows the loading."""
    if loading not in loadings(axes):
        raise InputError(f"--loading must be one of {', '.join(loadings(axes))}")


def views_of(windows: Floats, loading: str, axes: str, live: Sequence[bool] | None = None) -> Floats:
    """Return each way in which this loading shows `(n, axes, samples)` to the network: `(n, views, channels, samples)`.

    Selective embedding gives one view for each live axis, and changes no sample. The other loadings give one view, in
    which a dead axis is all zeros. `live` says which axes work; None means that all do.
    """
    is_live = np.ones(len(axes), bool) if live is None else np.array(live)
    if loading == SELECTIVE:
        return windows[:, is_live, None]
    zeroed = np.where(is_live[:, None], windows, np.float32(0))
    if loading == PARALLEL:
        return zeroed[:, None]
    return zeroed[:, None, axes.index(loading), None]

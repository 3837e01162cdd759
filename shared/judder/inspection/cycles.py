"""A table of cycles, with their phases and features. It is a manifest too, so it can choose training data."""

import operator
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import msgspec
import numpy as np

from judder.arrays import Floats
from judder.cycles.features import FREE_FALL, cycle_spectrogram, find_phases, row_frequencies
from judder.cycles.shape import CycleShape
from judder.dsp.glitches import mend_glitches
from judder.errors import InputError
from judder.messages.features import Window
from judder.messages.frames import Frame
from judder.units import NS_PER_S
from judder.windowing.profile import Profile
from judder.windowing.segmenter import Segmenter

_DECIMALS = 3  # of each printed figure, which gives times to the millisecond
_PAUSES_BEFORE = 0.8  # of standby in a cycle's span: under one pause, so that none of the cycle before is in it
_PAUSES_AFTER = 1.2  # over one pause, since a cycle ends only once a whole pause has passed
_MARGIN_AFTER_S = 0.1  # a few blocks more, since the pause is measured in whole blocks

# The fields that a filter may test.
_FIGURES = ("start_s", "duration_s", "free_fall_s", "rms_ms2", "peak_ms2", "strongest_hz", "throttle", "spikes")
_COMPARISONS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt, "=": operator.eq}
_FILTER = re.compile(r"\s*(?P<figure>\w+)\s*(?P<comparison><=|>=|<|>|=)\s*(?P<limit>-?\d+\.?\d*)\s*")

Row = dict[str, Any]  # the fields of a `Cycle`, as a table prints them


class Cycle(msgspec.Struct, frozen=True, kw_only=True):
    """One cycle of a recording. The fields are the table's columns, and times count from the recording's start."""

    from_s: float  # `from_s` and `to_s` take in enough standby for the cycle to be found again
    to_s: float
    start_s: float
    duration_s: float
    free_fall_s: float
    rms_ms2: float  # of all axes together, about the cycle's mean
    peak_ms2: float  # on any axis, from the cycle's mean
    strongest_hz: float  # the band with the most power
    throttle: float | None  # in percent; None if the recording has none
    spikes: int  # wild reads, which are mended before the other figures are taken
    phases: str  # as in "heavier 0.5 s, free-fall 4.0 s"

    def as_row(self) -> Row:
        """Return the fields by name, with the figures rounded."""
        fields = msgspec.structs.asdict(self)
        return {name: round(value, _DECIMALS) if isinstance(value, float) else value for name, value in fields.items()}


def catalogue(frames: Iterable[Frame], shape: CycleShape) -> Iterator[Row]:
    """Yield a row for each cycle that `find_cycles` finds."""
    return (cycle.as_row() for cycle in find_cycles(frames, shape))


def find_cycles(frames: Iterable[Frame], shape: CycleShape) -> Iterator[Cycle]:
    """Yield the cycles of one recording. One that is not whole, or has a sample that is not finite, is left out."""
    segmenter = Segmenter()
    origin_ns = None
    for frame in frames:
        if origin_ns is None:
            origin_ns = frame.start_ns
        for cut in segmenter.push(frame, Profile.for_cycles(frame.rate_hz, frame.axes, shape)):
            if cut.window.whole and np.isfinite(cut.samples).all():
                yield _describe(cut.window, cut.samples, shape=shape, origin_ns=origin_ns)


def _describe(window: Window, raw_samples: Floats, *, shape: CycleShape, origin_ns: int) -> Cycle:
    samples = raw_samples.copy()
    spikes = mend_glitches(samples)
    phases = find_phases(samples, axes=window.axes, rate_hz=window.rate_hz, shape=shape)
    centred = samples - samples.mean(axis=1, keepdims=True)
    band_power = np.square(cycle_spectrogram(centred)).sum(axis=(0, 2))
    start_s = (window.start_ns - origin_ns) / NS_PER_S
    end_s = (window.end_ns - origin_ns) / NS_PER_S
    return Cycle(
        from_s=max(0.0, start_s - _PAUSES_BEFORE * shape.pause_s),
        to_s=end_s + _PAUSES_AFTER * shape.pause_s + _MARGIN_AFTER_S,
        start_s=start_s,
        duration_s=end_s - start_s,
        free_fall_s=float(sum(phase.duration_s for phase in phases if phase.name == FREE_FALL)),
        rms_ms2=float(np.linalg.norm(centred.std(axis=1))),
        peak_ms2=float(np.abs(centred).max()),
        strongest_hz=float(row_frequencies(window.rate_hz)[band_power.argmax()]),
        throttle=window.conditions.get("throttle"),
        spikes=spikes,
        phases=", ".join(f"{phase.name} {phase.duration_s:.1f} s" for phase in phases),
    )


def condition(text: str) -> Callable[[Row], bool]:
    """Turn a filter such as `duration_s>3.9` into a test of a row, or raise an `InputError`.

    A row that lacks the figure fails the test.
    """
    match = _FILTER.fullmatch(text)
    if not match or match["figure"] not in _FIGURES:
        raise InputError(f"write a filter as duration_s>3.9, on one of {', '.join(_FIGURES)}; not {text!r}")
    figure = match["figure"]
    compare = _COMPARISONS[match["comparison"]]
    limit = float(match["limit"])

    def passes(row: Row) -> bool:
        return row[figure] is not None and bool(compare(row[figure], limit))

    return passes

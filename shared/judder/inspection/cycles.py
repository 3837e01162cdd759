"""A table of cycles, with their phases and features. It is a manifest too, so it can choose training data."""

import operator
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from judder.cycles.features import cycle_spectrogram, phases, row_frequencies
from judder.cycles.shape import CycleShape
from judder.dsp.glitches import mend_glitches
from judder.errors import InputError
from judder.messages.frames import Frame
from judder.windowing.profile import Profile
from judder.windowing.segmenter import Segmenter

FIGURES = ("start_s", "duration_s", "free_fall_s", "rms_ms2", "peak_ms2", "strongest_hz", "throttle", "spikes")
_COMPARISONS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt, "=": operator.eq}
Row = dict[str, Any]


def catalogue(frames: Iterable[Frame], shape: CycleShape) -> Iterator[Row]:
    """`from_s` and `to_s` take in enough standby for the cycle to be found again."""
    segmenter, origin_ns = Segmenter(), None
    for frame in frames:
        origin_ns = frame.start_ns if origin_ns is None else origin_ns
        for window, raw, *_ in segmenter.push(frame, Profile.for_cycles(frame.rate_hz, frame.axes, shape)):
            if not window.whole or not np.isfinite(raw).all():
                continue
            samples = raw.copy()
            spikes = mend_glitches(samples)
            found, centred = (
                phases(samples, window.axes, window.rate_hz, shape),
                samples - samples.mean(1, keepdims=True),
            )
            start_s, end_s = (window.start_ns - origin_ns) / 1e9, (window.end_ns - origin_ns) / 1e9
            strongest = np.square(cycle_spectrogram(centred)).sum(axis=(0, 2)).argmax()
            row: Row = {"from_s": max(0.0, start_s - 0.8 * shape.pause_s), "to_s": end_s + 1.2 * shape.pause_s + 0.1}
            row |= {"start_s": start_s, "duration_s": end_s - start_s}
            row |= {"free_fall_s": float(sum(seconds for name, seconds in found if name == "free-fall"))}
            row |= {"rms_ms2": float(np.linalg.norm(centred.std(axis=1))), "peak_ms2": float(np.abs(centred).max())}
            row |= {"strongest_hz": float(row_frequencies(window.rate_hz)[strongest])}
            row |= {"throttle": window.conditions.get("throttle"), "spikes": spikes}
            row |= {"phases": ", ".join(f"{name} {seconds:.1f} s" for name, seconds in found)}
            yield {name: round(value, 3) if isinstance(value, float) else value for name, value in row.items()}


def condition(text: str) -> Callable[[Row], bool]:
    """Turn `duration_s>3.9` into a test of a row."""
    match = re.fullmatch(r"\s*(\w+)\s*(<=|>=|<|>|=)\s*(-?\d+\.?\d*)\s*", text)
    if not match or match[1] not in FIGURES:
        raise InputError(f"write a filter as duration_s>3.9, on one of {', '.join(FIGURES)}; not {text!r}")
    return lambda row: row[match[1]] is not None and bool(_COMPARISONS[match[2]](row[match[1]], float(match[3])))

"""judder for notebooks: `read`, `train` and `score`. See docs/python.md."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from judder.errors import InputError
from judder.messages.frames import Frame, check_rate
from judder.recordings import ReadOptions, Recording
from judder.recordings.formats import find_recordings
from judder_models.bundle import Bundle
from judder_models.detection.scorer import Model, score_frames
from judder_models.training import trainer
from judder_models.training.corpus import Material
from judder_models.training.loop import Schedule

Source = str | PathLike[str] | Frame | list[Frame]


def read(path: str | PathLike[str], **options: Any) -> list[Frame]:
    """Return one frame for each unbroken run of samples. The options are those of `ReadOptions`."""
    runs: list[list[Frame]] = []
    for frame in Recording(path, ReadOptions(**options)):
        if not runs or not runs[-1][-1].runs_into(frame):
            runs.append([])
        runs[-1].append(frame)
    return [Frame.joined(run) for run in runs]


def from_array(samples: ArrayLike, *, rate_hz: float, **conditions: ArrayLike) -> Frame:
    """Wrap `(axes, n)` or `(n,)` samples in m/s². A condition, such as `throttle`, is one number or `n` of them."""
    array = np.atleast_2d(np.asarray(samples, np.float32))
    if array.ndim != 2 or not 1 <= len(array) <= 3 or not array.size:
        raise InputError(f"samples must have the shape (axes, n) with one to three axes, not {array.shape}")
    frame = Frame("array", 0, 0, check_rate(float(rate_hz)), "xyz"[: len(array)], array)
    frame.conditions |= {name: np.full(frame.length, value, np.float32) for name, value in conditions.items()}
    return frame


def train(*sources: Source, parent: Bundle | None = None, epochs: int = 20, seed: int = 0, **options: Any) -> Bundle:
    """Learn from healthy files, folders or frames. Further options: `detector`, `sensitivity`, `zones_mm_s`."""
    materials = [_material(name, frames) for source in sources for name, frames in _opened(source)]
    return trainer.train(materials, parent=parent, schedule=Schedule(epochs=epochs, seed=seed), **options)


def score(bundle: Bundle | str | PathLike[str], *sources: Source) -> list[dict[str, Any]]:
    """Return the rows of `judder score --format jsonl`, ready for `pandas.DataFrame`."""
    model, rows = Model(bundle if isinstance(bundle, Bundle) else Bundle.load(Path(bundle))), []
    for name, frames in (opened for source in sources for opened in _opened(source)):
        origin_ns = next(iter(frames)).start_ns
        rows += [result.located(name, origin_ns) for scored in score_frames(frames, model) for result in scored.results]
    plain: list[dict[str, Any]] = msgspec.to_builtins(rows)
    return plain


def _material(name: str, frames: Iterable[Frame]) -> Material:
    return Material(Path(name).name, lambda: frames)


def _opened(source: Source) -> list[tuple[str, Iterable[Frame]]]:
    if isinstance(source, Frame | list):
        return [("frames", [source] if isinstance(source, Frame) else source)]
    return [(path, Recording(path)) for path in find_recordings(str(source))]

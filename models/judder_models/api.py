"""judder for notebooks: `read`, `train`, `score`, `events` and `readings`. See docs/python.md."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from judder.errors import InputError
from judder.messages.checks import check_rate
from judder.messages.file_rows import file_row
from judder.messages.frames import Frame
from judder.recordings import ReadOptions, Recording
from judder.recordings.formats import find_recordings
from judder_models.bundle import Bundle
from judder_models.networks.optimisation import Schedule
from judder_models.scoring.scorer import Model, Scored, score_frames
from judder_models.training import trainer
from judder_models.training.corpus import Material

Source = str | PathLike[str] | Frame | Sequence["Source"]
BundleOrPath = Bundle | str | PathLike[str]
Row = dict[str, Any]
_SLACK_NS = 1000  # for rounding in the times of bursts that follow each other with no pause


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
    materials = [_material(name, frames) for name, frames in _recordings(sources)]
    return trainer.train(materials, parent=parent, schedule=Schedule(epochs=epochs, seed=seed), **options)


def score(bundle: BundleOrPath, *sources: Source) -> list[Row]:
    """Return the rows of `judder score --format jsonl`, ready for `pandas.DataFrame`."""
    return _rows(bundle, sources, lambda scored: scored.results)


def events(bundle: BundleOrPath, *sources: Source) -> list[Row]:
    """Return the rows of `judder score --format events`: incidents and notices, as they open, worsen and close."""
    return _rows(bundle, sources, Scored.episodes)


def readings(bundle: BundleOrPath | None, *sources: Source) -> list[Row]:
    """Return the rows of `judder score --format readings`. Without a bundle they have no score and no zone."""
    return _rows(bundle, sources, lambda scored: scored.readings)


def _rows(
    bundle: BundleOrPath | None, sources: Sequence[Source], pick: Callable[[Scored], Iterable[msgspec.Struct]]
) -> list[Row]:
    model = None if bundle is None else Model(bundle if isinstance(bundle, Bundle) else Bundle.load(bundle))
    rows = []
    for name, frames in _recordings(sources):
        origin_ns = next(iter(frames)).start_ns
        for scored in score_frames(frames, lambda _: model):
            rows += [file_row(message, name, origin_ns) for message in pick(scored)]
    plain: list[Row] = msgspec.to_builtins(rows)
    return plain


def _material(name: str, frames: Iterable[Frame]) -> Material:
    return Material(Path(name).name, lambda: frames)


def _recordings(sources: Sequence[Source]) -> Iterator[tuple[str, Iterable[Frame]]]:
    """Yield each recording with its name. Those in memory are called frames, frames-2, and so on."""
    in_memory = 0
    for source in sources:
        for part in _parts(source):
            if isinstance(part, list):
                in_memory += 1
                yield "frames" if in_memory == 1 else f"frames-{in_memory}", part
            else:
                yield from ((path, Recording(path)) for path in find_recordings(str(part)))


def _parts(source: Source) -> list[str | PathLike[str] | list[Frame]]:
    """Frames in a list are one recording, until one starts over, as each that comes from an array does."""
    if isinstance(source, str | PathLike):
        return [source]
    if isinstance(source, Frame):
        return [[source]]
    parts: list[str | PathLike[str] | list[Frame]] = []
    for item in source:
        if isinstance(item, Frame) and parts and isinstance(parts[-1], list) and not _starts_over(item, parts[-1][-1]):
            parts[-1].append(item)
        else:
            parts += _parts(item)
    return parts


def _starts_over(frame: Frame, before: Frame) -> bool:
    """A new burst takes the counter back, and a late stamp the time. Only another recording takes back both."""
    counter_goes_back = frame.first_sample < before.first_sample + before.length
    return frame.sensor == before.sensor and counter_goes_back and frame.start_ns < before.end_ns - _SLACK_NS

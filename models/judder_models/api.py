"""judder for notebooks: `read`, `from_array`, `train`, `score`, `events` and `readings`. See docs/python.md.

A source is the path of a recording or of a folder of them, a frame, or a list of sources. Bad input raises
`judder.errors.InputError`.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from judder.errors import InputError
from judder.messages.checks import check_rate
from judder.messages.file_rows import file_row
from judder.messages.frames import Frame
from judder.messages.runs import group_runs
from judder.recordings import ReadOptions, Recording
from judder.recordings.file_errors import text_of_path
from judder.recordings.folders import find_recordings
from judder.units import NS_PER_US
from judder_models.bundle import Bundle
from judder_models.networks.optimisation import Schedule
from judder_models.scoring.scorer import Model, Scored, score_frames
from judder_models.training import trainer
from judder_models.training.corpus import TrainingSource

Source = str | PathLike[str] | Frame | Sequence["Source"]
BundleOrPath = Bundle | str | PathLike[str]
Row = dict[str, Any]  # a message as plain Python values
_PathOrFrames = str | PathLike[str] | list[Frame]

_AXES = "xyz"
_TIME_ROUNDING_NS = NS_PER_US  # by which bursts that follow each other with no pause may seem to overlap


def read(path: str | PathLike[str], **options: Any) -> list[Frame]:
    """Return one frame for each unbroken run of samples in a recording. The options are those of `ReadOptions`."""
    recording = Recording(path, ReadOptions(**options))
    return [Frame.joined(run) for run in group_runs(recording)]


def from_array(samples: ArrayLike, *, rate_hz: float, **conditions: ArrayLike) -> Frame:
    """Wrap `(axes, n)` or `(n,)` samples in m/s². A condition, such as `throttle`, is one number or `n` of them."""
    array = np.atleast_2d(np.asarray(samples, np.float32))
    if array.ndim != 2 or not 1 <= len(array) <= len(_AXES) or not array.size:
        raise InputError(f"samples must have the shape (axes, n) with one to three axes, not {array.shape}")
    axis_count, length = array.shape
    return Frame(
        sensor="array",
        start_ns=0,
        first_sample=0,
        rate_hz=check_rate(float(rate_hz)),
        axes=_AXES[:axis_count],
        samples=array,
        conditions={name: np.full(length, value, np.float32) for name, value in conditions.items()},
    )


def train(*sources: Source, parent: Bundle | None = None, epochs: int = 20, seed: int = 0, **options: Any) -> Bundle:
    """Learn a bundle from healthy sources. With a `parent`, keep its network and learn only a baseline.

    Further options are `detector`, `sensitivity` and `zones_mm_s`.
    """
    healthy = [recording.as_training_source() for recording in _recordings(sources)]
    return trainer.train(healthy, parent=parent, schedule=Schedule(epochs=epochs, seed=seed), **options)


def score(bundle: BundleOrPath, *sources: Source) -> list[Row]:
    """Return the rows of `judder score --format jsonl`, one for each window, ready for `pandas.DataFrame`."""
    return _rows(bundle, sources, lambda scored: scored.results)


def events(bundle: BundleOrPath, *sources: Source) -> list[Row]:
    """Return the rows of `judder score --format events`: incidents and notices, as they open, worsen and close."""
    return _rows(bundle, sources, Scored.episodes)


def readings(bundle: BundleOrPath | None, *sources: Source) -> list[Row]:
    """Return the rows of `judder score --format readings`. Without a bundle they have no score and no zone."""
    return _rows(bundle, sources, lambda scored: scored.readings)


def _rows(
    bundle: BundleOrPath | None, sources: Sequence[Source], messages_of: Callable[[Scored], Iterable[msgspec.Struct]]
) -> list[Row]:
    """Score each recording from a fresh start, and return the chosen messages with their place in it."""
    model = _model_of(bundle)
    messages = []
    for name, frames in _recordings(sources):
        origin_ns = next(iter(frames)).start_ns
        for scored in score_frames(frames, lambda _: model):
            messages += [file_row(message, name, origin_ns) for message in messages_of(scored)]
    rows: list[Row] = msgspec.to_builtins(messages)
    return rows


def _model_of(bundle: BundleOrPath | None) -> Model | None:
    if bundle is None:
        return None
    if isinstance(bundle, Bundle):
        return Model(bundle)
    return Model(Bundle.load(bundle))


class _NamedRecording(NamedTuple):
    name: str
    frames: Iterable[Frame]  # can be read more than once

    def as_training_source(self) -> TrainingSource:
        return TrainingSource(Path(self.name).name, lambda: self.frames)


def _recordings(sources: Sequence[Source]) -> Iterator[_NamedRecording]:
    """Yield each recording. A file is named by its path, and those in memory are frames, frames-2, and so on."""
    in_memory = 0
    for source in sources:
        for part in _flatten(source):
            if isinstance(part, list):
                in_memory += 1
                name = "frames" if in_memory == 1 else f"frames-{in_memory}"
                yield _NamedRecording(name, part)
            else:
                for path in find_recordings(str(part)):
                    yield _NamedRecording(text_of_path(path), Recording(path))


def _flatten(source: Source) -> list[_PathOrFrames]:
    """Return the paths in a source, and its frames as one list for each recording.

    Frames in a list are one recording until one starts over, as each that comes from an array does.
    """
    if isinstance(source, str | PathLike):
        return [source]
    if isinstance(source, Frame):
        return [[source]]
    parts: list[_PathOrFrames] = []
    for item in source:
        last_part = parts[-1] if parts else None
        if isinstance(item, Frame) and isinstance(last_part, list) and not _starts_over(item, last_part[-1]):
            last_part.append(item)
        else:
            parts += _flatten(item)
    return parts


def _starts_over(frame: Frame, previous: Frame) -> bool:
    """A new burst takes the counter back, and a late stamp takes the time back. Only another recording does both."""
    counter_goes_back = frame.first_sample < previous.first_sample + previous.length
    time_goes_back = frame.start_ns < previous.end_ns - _TIME_ROUNDING_NS
    return frame.sensor == previous.sensor and counter_goes_back and time_goes_back

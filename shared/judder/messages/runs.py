"""Sequences of frames: grouped into runs, or cut to a span of time."""

from collections.abc import Callable, Iterable, Iterator

from judder.messages.frames import Frame
from judder.moments import Span


def group_runs(
    frames: Iterable[Frame], belongs_after: Callable[[Frame, Frame], bool] = Frame.runs_into
) -> Iterator[list[Frame]]:
    """Yield the frames of each run, in order. By default a run is unbroken, so `Frame.joined` can make it one frame.

    `belongs_after(previous, frame)` says whether a frame continues the run of the one before.
    """
    run: list[Frame] = []
    for frame in frames:
        if run and not belongs_after(run[-1], frame):
            yield run
            run = []
        run.append(frame)
    if run:
        yield run


def during(frames: Iterable[Frame], span: Span) -> Iterator[Frame]:
    """Yield the part of each frame that lies in the span."""
    for frame in frames:
        if part := frame.during(span):
            yield part

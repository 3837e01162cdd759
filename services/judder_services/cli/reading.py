"""The reading options, which every command that reads a recording shares."""

import functools
import inspect
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

from judder.errors import InputError
from judder_services.runtime.terminal import printable, say

if TYPE_CHECKING:
    from judder.recordings import Entry, Recording
    from judder_models.research.augmentation import Segment
    from judder_models.training.corpus import TrainingSource


class _Flag(NamedTuple):
    field: str  # of `ReadOptions`
    type: Any
    spelling: str
    help: str


_FLAGS = (
    _Flag("rate_hz", float, "--rate", "Sample rate in Hz, for a file with no time column."),
    _Flag("unit", str, "--unit", "g or m/s2, where the file does not say."),
    _Flag("scale", float, "--scale", "Units in one stored count."),
    _Flag("columns", str, "--columns", "What the columns are: t,x,y,z (_ skips one), or by name: x=NAME,..."),
    _Flag("time_unit", str, "--time-unit", "s, ms, us or ns, where the file does not say."),
    _Flag("select", str, "--select", "Which sensor, of a file that holds several."),
    _Flag("imu", int, "--imu", "Which IMU of a flight log, from 0; the fastest by default."),
)


class Reader:
    """Opens recordings with the user's options, and prints each of their notes once."""

    def __init__(self, options: dict[str, Any]) -> None:
        from judder.recordings import ReadOptions

        self._options = ReadOptions(**options)
        self._opened: list[Recording] = []  # since notes were last printed
        self._printed_notes: set[str] = set()

    def open(self, path: str | Path) -> "Recording":
        """Open one file. Its notes are complete, and worth printing, only once it has been read."""
        from judder.recordings import Recording

        recording = Recording(path, self._options)
        self._opened.append(recording)
        return recording

    def entries(self, files: Sequence[Path] | None, manifest: Path | None) -> "list[Entry]":
        """List the recordings that a command was given, either as files and folders or in a manifest."""
        from judder.recordings import Entry, read_manifest

        if manifest and not files:
            return read_manifest(manifest)
        if files and not manifest:
            return [Entry(Path(found)) for found in _recordings_among(files)]
        raise InputError("give either recordings or --manifest")

    def plateaus(self, entries: "Sequence[Entry]") -> "list[Segment]":
        """Read these recordings, and cut them into stretches of steady throttle."""
        from judder_models.research.augmentation import cut_plateaus

        labelled_frames = ((str(entry.path), entry.label, entry.clip(self.open(entry.path))) for entry in entries)
        segments = cut_plateaus(labelled_frames)
        self.print_notes()
        return segments

    def healthy_sources(self, entries: "Sequence[Entry]") -> "list[TrainingSource]":
        """Open the recordings that may be trained on, and say how many may not."""
        from judder_models.training.corpus import TrainingSource

        sources = [TrainingSource.of(entry, self.open(entry.path)) for entry in entries if entry.is_healthy]
        if not sources:
            raise InputError("no recording is labelled healthy")
        if left_out := len(entries) - len(sources):
            say(f"note: {left_out} recordings are not labelled healthy and are not trained on")
        return sources

    def print_notes(self) -> None:
        """Print what was inferred or left out in the files opened since the last call, unless it was said before."""
        for recording in self._opened:
            for note in recording.notes:
                if note not in self._printed_notes:
                    self._printed_notes.add(note)
                    say(printable(f"note: {recording.name}: {note}"))
        self._opened = []


def _recordings_among(files: Sequence[Path]) -> list[str]:
    """A folder with no recording gets a note, or an error if no other argument has any either."""
    from judder.recordings.folders import find_recordings

    found = []
    errors = []
    for path in files:
        try:
            found += find_recordings(str(path))
        except InputError as error:
            errors.append(error)
    if not found:
        raise errors[0]
    for empty in errors:
        say(printable(f"note: {empty}"))
    return found


def reads_recordings(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the reading options, in place of its parameter `reader`.

    typer has no groups of options. It reads a function's signature, so the flags are added to that.
    """

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        values = {flag.field: arguments.pop(flag.field) for flag in _FLAGS}
        given = {field: value for field, value in values.items() if value is not None}
        command(**arguments, reader=Reader(given))

    own_parameters = inspect.signature(command).parameters.values()
    parameters = [parameter for parameter in own_parameters if parameter.name != "reader"]
    parameters += map(_as_parameter, _FLAGS)
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _as_parameter(flag: _Flag) -> inspect.Parameter:
    annotation = Annotated[flag.type | None, typer.Option(flag.spelling, help=flag.help)]  # type: ignore[name-defined]
    return inspect.Parameter(flag.field, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)

"""The reading options, which every command that reads a recording shares."""

import functools
import inspect
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from judder.errors import InputError
from judder_services.runtime.terminal import printable, say

if TYPE_CHECKING:
    from judder.recordings import Entry, Recording
    from judder_models.research.augmentation import Segment
    from judder_models.training.corpus import Material

_OPTIONS: dict[str, tuple[Any, str, str]] = {
    "rate_hz": (float, "--rate", "Sample rate in Hz, for a file with no time column."),
    "unit": (str, "--unit", "g or m/s2, where the file does not say."),
    "scale": (float, "--scale", "Units in one stored count."),
    "columns": (str, "--columns", "What the columns are: t,x,y,z (_ skips one), or by name: x=NAME,..."),
    "time_unit": (str, "--time-unit", "s, ms, us or ns, where the file does not say."),
    "imu": (int, "--imu", "Which IMU of a flight log, from 0; the fastest by default."),
}


class Reader:
    """Opens recordings with the user's options, and passes on each of their notes once."""

    def __init__(self, options: dict[str, Any]) -> None:
        from judder.recordings import ReadOptions

        self.options = ReadOptions(**options)
        self._opened: list[Recording] = []
        self._said: set[str] = set()

    def open(self, path: object) -> "Recording":
        from judder.recordings import Recording

        self._opened.append(Recording(str(path), self.options))
        return self._opened[-1]

    def entries(self, files: "Sequence[Path] | None", manifest: Path | None) -> "list[Entry]":
        from judder.recordings import Entry, read_manifest
        from judder.recordings.formats import find_recordings

        if bool(files) == bool(manifest):
            raise InputError("give either recordings or --manifest")
        return (
            read_manifest(manifest)
            if manifest
            else [Entry(Path(found)) for path in files or () for found in find_recordings(str(path))]
        )

    def plateaus(self, entries: "Sequence[Entry]") -> "list[Segment]":
        from judder_models.research.augmentation import plateaus

        segments = plateaus((str(entry.path), entry.label, entry.clip(self.open(entry.path))) for entry in entries)
        self.report()
        return segments

    def healthy(self, entries: "Sequence[Entry]") -> "list[Material]":
        from judder_models.training.corpus import Material

        materials = [Material.of(entry, self.open(entry.path)) for entry in entries if entry.is_healthy]
        if not materials:
            raise InputError("no recording is labelled healthy")
        if len(materials) < len(entries):
            say(f"note: {len(entries) - len(materials)} recordings are not labelled healthy and are not trained on")
        return materials

    def report(self) -> None:
        for recording in self._opened:
            for note in recording.notes:
                if note not in self._said:
                    self._said.add(note)
                    say(printable(f"note: {recording.name}: {note}"))
        self._opened = []


def reads_recordings(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the reading options, in place of its parameter `reader`."""

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        given = {name: value for name in _OPTIONS if (value := arguments.pop(name)) is not None}
        command(**arguments, reader=Reader(given))

    parameters = [p for p in inspect.signature(command).parameters.values() if p.name != "reader"]
    for name, (kind, flag, text) in _OPTIONS.items():
        annotation = Annotated[kind | None, typer.Option(flag, help=text)]  # type: ignore[valid-type]
        parameters.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation))
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run

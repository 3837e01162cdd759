"""Checks recordings, each by its own machine's description."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from judder.errors import InputError
from judder.machines.parts import Parts
from judder.recordings import Recording
from judder.recordings.folders import find_recordings
from judder_models.checking.check import Check, check
from judder_models.scoring.scorer import Model
from judder_services.offline.descriptions import Descriptions
from judder_services.runtime.exit_status import ExitStatus


@dataclass
class FileChecking:
    """One run over any number of files. A file that cannot be read does not stop the others."""

    descriptions: Descriptions
    overrides: dict[str, Any]  # fields of `Parts`, which count for more than the machines file
    model: Model | None
    open_recording: Callable[[str], Recording]
    on_error: Callable[[InputError], None]
    checks: list[Check] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # why each file could not be read

    def run(self, files_or_folders: Iterable[str]) -> Iterator[Check]:
        """Yield each recording's check as soon as it is done."""
        for file_or_folder in files_or_folders:
            try:
                paths = find_recordings(file_or_folder)
            except InputError as error:
                self._add_problem(error)
                continue
            for path in paths:
                try:
                    recording = self.open_recording(path)
                    self.checks.append(check(recording, self._parts_of(recording), self.model))
                except InputError as error:
                    self._add_problem(error)
                else:
                    yield self.checks[-1]

    def exit_status(self) -> ExitStatus:
        """Sum up the run."""
        verdicts = {done.verdict for done in self.checks}
        return ExitStatus.of_run(
            has_alarm="stop" in verdicts, has_bad_input=bool(self.problems), is_well=verdicts == {"ok"}
        )

    def _parts_of(self, recording: Recording) -> Parts:
        return (self.descriptions.parts_of(recording) or Parts())._replace(**self.overrides)

    def _add_problem(self, error: InputError) -> None:
        self.problems.append(str(error))
        self.on_error(error)

"""Scores recordings, each from a fresh start, and sums them up."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from judder.errors import InputError
from judder.messages.frames import Frame
from judder.recordings import Recording
from judder.recordings.file_errors import text_of_path
from judder.recordings.folders import find_recordings
from judder_models.scoring.scorer import Model, Scored, score_frames
from judder_services.reports.report_data import ReportData
from judder_services.runtime.exit_status import ExitStatus


@dataclass
class FileScoring:
    """One run over any number of files. A file that cannot be read does not stop the others."""

    model: Model
    open_recording: Callable[[str], Recording]
    on_batch: Callable[[Scored, Recording], None]  # is given each batch as soon as it is scored
    on_error: Callable[[InputError], None]
    with_pictures: bool
    recordings: list[ReportData] = field(default_factory=list)  # those that have a conclusion
    problems: list[str] = field(default_factory=list)  # why each file could not be read

    def find(self, file_or_folder: str) -> list[str]:
        """Return the files that an argument stands for. A folder with none is added to `problems`."""
        try:
            return find_recordings(file_or_folder)
        except InputError as error:
            self._add_problem(error)
            return []

    def score(self, path: str) -> None:
        """Score one file, and add it to `recordings`, to `problems` or to both."""
        data = ReportData(text_of_path(path), self.model, with_pictures=self.with_pictures)
        try:
            recording = self.open_recording(path)
            for scored in score_frames(_noted(recording, data), self.model):
                data.add_scored(scored)
                self.on_batch(scored, recording)
        except InputError as error:
            self._add_problem(error)
            if not data.summary.incidents:  # an alarm stands, even if the rest of its file is torn
                return
        self.recordings.append(data)

    def exit_status(self) -> ExitStatus:
        """Sum up the run. An alarm is never hidden behind another status."""
        words = {recording.conclude().word for recording in self.recordings}
        if "fault" in words:
            return ExitStatus.ALARM
        if self.problems:
            return ExitStatus.BAD_INPUT
        return ExitStatus.OK if words == {"fine"} else ExitStatus.NEEDS_A_LOOK

    def _add_problem(self, error: InputError) -> None:
        self.problems.append(str(error))
        self.on_error(error)


def _noted(recording: Recording, data: ReportData) -> Iterator[Frame]:
    for frame in recording:
        data.add_frame(frame)
        yield frame

"""What the scorer keeps of each sensor, on its state topic."""

import msgspec

from judder.messages.frames import Replay
from judder_models.scoring.tracks import Track
from judder_services.bus.state_format import PlainState, StateFormat
from judder_services.bus.topics import Topic
from judder_services.scorer.status import Status

_SETTLED_WINDOWS = 100  # after which a running mean has forgotten how it began


class SensorState(msgspec.Struct):
    """One sensor's scoring. The console reads `status` from it."""

    track: Track = msgspec.field(default_factory=Track)
    applied: tuple[int, int] = (0, 0)  # epoch and index of the last window
    status: Status | None = None  # None until a window of the present is scored, and once it is retired
    replay: Replay | None = None  # the mark of the last window

    def essentials(self) -> "SensorState":
        """Return a copy that keeps only the status, the incident and the notice."""
        return msgspec.structs.replace(self, track=self.track.essentials())


def _from_version_1(state: PlainState) -> None:
    """Version 1 listed the onset of each recent fault. Its last six rises were of other indicators, and lapse."""
    state["track"]["context"]["memory"]["deviation_windows"] = _SETTLED_WINDOWS
    persistence = state["track"]["persistence"]
    onsets_ns = [onset_ns for onset_ns in persistence.pop("recent") if onset_ns is not None]
    if onsets_ns:
        persistence["faults"] = {"windows": len(onsets_ns), "since_ns": onsets_ns[0]}
    if incident := persistence["incident"]:
        persistence["sent_score"] = incident["peak_score"]
        persistence["evidence_rank"] = incident["peak_score"]
        persistence["sent_cause"] = bool(incident["evidence"] and incident["evidence"]["cause"])


SENSORS = StateFormat(Topic.SCORER_STATE, SensorState, [_from_version_1])

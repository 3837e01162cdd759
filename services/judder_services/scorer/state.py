"""What the scorer keeps of each sensor, on its state topic."""

from typing import Any

import msgspec

from judder.messages.frames import Replay
from judder_models.scoring.tracks import Track
from judder_services.bus.state_format import StateFormat
from judder_services.bus.topics import Topic
from judder_services.scorer.status import Status

_SETTLED_WINDOWS = 100  # after which a running mean has forgotten how it began


class SensorState(msgspec.Struct):
    track: Track = msgspec.field(default_factory=Track)
    applied: tuple[int, int] = (0, 0)  # epoch and index of the last window
    status: Status | None = None
    replay: Replay | None = None

    def shed(self) -> "SensorState":
        return msgspec.structs.replace(self, track=self.track.shed())


def _from_version_1(state: dict[str, Any]) -> None:
    """Version 1 listed the onset of each recent fault. Its last six rises were of other indicators, and lapse."""
    state["track"]["context"]["memory"]["deviation_windows"] = _SETTLED_WINDOWS
    persistence = state["track"]["persistence"]
    if onsets_ns := [onset_ns for onset_ns in persistence.pop("recent") if onset_ns is not None]:
        persistence["faults"] = {"windows": len(onsets_ns), "since_ns": onsets_ns[0]}
    if incident := persistence["incident"]:
        persistence["sent_score"] = persistence["evidence_rank"] = incident["peak_score"]
        persistence["sent_cause"] = bool(incident["evidence"] and incident["evidence"]["cause"])


SENSORS = StateFormat(Topic.SCORER_STATE, SensorState, [_from_version_1])

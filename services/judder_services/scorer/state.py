"""What the scorer keeps of each sensor, on its state topic."""

import msgspec

from judder.messages.frames import Replay
from judder_models.scoring.tracks import Track
from judder_services.bus.state_format import StateFormat
from judder_services.scorer.shown_state import MIGRATIONS, SHOWN, ShownState


class SensorState(ShownState):
    """One sensor's scoring."""

    track: Track = msgspec.field(default_factory=Track)
    applied: tuple[int, int] = (0, 0)  # epoch and index of the last window
    replay: Replay | None = None  # the mark of the last window

    def essentials(self) -> "SensorState":
        """Return a copy that keeps only the status, the incident and the notice."""
        return msgspec.structs.replace(self, track=self.track.essentials())


SENSORS = StateFormat(SHOWN.topic, SensorState, MIGRATIONS)

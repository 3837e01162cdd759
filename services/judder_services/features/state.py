"""What the features service keeps: each sensor's windowing, and each partition's count of frames."""

from typing import Literal

import msgspec

from judder.windowing.profile import Profile
from judder.windowing.segmenter import Segmenter
from judder_services.bus.interface import Record
from judder_services.bus.state_format import PlainState, StateFormat
from judder_services.bus.topics import Topic

Outcome = Literal["scored", "repeat", "rejected"]


class Applied(msgspec.Struct):
    """How far a state has got in its partition. The offsets that are committed may lag behind that."""

    offset: int = -1
    latest_ms: int | None = None  # the latest timestamp so far; version 1 did not keep it

    def includes(self, record: Record, end: int) -> bool:
        """Say whether the state has had this record. `end` is the partition's end offset as it was assigned.

        An offset past that end, or a later timestamp, shows that the topic has been made anew.
        """
        is_no_later = self.latest_ms is None or record.timestamp <= self.latest_ms
        return record.offset <= self.offset < end and is_no_later

    def advance(self, record: Record) -> None:
        """Note that the state now has this record."""
        self.offset = record.offset
        self.latest_ms = max(self.latest_ms or 0, record.timestamp)


class SensorState(msgspec.Struct):
    """One sensor's windowing, and the bundle that its windows are cut for."""

    segmenter: Segmenter = msgspec.field(default_factory=Segmenter)
    applied: Applied = msgspec.field(default_factory=Applied)
    model: str | None = None  # the bundle's id
    profile: Profile | None = None
    epoch: int = 0  # when the bundle was chosen, in Unix nanoseconds

    def essentials(self) -> "SensorState":
        """Return a copy without the samples."""
        return msgspec.structs.replace(self, segmenter=self.segmenter.essentials())


class Counts(msgspec.Struct):
    """It is stored before the sensors' states, so a frame that they have applied is always counted, and only once."""

    applied: Applied = msgspec.field(default_factory=Applied)
    frames: dict[Outcome, int] = {}

    def essentials(self) -> "Counts":
        """Return the counts whole, since they are always small."""
        return self


def _from_version_1(state: PlainState) -> None:
    """Version 1 had one lane, numbered a lookback's windows across stretches, and knew old frames only by time."""
    state["applied"] = {"offset": state.pop("offset")}
    segmenter = state["segmenter"]
    stretch = segmenter.pop("stretch")
    if stretch:
        segmenter["live"] = {"stretch": stretch, "finder": segmenter.pop("finder")}
        if lookback := stretch.get("lookback"):
            lookback["index"] += stretch["windows"] - segmenter["windows"]


SENSORS = StateFormat(Topic.FEATURES_STATE, SensorState, [_from_version_1])
COUNTS = StateFormat(Topic.COUNTS_STATE, Counts)

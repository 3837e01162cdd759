"""The part of the scorer's state that others read. It imports none of the scoring, so the console stays small."""

from typing import Self

import msgspec

from judder_services.bus.state_format import PlainState, StateFormat
from judder_services.bus.topics import Topic
from judder_services.scorer.status import Status

_SETTLED_WINDOWS = 100  # after which a running mean has forgotten how it began


class ShownState(msgspec.Struct):
    """The scorer's `SensorState` extends it."""

    status: Status | None = None  # None until a window of the present is scored, and once it is retired

    def essentials(self) -> Self:
        """Return all of it."""
        return self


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


MIGRATIONS = (_from_version_1,)  # of the whole state
SHOWN = StateFormat(Topic.SCORER_STATE, ShownState, MIGRATIONS)

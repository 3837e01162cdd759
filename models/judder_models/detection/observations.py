"""The seam between the network, a detector and the verdict."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, Protocol

import numpy as np

from judder.arrays import Array, Floats
from judder.messages.features import Features, Level
from judder.windowing.profile import Profile

Memory = dict[str, Array]  # what a detector keeps for one sensor from window to window


@dataclass
class Observations:
    """Whole windows of one profile, as arrays with a row for each window and then one for each of its axes."""

    profile: Profile
    features: Sequence[Features]
    live: Array  # false for an axis that is dead or missing
    error: Floats  # of the network
    residual: Floats

    @cached_property
    def levels(self) -> Floats:
        return levels_of(self.features, self.profile.axes)


def levels_of(features: Sequence[Features], axes: str) -> Floats:
    """Stack the level figures by these axes, with zeros for one that a window lacks."""
    levels = np.zeros((len(features), len(axes), len(Level)), np.float32)
    for row, item in zip(levels, features, strict=True):
        if item.window.axes == axes:
            row[:] = item.levels
        else:
            for axis in set(axes) & set(item.window.axes):
                row[axes.index(axis)] = item.levels[item.window.axes.index(axis)]
    return levels


class Finding(NamedTuple):
    """A detector's view of one window. Both numbers are scaled so that 1 is the limit."""

    score: float | None
    novelty: float | None
    state: Literal["running", "idle", "unfamiliar"] = "running"
    reason: str | None = None


class Detector(Protocol):
    def __init__(self, profile: Profile, baseline: dict[str, Array]) -> None: ...

    @staticmethod
    def calibrate(healthy: Observations, held_out: Array) -> dict[str, Array]:
        """Return a baseline. Its limits come from the `held_out` windows, which the network has not seen."""

    def assess(self, observed: Observations, memories: Sequence[Memory]) -> list[Finding]:
        """Judge windows in order. `memories[i]` belongs to the sensor of window i."""

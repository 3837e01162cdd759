"""What is wrong with a machine, as far as that can be said without a baseline."""

from typing import Literal

import msgspec

Fault = Literal[
    "outer_race",
    "inner_race",
    "rolling_element",
    "cage",
    "bearing_like",
    "gear_mesh",
    "imbalance",
    "misalignment",
    "looseness",
    "vibration_level",
    "clipping",
    "impact",
    "motor_effort",
    "rise",
    "change",
    "sensor",
]
Action = Literal["stop", "inspect", "ok"]  # the most urgent first
Zones = tuple[float, float, float]  # the velocities at which zones B, C and D begin, in mm/s


class Finding(msgspec.Struct, kw_only=True, omit_defaults=True):
    """One named fault, with those of the figures that show it."""

    fault: Fault
    verdict: Action  # that it alone would give
    text: str  # what was seen, and what to do
    axis: str | None = None
    at_s: float | None = None  # from the start of the recording
    # Of lines in a spectrum
    order: float | None = None  # of the first, in multiples of the shaft's speed
    lines_hz: list[float] = []  # at the mean speed
    height_db: float = 0.0  # of the highest, over the spectrum around it
    band_hz: tuple[float, float] | None = None  # that was demodulated, or in which a velocity was measured
    velocity_mm_s: float | None = None  # RMS
    # Of a flight
    level_ms2: float | None = None  # an impact's peak, or the autopilot's measure of vibration
    clipped_samples: int | None = None
    motor: int | None = None  # in the autopilot's own numbering, from 1
    ratio: float | None = None  # to the baseline


class MachineView(msgspec.Struct):
    """What a description of the machine adds to one window."""

    name: str | None  # None if it was described by options alone
    zones_mm_s: Zones | None = None
    findings: list[Finding] | None = None  # those that stand; None until the running machine has been examined

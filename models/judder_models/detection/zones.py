"""The zones of ISO 20816, from limits that the user gives."""

from bisect import bisect
from typing import Final

from judder.dsp.velocity import USUAL_LOWEST_HZ, Band
from judder.messages.results import Zone

Zones = tuple[float, float, float]  # the velocities at which zones B, C and D begin, in mm/s
_NAMES: Final = ("A", "B", "C", "D")


def zone_of(velocity_mm_s: float, band_hz: Band | None, shaft_hz: float | None, zones: Zones | None) -> Zone | None:
    """Return None where the band misses the shaft, or may do: a rough machine would then pass for a good one."""
    if not zones or not band_hz:
        return None
    low_hz, high_hz = band_hz
    holds_shaft = low_hz < shaft_hz < high_hz if shaft_hz else low_hz <= USUAL_LOWEST_HZ
    return _NAMES[bisect(zones, velocity_mm_s)] if holds_shaft else None

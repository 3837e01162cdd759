"""The zones of ISO 20816, from limits that the user gives."""

from bisect import bisect
from typing import Final

from judder.dsp.velocity import SLOW_LOWEST_HZ, USUAL_LOWEST_HZ, Band, velocity_rms
from judder.messages.features import Spectrum
from judder.messages.results import Zone

Zones = tuple[float, float, float]  # the velocities at which zones B, C and D begin, in mm/s
_NAMES: Final = ("A", "B", "C", "D")


def zone_of(
    velocity_mm_s: float, band_hz: Band | None, shaft_hz: float | None, zones: Zones | None, spectrum: Spectrum | None
) -> Zone | None:
    """Return None where the band misses the shaft, or may do: a rough machine would then pass for a good one."""
    if not zones or not band_hz or not spectrum:
        return None
    low_hz, high_hz = band_hz
    zone = bisect(zones, velocity_mm_s)
    if shaft_hz:
        return _NAMES[zone] if low_hz < shaft_hz < high_hz else None
    if low_hz > USUAL_LOWEST_HZ:
        return None
    # What lies just below the band is a slow shaft or a manoeuvre. If it would be a worse zone, a good one is no proof.
    below_mm_s = velocity_rms(spectrum.amplitudes, spectrum.bin_hz, (SLOW_LOWEST_HZ, low_hz)).max()
    return None if zone < min(bisect(zones, below_mm_s), _NAMES.index("C")) else _NAMES[zone]

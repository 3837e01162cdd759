"""The zones of ISO 20816, from limits that the user gives."""

from bisect import bisect
from typing import Final

from judder.dsp.velocity import SLOW_LOWEST_HZ, USUAL_LOWEST_HZ, Band, velocity_rms
from judder.messages.features import Spectrum
from judder.messages.results import Zone

Zones = tuple[float, float, float]  # the velocities at which zones B, C and D begin, in mm/s
FAULT_ZONES: Final = ("C", "D")
_NAMES: Final = ("A", "B", "C", "D")
_USUAL_HIGHEST_SHAFT_HZ = 60.0  # that of a two-pole motor on the mains; a band that ends lower may miss the shaft


def zone_of(
    velocity_mm_s: float,
    zones_mm_s: Zones | None,
    *,
    band_hz: Band | None,
    shaft_hz: float | None,
    spectrum: Spectrum | None,
) -> Zone | None:
    """Return the zone of a velocity RMS that was measured in this band of this spectrum.

    There is none where the band misses the shaft, or may do, since a rough machine would then pass for a good one.
    """
    if not zones_mm_s or not band_hz or not spectrum:
        return None
    low_hz, high_hz = band_hz
    zone = _zone_at(velocity_mm_s, zones_mm_s)
    if shaft_hz:
        return zone if low_hz < shaft_hz < high_hz else None
    if low_hz > USUAL_LOWEST_HZ:
        return None
    if zone in FAULT_ZONES:
        return zone
    if high_hz < _USUAL_HIGHEST_SHAFT_HZ:
        return None
    # What lies just below the band is a slow shaft or a manoeuvre. If it would be a worse zone, a good one is no proof.
    below_band_mm_s = velocity_rms(spectrum.amplitudes, spectrum.bin_hz, (SLOW_LOWEST_HZ, low_hz)).max()
    is_worse_below = _zone_at(below_band_mm_s, zones_mm_s) > zone
    return None if is_worse_below else zone


def _zone_at(velocity_mm_s: float, zones_mm_s: Zones) -> Zone:
    return _NAMES[bisect(zones_mm_s, velocity_mm_s)]

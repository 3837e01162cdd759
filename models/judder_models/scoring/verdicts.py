"""One verdict from a detector's finding, the velocity's zone and the sensor's health."""

from functools import lru_cache

import numpy as np

from judder.dsp.spectra import OCTAVES
from judder.messages.features import Features, Window
from judder.messages.results import Result, Verdict
from judder.window_figures import Level
from judder_models.detectors.interface import Finding
from judder_models.measures.health import Health
from judder_models.measures.zones import FAULT_ZONES, Zones, zone_of

_REPORTED_LEVELS = np.array([Level.RMS, Level.PEAK, Level.VELOCITY_RMS])
_NO_FINDING = Finding(score=None, novelty=None)


def result_of(item: Features, finding: Finding | None, health: Health) -> Result:
    """Return a window's result, as yet with no zone, impact, incident or notice. `finding` is None without a model."""
    window = item.window
    verdict, reason = _verdict_and_reason(window, finding, health)
    found = finding or _NO_FINDING
    rms_ms2, peak_ms2, velocity_mm_s = item.levels.take(_REPORTED_LEVELS, axis=1).T.astype(float).round(6).tolist()
    return Result(
        sensor=window.sensor,
        start_ns=window.start_ns,
        end_ns=window.end_ns,
        score=found.score,
        novelty=found.novelty,
        verdict=verdict,
        model=window.model if finding else None,
        reason=reason,
        evidence=found.evidence,
        regions=tuple(found.regions),
        rising=found.is_rising,
        too_short=found.is_too_short,
        shaft_hz=found.shaft_hz or window.given_shaft_hz,
        conditions=window.conditions,
        axes=window.axes,
        rms_ms2=rms_ms2,
        peak_ms2=peak_ms2,
        crest=[round(peak / rms, 3) if rms else 0.0 for peak, rms in zip(peak_ms2, rms_ms2, strict=True)],
        velocity_mm_s=velocity_mm_s if item.velocity_band_hz else None,
        velocity_band_hz=item.velocity_band_hz,
        octaves_ms2=dict(zip(_octave_names(window.rate_hz), item.octaves_ms2, strict=False)),
        lost_samples=window.lost_samples,
        glitches=item.glitches,
        late=window.timing == "late",
        gravity_ratio=None if health.has_true_scale else round(health.gravity_ratio, 3),
        replay=window.replay is not None,
        overwrite=window.replay is not None and window.replay.overwrite,
    )


def _verdict_and_reason(window: Window, finding: Finding | None, health: Health) -> tuple[Verdict, str | None]:
    """Take the first verdict that applies. A fault comes first: a machine that shakes can make its sensor clip."""
    if finding and finding.is_fault:
        return "fault", _joined(finding.reason, health.problem)
    if health.problem:
        return "sensor_fault", health.problem
    if finding is None:
        return "no_model", f"the scorer cannot load bundle {window.model}" if window.model else None
    if finding.state != "running":
        return finding.state, finding.reason
    if finding.novelty is not None and finding.novelty > 1:
        return "changed", finding.reason
    return "normal", finding.remark


def apply_zones(result: Result, item: Features, zones_mm_s: Zones, *, axes: str, health: Health) -> None:
    """Give a result its zone, from the live ones of these axes. Zones C and D make it a fault, whatever it was."""
    if not result.velocity_mm_s or health.is_uneven or not health.has_true_scale:
        return
    live_axes = health.live_axes(axes)
    live_velocities = [
        (velocity_mm_s, axis)
        for velocity_mm_s, axis in zip(result.velocity_mm_s, result.axes, strict=True)
        if axis in live_axes
    ]
    if not live_velocities:
        return

    velocity_mm_s, axis = max(live_velocities)
    spectrum = item.finest_spectrum
    zone = zone_of(
        velocity_mm_s, zones_mm_s, band_hz=result.velocity_band_hz, shaft_hz=result.shaft_hz, spectrum=spectrum
    )
    if zone in FAULT_ZONES:
        _, zone_c_mm_s, _ = zones_mm_s
        other_reason = result.reason if result.verdict == "fault" else health.problem
        result.reason = _joined(f"velocity RMS {velocity_mm_s:.1f} mm/s on axis {axis} is in zone {zone}", other_reason)
        result.score = max(result.score or 0.0, velocity_mm_s / zone_c_mm_s)
        result.verdict = "fault"
    if result.verdict != "sensor_fault":  # a sensor in trouble cannot show that the machine is in a good zone
        result.zone = zone


def _joined(*reasons: str | None) -> str:
    return "; ".join(filter(None, reasons))


@lru_cache(maxsize=256)
def _octave_names(rate_hz: float) -> list[str]:
    """Name each octave by its top in Hz, lowest first. With only two digits, a rate that wobbles makes no new names."""
    names = []
    for octave in range(OCTAVES, 0, -1):
        rounded_top_hz = float(f"{rate_hz / 2**octave:.2g}")
        names.append(f"{rounded_top_hz:g}")
    return names

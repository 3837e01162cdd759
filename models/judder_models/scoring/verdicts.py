"""One verdict from a detector's finding, the velocity's zone and the sensor's health."""

from functools import lru_cache

import numpy as np

from judder.dsp.spectra import OCTAVES
from judder.messages.features import Features
from judder.messages.results import Result, Verdict
from judder.window_figures import Level
from judder_models.detectors.interface import Finding
from judder_models.measures.health import Health
from judder_models.measures.zones import Zones, zone_of

_FIGURES = np.array([Level.RMS, Level.PEAK, Level.VELOCITY_RMS])


def decide(finding: Finding | None, health: Health) -> tuple[Verdict, str | None]:
    """`finding` is None without a model. A fault comes first: a machine that shakes can make its sensor clip."""
    if finding and finding.score is not None and finding.score > 1:
        return "fault", "; ".join(filter(None, (finding.reason, health.problem)))
    if health.problem:
        return "sensor_fault", health.problem
    if finding is None:
        return "no_model", None
    if finding.state != "running":
        return finding.state, finding.reason
    return ("changed", finding.reason) if (finding.novelty or 0) > 1 else ("normal", finding.remark)


def result_of(item: Features, finding: Finding | None, health: Health) -> Result:
    window = item.window
    verdict, reason = decide(finding, health)
    if verdict == "no_model" and window.model:
        reason = f"the scorer cannot load bundle {window.model}"
    rms, peak, velocity = item.levels.take(_FIGURES, 1).T.astype(float).round(6).tolist()
    return Result(
        sensor=window.sensor,
        start_ns=window.start_ns,
        end_ns=window.end_ns,
        score=finding and finding.score,
        novelty=finding and finding.novelty,
        verdict=verdict,
        model=window.model if finding else None,
        reason=reason,
        evidence=finding and finding.evidence,
        regions=tuple(finding.regions) if finding else (),
        rising=finding is not None and finding.rising,
        too_short=finding is not None and finding.too_short,
        shaft_hz=(finding and finding.shaft_hz) or window.given_shaft_hz,
        conditions=window.conditions,
        axes=window.axes,
        rms_ms2=rms,
        peak_ms2=peak,
        crest=[round(p / r, 3) if r else 0.0 for p, r in zip(peak, rms, strict=True)],
        velocity_mm_s=velocity if item.velocity_band_hz else None,
        velocity_band_hz=item.velocity_band_hz,
        octaves_ms2=dict(zip(_octave_names(window.rate_hz), item.octaves_ms2, strict=False)),
        lost_samples=window.lost_samples,
        glitches=item.glitches,
        late=window.timing == "late",
        gravity_ratio=None if health.gravity_ratio == 1 else round(health.gravity_ratio, 3),
        replay=window.replay is not None,
        overwrite=window.replay is not None and window.replay.overwrite,
    )


def apply_zones(result: Result, item: Features, axes: str, health: Health, zones: Zones, *, knocked: bool) -> None:
    """Give a result its zone, from the live ones of these axes. Zones C and D are faults, whatever the baseline says.

    The velocity of a knock is not the machine's, so a window that is `knocked` has no zone.
    """
    if not result.velocity_mm_s or knocked or health.rough or health.gravity_ratio != 1:
        return
    live_axes = health.live_axes(axes)
    velocities = [pair for pair in zip(result.velocity_mm_s, result.axes, strict=True) if pair[1] in live_axes]
    if not velocities:
        return
    velocity_mm_s, axis = max(velocities)
    zone = zone_of(velocity_mm_s, result.velocity_band_hz, result.shaft_hz, zones, item.finest_spectrum)
    if zone in ("C", "D"):
        words = f"velocity RMS {velocity_mm_s:.1f} mm/s on axis {axis} is in zone {zone}"
        others = result.reason if result.verdict == "fault" else health.problem
        result.reason = "; ".join(filter(None, (words, others)))
        result.score = max(result.score or 0.0, velocity_mm_s / zones[1])
        result.verdict = "fault"
    result.zone = zone if result.verdict != "sensor_fault" else None


@lru_cache(maxsize=256)
def _octave_names(rate_hz: float) -> list[str]:
    """Two digits, so that a rate that wobbles does not make new names."""
    return [f"{float(f'{rate_hz / 2**octave:.2g}'):g}" for octave in range(OCTAVES, 0, -1)]

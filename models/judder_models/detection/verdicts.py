"""One verdict from a detector's finding and the sensor's health."""

from bisect import bisect
from functools import lru_cache
from typing import Final

import numpy as np

from judder.dsp.levels import OCTAVES
from judder.messages.features import Features, Level
from judder.messages.results import Result, Verdict
from judder_models.detection.health import Health
from judder_models.detection.observations import Finding

Zones = tuple[float, float, float]  # the velocities at which zones B, C and D begin
_ZONES: Final = ("A", "B", "C", "D")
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
    return ("changed", finding.reason) if (finding.novelty or 0) > 1 else ("normal", None)


@lru_cache(maxsize=256)
def _octave_names(rate_hz: float) -> list[str]:
    """Two digits, so that a rate that wobbles does not make new names."""
    return [f"{float(f'{rate_hz / 2**octave:.2g}'):g}" for octave in range(OCTAVES, 0, -1)]


def result_of(item: Features, finding: Finding | None, health: Health, zones_mm_s: Zones | None = None) -> Result:
    window = item.window
    verdict, reason = decide(finding, health)
    if verdict == "no_model" and window.model:
        reason = f"the scorer cannot load bundle {window.model}"
    rms, peak, velocity = item.levels.take(_FIGURES, 1).T.astype(float).round(6).tolist()
    measured = item.velocity_band_hz and verdict != "sensor_fault"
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
        shaft_hz=finding and finding.shaft_hz,
        conditions=window.conditions,
        axes=window.axes,
        rms_ms2=rms,
        peak_ms2=peak,
        crest=[round(p / r, 3) if r else 0.0 for p, r in zip(peak, rms, strict=True)],
        velocity_mm_s=velocity if item.velocity_band_hz else None,
        velocity_band_hz=item.velocity_band_hz,
        octaves_ms2=dict(zip(_octave_names(window.rate_hz), item.octaves_ms2, strict=False)),
        zone=_ZONES[bisect(zones_mm_s, max(velocity))] if zones_mm_s and measured else None,
        lost_samples=window.lost_samples,
        replay=window.replay is not None,
        overwrite=window.replay is not None and window.replay.overwrite,
    )

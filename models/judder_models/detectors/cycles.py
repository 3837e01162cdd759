"""Detectors for whole cycles, and the places in time and frequency where a cycle is off.

They build on "Convolutional autoencoder based condition monitoring system for unique complex technical systems".
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage
from typing_extensions import override

from judder.arrays import Array, Floats
from judder.cycles.features import COLUMNS, ROWS
from judder.messages.features import Features
from judder.messages.results import Evidence, Region
from judder_models.detectors.cycle_baseline import PATCH_PIXELS, CycleBaseline, calibrate_cycles, smoothed_residuals
from judder_models.detectors.decibels import DB_PER_NEPER
from judder_models.detectors.interface import (
    NOT_COMPARABLE,
    Calibration,
    Detector,
    Division,
    Finding,
    Memory,
    Misfit,
    Observations,
    rate_shortfall,
)
from judder_models.measures.health import Health

_EXTENT_SHARE = 0.45  # an anomaly reaches as far as this share of the limit, so that a flicker does not split it
_MOST_REGIONS = 16  # bounds the size of a result
# A spectrogram is stretched to its cycle, so that of a far shorter or longer one cannot be compared with the baseline.
_SHORTEST_SHARE = 0.8  # of the shortest healthy cycle
_LONGEST_SHARE = 1.25  # of the longest, which is the same ratio the other way


class _Scores(NamedTuple):
    """The ways of scoring one cycle, each with its limit at 1."""

    worst_region: float
    mean_error: float
    largest_error: float
    latent_distance: float


class CycleDetector(Detector[CycleBaseline]):
    """Its score is that of the worst region. Its novelty also counts quieter regions, and the latent's distance."""

    baseline_type = CycleBaseline

    @staticmethod
    @override
    def calibrate(healthy: Observations, division: Division, *, sensitivity: float) -> Calibration[CycleBaseline]:
        return calibrate_cycles(healthy, division, sensitivity=sensitivity)

    @override
    def assess(self, item: Features, health: Health, misfit: Misfit | None, memory: Memory) -> Finding:
        if misfit is None or not health.has_true_scale:
            return NOT_COMPARABLE
        duration_s = item.window.duration_s
        if reason := self._unusual_duration(duration_s) or rate_shortfall(item, self.profile):
            return Finding(None, None, "unfamiliar", reason)

        rises = smoothed_residuals(misfit.residual)
        ratios = rises / self.baseline.region_limits
        scores = self._scores(misfit, ratios)
        score = self._chosen_score(scores)
        novelty = max(scores.latent_distance, float(np.abs(ratios).max()))
        axis_rises = rises[:-1]  # without the mean of the axes
        regions = self._find_regions(ratios.max(axis=0), axis_rises, duration_s)
        if not regions:
            return Finding(score, novelty, reason="the cycle as a whole is unlike the baseline's")
        evidence = _evidence_of(regions[0])
        return Finding(score, novelty, reason=str(evidence), evidence=evidence, regions=regions)

    def _chosen_score(self, scores: _Scores) -> float:
        """Pick the one that decides the verdict. The cycle detectors differ only in this."""
        return scores.worst_region

    def _unusual_duration(self, duration_s: float) -> str | None:
        shortest_s = self.baseline.shortest_s
        longest_s = self.baseline.longest_s
        if _SHORTEST_SHARE * shortest_s <= duration_s <= _LONGEST_SHARE * longest_s:
            return None
        return f"a cycle of {duration_s:.1f} s, where the baseline's last {shortest_s:.1f} to {longest_s:.1f} s"

    def _scores(self, misfit: Misfit, ratios: Floats) -> _Scores:
        baseline = self.baseline
        whitened_latent = (misfit.latent - baseline.latent_centre) @ baseline.latent_whitening
        return _Scores(
            worst_region=float(ratios.max()),
            mean_error=misfit.error / baseline.mean_error_limit,
            largest_error=float(np.abs(misfit.residual).max()) / baseline.largest_error_limit,
            latent_distance=float(np.linalg.norm(whitened_latent)),
        )

    def _find_regions(self, ratios: Floats, rises: Floats, duration_s: float) -> list[Region]:
        """Return the connected areas that hold a pixel over its limit, the highest rise first.

        `ratios` is `(rows, columns)`, with the limit at 1. `rises` is `(axes, rows, columns)`, in nepers.
        """
        labels, _ = ndimage.label(ndimage.maximum_filter(ratios, PATCH_PIXELS) > _EXTENT_SHARE)
        regions = []
        for label in np.unique(labels[ratios > 1]):
            area = (labels == label) & (ratios > _EXTENT_SHARE)
            core = area & (ratios > _EXTENT_SHARE * ratios[area].max())
            regions.append(self._region_of(core, rises[:, area].max(axis=1), duration_s))
        regions.sort(key=lambda region: region.rise_db, reverse=True)
        return regions[:_MOST_REGIONS]

    def _region_of(self, pixels: Array, peak_rises: Floats, duration_s: float) -> Region:
        """Describe the box around a `(rows, columns)` mask, in which each axis rose by at most `peak_rises`."""
        rows, columns = np.nonzero(pixels)
        row_hz = self.profile.rate_hz / (2 * ROWS)
        # There is no row for 0 Hz, so row r is centred on r + 1 times the spacing.
        low_hz = float((rows.min() + 0.5) * row_hz)
        high_hz = float((rows.max() + 1.5) * row_hz)
        return Region(
            from_s=round(float(columns.min() * duration_s / COLUMNS), 3),
            to_s=round(float((columns.max() + 1) * duration_s / COLUMNS), 3),
            band_hz=(low_hz, high_hz),
            axis=self.profile.axes[peak_rises.argmax()],
            rise_db=round(DB_PER_NEPER * float(peak_rises.max()), 1),
        )


class MeanErrorDetector(CycleDetector):
    """Its score is the mean absolute error over the whole spectrogram."""

    @override
    def _chosen_score(self, scores: _Scores) -> float:
        return scores.mean_error


class MaximumErrorDetector(CycleDetector):
    """Its score is the largest absolute error of any one pixel."""

    @override
    def _chosen_score(self, scores: _Scores) -> float:
        return scores.largest_error


class LatentDetector(CycleDetector):
    """Its score is the Mahalanobis distance of the cycle's latent from those of healthy cycles."""

    @override
    def _chosen_score(self, scores: _Scores) -> float:
        return scores.latent_distance


def _evidence_of(region: Region) -> Evidence:
    return Evidence(
        indicator=f"vibration from {region.from_s:.2f} to {region.to_s:.2f} s",
        axis=region.axis,
        band_hz=region.band_hz,
        order=None,
        rise_db=region.rise_db,
        cause=None,
    )

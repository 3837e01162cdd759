"""Detectors for whole cycles, and the places in time and frequency where a cycle is off.

One limit for the whole spectrogram is too tight where healthy cycles vary and too loose where they do not. So each
region is judged against its own spread.
"""

import numpy as np
from scipy import ndimage

from judder.arrays import Array, Floats
from judder.cycles.features import COLUMNS, ROWS
from judder.messages.features import Features, Window
from judder.messages.results import Evidence, Region
from judder.windowing.profile import Profile
from judder_models.detectors.cycle_limits import healthy_limit, region_limits
from judder_models.detectors.interface import (
    NOT_COMPARABLE,
    Calibration,
    Division,
    Finding,
    Memory,
    Misfit,
    Observations,
    too_slow,
)
from judder_models.measures.health import Health
from judder_models.measures.mahalanobis import whitening_of

_PATCH = (3, 5)  # rows and columns over which the difference is averaged
_DB = 20 / np.log(10)
_LEAST_RISE = 3 / _DB
_HEADROOM = 1.15
_EXTENT = 0.45  # an anomaly reaches as far as this share of the limit, so that a flicker does not split it
_MOST_REGIONS = 16
_MOST_CYCLES = 400  # of each kind, seen and held out, for the regions' limits: bounds the memory that they take
_WIDE_LIMIT_DB = 12.0  # four times the amplitude: a limit above this lets plain faults pass


def _patches(residual: Floats) -> Floats:
    """Add a channel for the mean of the axes, in which an anomaly that shakes them all stands out best."""
    channels = np.concatenate([residual, residual.mean(axis=-3, keepdims=True)], axis=-3)
    return np.asarray(ndimage.uniform_filter(channels, _PATCH, axes=(-2, -1)), np.float32)


def _evenly_chosen(mask: Array) -> Array:
    """Return the numbers of up to `_MOST_CYCLES` of the marked cycles."""
    numbers = np.flatnonzero(mask)
    return numbers[:: len(numbers) // _MOST_CYCLES + 1]


def _warnings(limits: Array) -> list[str]:
    """Say so if the `(channels, rows, columns)` limits, in nepers, are too wide to be of much use."""
    typical_db = _DB * float(np.median(limits))
    if typical_db <= _WIDE_LIMIT_DB:
        return []
    return [
        f"the healthy cycles are too few or too unlike each other: a typical region must rise by {typical_db:.0f} dB "
        "to count as a fault; train on more cycles of one machine and one programme, or use the default detector"
    ]


class CycleDetector:
    """`score` is the worst region against its own limit; `novelty` is also the Mahalanobis distance of the latent."""

    def __init__(self, profile: Profile, baseline: dict[str, Array]) -> None:
        self._profile, self._baseline = profile, baseline

    @staticmethod
    def calibrate(healthy: Observations, division: Division, sensitivity: float) -> Calibration:
        held_out = division.held_out
        used = np.union1d(_evenly_chosen(held_out), _evenly_chosen(~held_out))
        patches = _patches(healthy.residual[used])
        limits = region_limits(patches, held_out[used], division.groups[used], headroom=_HEADROOM)
        latents = healthy.latent.astype(float)
        fitted = latents if held_out.all() else latents[~held_out]
        centre = fitted.mean(axis=0)
        whitening = whitening_of(fitted - centre)
        distances = np.linalg.norm((latents - centre) @ whitening, axis=1)
        distance_limit = healthy_limit(distances, held_out, headroom=_HEADROOM)
        largest_errors = np.abs(healthy.residual).max(axis=(1, 2, 3))
        error_limits = [healthy_limit(errors, held_out) for errors in (healthy.error, largest_errors)]
        baseline = {
            "region_limits": np.maximum(limits, _LEAST_RISE).astype(np.float32) / sensitivity,
            "latent_centre": centre,
            "latent_whitening": np.ascontiguousarray(whitening * sensitivity / distance_limit),
            "error_limits": np.array(error_limits) / sensitivity,
        }
        lengths_s = [item.window.duration_s for item in healthy.features]
        baseline["lengths_s"] = np.array([min(lengths_s), max(lengths_s)])
        return Calibration(baseline, {"duration_s": (min(lengths_s), max(lengths_s))}, _warnings(limits))

    def usual_bands_db(self, window: Window) -> None:
        return None

    def _choose(self, regional: float, mean: float, maximum: float, latent: float) -> float:
        return regional

    def assess(self, item: Features, health: Health, misfit: Misfit | None, memory: Memory) -> Finding:
        if misfit is None or health.gravity_ratio != 1:
            return NOT_COMPARABLE
        error, residual, latent = misfit
        baseline = self._baseline
        seconds = item.window.duration_s
        shortest_s, longest_s = baseline["lengths_s"]
        reason = too_slow(item, self._profile)
        if not 0.8 * shortest_s <= seconds <= 1.25 * longest_s:
            reason = f"a cycle of {seconds:.1f} s, where the baseline's last {shortest_s:.1f} to {longest_s:.1f} s"
        if reason:
            return Finding(None, None, "unfamiliar", reason)
        rises = _patches(residual)
        ratios = rises / baseline["region_limits"]
        distance = float(np.linalg.norm((latent - baseline["latent_centre"]) @ baseline["latent_whitening"]))
        mean, maximum = ([error, np.abs(residual).max()] / baseline["error_limits"]).tolist()
        score, novelty = (
            self._choose(float(ratios.max()), mean, maximum, distance),
            max(distance, float(np.abs(ratios).max())),
        )
        if not (regions := self._locate(ratios.max(axis=0), rises[:-1], seconds)):
            return Finding(score, novelty, reason="the cycle as a whole is unlike the baseline's")
        first = regions[0]
        evidence = Evidence(
            f"vibration from {first.from_s:.2f} to {first.to_s:.2f} s",
            first.axis,
            first.band_hz,
            None,
            first.rise_db,
            None,
        )
        return Finding(score, novelty, reason=str(evidence), evidence=evidence, regions=regions)

    def _locate(self, ratios: Floats, rises: Floats, seconds: float) -> list[Region]:
        """Return the connected areas that hold a value over the limit, the highest rise first."""
        labels, _ = ndimage.label(ndimage.maximum_filter(ratios, _PATCH) > _EXTENT)
        row_hz, regions = self._profile.rate_hz / (2 * ROWS), []
        for label in np.unique(labels[ratios > 1]):
            inside = (labels == label) & (ratios > _EXTENT)
            rows, columns = np.nonzero(inside & (ratios > _EXTENT * ratios[inside].max()))
            peaks = rises[:, inside].max(axis=1)
            times_s = (
                round(float(columns.min() * seconds / COLUMNS), 3),
                round(float((columns.max() + 1) * seconds / COLUMNS), 3),
            )
            band_hz = float((rows.min() + 0.5) * row_hz), float((rows.max() + 1.5) * row_hz)
            regions.append(
                Region(*times_s, band_hz, self._profile.axes[peaks.argmax()], round(float(_DB * peaks.max()), 1))
            )
        return sorted(regions, key=lambda region: -region.rise_db)[:_MOST_REGIONS]


class MeanErrorDetector(CycleDetector):
    def _choose(self, regional: float, mean: float, maximum: float, latent: float) -> float:
        return mean


class MaximumErrorDetector(CycleDetector):
    def _choose(self, regional: float, mean: float, maximum: float, latent: float) -> float:
        return maximum


class LatentDetector(CycleDetector):
    def _choose(self, regional: float, mean: float, maximum: float, latent: float) -> float:
        return latent

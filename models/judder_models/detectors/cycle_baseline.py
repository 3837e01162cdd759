"""The baseline that all cycle detectors share, and how it is learnt.

One limit for the whole spectrogram is too tight where healthy cycles vary and too loose where they do not. So each
region has a limit of its own. Residuals and their limits are in nepers.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import ndimage
from typing_extensions import override

from judder.arrays import Array, Floats
from judder.windowing.profile import Profile
from judder_models.bundle import NamedArrays
from judder_models.detectors.cycle_limits import healthy_limit, region_limits
from judder_models.detectors.decibels import DB_PER_NEPER
from judder_models.detectors.interface import Calibration, Division, Observations, StoredBaseline
from judder_models.measures.mahalanobis import fit_whitening

PATCH_PIXELS = (3, 5)  # rows and columns over which the residual is averaged, since one pixel is mostly noise
_LEAST_RISE_DB = 3  # twice the energy, as for the default detector's most sensitive indicator
_HEADROOM_RATIO = 1.15  # over the quantile of the held-out cycles; trades small faults against false ones
_MOST_CYCLES = 400  # of each kind, seen and held out, for the regions' limits: bounds the memory that they take
_WIDE_LIMIT_DB = 12.0  # four times the amplitude: a limit above this lets plain faults pass


@dataclass(frozen=True, kw_only=True)
class CycleBaseline(StoredBaseline):
    """The limits for a whole cycle and for each part of its spectrogram."""

    region_limits: Floats  # (axes + 1, rows, columns): for `smoothed_residuals`
    latent_centre: Array  # (latent size,)
    latent_whitening: Array  # makes the length of a latent's deviation its Mahalanobis distance, with the limit at 1
    mean_error_limit: float
    largest_error_limit: float
    shortest_s: float  # of the healthy cycles
    longest_s: float

    @classmethod
    @override
    def from_arrays(cls, arrays: NamedArrays, profile: Profile) -> Self:
        mean_error_limit, largest_error_limit = arrays["error_limits"].tolist()
        shortest_s, longest_s = arrays["lengths_s"].tolist()
        return cls(
            region_limits=arrays["region_limits"],
            latent_centre=arrays["latent_centre"],
            latent_whitening=arrays["latent_whitening"],
            mean_error_limit=mean_error_limit,
            largest_error_limit=largest_error_limit,
            shortest_s=shortest_s,
            longest_s=longest_s,
        )

    @override
    def as_arrays(self, profile: Profile) -> NamedArrays:
        return {
            "region_limits": self.region_limits,
            "latent_centre": self.latent_centre,
            "latent_whitening": np.ascontiguousarray(self.latent_whitening),
            "error_limits": np.array([self.mean_error_limit, self.largest_error_limit]),
            "lengths_s": np.array([self.shortest_s, self.longest_s]),
        }


def smoothed_residuals(residuals: Floats) -> Floats:
    """Map `(..., axes, rows, columns)` to `(..., axes + 1, rows, columns)`, averaged over patches.

    The added channel is the mean of the axes, in which an anomaly that shakes them all stands out best.
    """
    channels = np.concatenate([residuals, residuals.mean(axis=-3, keepdims=True)], axis=-3)
    return np.asarray(ndimage.uniform_filter(channels, PATCH_PIXELS, axes=(-2, -1)), np.float32)


def calibrate_cycles(healthy: Observations, division: Division, *, sensitivity: float) -> Calibration[CycleBaseline]:
    """Learn every limit from healthy cycles, and divide each by `sensitivity`."""
    held_out = division.held_out
    used = np.union1d(_evenly_chosen(held_out), _evenly_chosen(~held_out))
    residuals = smoothed_residuals(healthy.residuals[used])
    limits = region_limits(residuals, held_out[used], division.groups[used], headroom=_HEADROOM_RATIO)

    latents = healthy.latents.astype(float)
    fitted = latents if held_out.all() else latents[~held_out]
    centre = fitted.mean(axis=0)
    whitening = fit_whitening(fitted - centre)
    distances = np.linalg.norm((latents - centre) @ whitening, axis=1)
    distance_limit = healthy_limit(distances, held_out, headroom=_HEADROOM_RATIO)

    largest_errors = np.abs(healthy.residuals).max(axis=(1, 2, 3))
    durations_s = [item.window.duration_s for item in healthy.features]
    baseline = CycleBaseline(
        region_limits=np.maximum(limits, _LEAST_RISE_DB / DB_PER_NEPER).astype(np.float32) / sensitivity,
        latent_centre=centre,
        latent_whitening=whitening * sensitivity / distance_limit,
        mean_error_limit=healthy_limit(healthy.errors, held_out) / sensitivity,
        largest_error_limit=healthy_limit(largest_errors, held_out) / sensitivity,
        shortest_s=min(durations_s),
        longest_s=max(durations_s),
    )
    covered = {"duration_s": (baseline.shortest_s, baseline.longest_s)}
    return Calibration(baseline, covered, other_warnings=_wide_limit_warnings(limits))


def _evenly_chosen(mask: Array) -> Array:
    """Return the numbers of up to `_MOST_CYCLES` of the marked cycles."""
    numbers = np.flatnonzero(mask)
    stride = len(numbers) // _MOST_CYCLES + 1
    return numbers[::stride]


def _wide_limit_warnings(limits: Array) -> list[str]:
    typical_db = DB_PER_NEPER * float(np.median(limits))
    if typical_db <= _WIDE_LIMIT_DB:
        return []
    return [
        f"the healthy cycles are too few or too unlike each other: a typical region must rise by {typical_db:.0f} dB "
        "to count as a fault; train on more cycles of one machine and one programme, or use the default detector"
    ]

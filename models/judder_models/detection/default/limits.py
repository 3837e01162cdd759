"""How far each indicator may rise: past the loudest healthy group, by more than any held-out data went."""

import numpy as np
from scipy.ndimage import median_filter

from judder.arrays import Array, Floats
from judder_models.detection.default.indicators import (
    LEAST_RISE_DB,
    ONE_AXIS_EXTRA_DB,
    TOTALS_BESIDE_ORDERS_DB,
    UNMEASURED_DB,
    Indicator,
)

LASTING_WINDOWS = 5  # an indicator counts by its median over this many
_HEADROOM_DB = 1.0
_DISTURBED_DB, _DISTURBED_SIGMAS = 5.0, 6.0
_MOST_EPISODES, _MOST_DISTURBED = 2, 250


def learn(values: Floats, knot: Array, folds: Array, sensitivity: float) -> dict[str, Array]:
    """From `(windows, indicators, channels)`, return `tops` and `margins`, each `(knots, indicators, channels)`."""
    tops, spreads, strays = [], [], []
    for k in range(knot.max() + 1):
        parts = [values[(knot == k) & (folds == fold)] for fold in np.unique(folds[knot == k])]
        parts = [median_filter(part, (LASTING_WINDOWS, 1, 1)) for part in parts]
        centres = np.array([_measured(part, 0.5) for part in parts])
        others = [
            np.delete(centres, i, axis=0).max(axis=0) if len(parts) > 1 else centres[0] for i in range(len(parts))
        ]
        tops.append(centres.max(axis=0))
        spreads.append(_measured(np.concatenate(parts), 0.99) - tops[-1])
        strays.append(np.max([_measured(part, 0.9) - other for part, other in zip(parts, others, strict=True)], axis=0))
    least = np.tile(LEAST_RISE_DB[:, None], values.shape[2])
    if values[:, Indicator.FIRST_ORDER].max() > UNMEASURED_DB:
        least[[Indicator.OVERALL, Indicator.VELOCITY]] = TOTALS_BESIDE_ORDERS_DB
    least[:, :-1] += ONE_AXIS_EXTRA_DB * (values.shape[2] > 2)
    # With few groups, how far one strays at one condition says little, so the conditions share what they saw.
    reach = np.maximum(np.maximum(spreads, strays), np.median(strays, axis=0))
    margins = np.maximum(least, np.minimum(reach, 60) + _HEADROOM_DB) / sensitivity
    # What the baseline never measured has no limit.
    return {
        "tops": np.where(np.array(tops) > UNMEASURED_DB, tops, -UNMEASURED_DB).astype(np.float32),
        "margins": margins.astype(np.float32),
    }


def _measured(values: Floats, share: float) -> Array:
    """A quantile in which a window that measured nothing counts as a typical one."""
    typical = np.quantile(values, 0.75, axis=0, method="higher")
    return np.asarray(np.quantile(np.where(values > UNMEASURED_DB, values, typical), share, axis=0))


def disturbed(values: Floats, knot: Array, groups: Array) -> Array:
    """Mark windows far louder than the rest of their group, unless that recurs or lasts, as the machine's ways do."""
    totals, loud = values[:, : Indicator.KURTOSIS, -1], np.zeros(len(values), bool)
    for key in np.unique(np.stack([knot, groups], axis=1), axis=0):
        members = (knot == key[0]) & (groups == key[1])
        # Only the quietest windows give the level and the spread, since most of the others may be the disturbance.
        lowest, low = np.quantile(totals[members], [0.05, 0.25], axis=0)
        least = np.maximum(_DISTURBED_DB, LEAST_RISE_DB[: Indicator.KURTOSIS])
        bar = low + np.maximum(least, _DISTURBED_SIGMAS * (low - lowest))
        loud[members] = (totals[members] > bar).any(axis=1)
    edges = np.flatnonzero(np.diff(loud, prepend=False, append=False)).reshape(-1, 2)
    lasting = edges[:, 1] - edges[:, 0] > 3
    for episodes in edges[lasting], edges[~lasting]:
        if np.count_nonzero(episodes[1:, 0] - episodes[:-1, 1] > 16) >= _MOST_EPISODES:
            for start, stop in episodes:
                loud[start:stop] = False
    return loud if loud.sum() <= min(len(loud) / 3, _MOST_DISTURBED) else np.zeros_like(loud)

"""What is wrong with data that is said to be healthy. Arrays are `(windows, indicators, axes + 1)`, in dB."""

import numpy as np

from judder.arrays import Array, Floats
from judder_models.detectors.default.least_rises import least_rises_db
from judder_models.detectors.default.limits import quantile
from judder_models.measures.indicators import FIRST_ORDER, FLOOR, HARMONICS, OVERALL, VELOCITY, Table

DRIFTING = "the baseline is already drifting"
_DRIFT_SHARE = 0.6  # of the least rise that counts as a fault
_WATCHED_FOR_DRIFT = (FIRST_ORDER, OVERALL, FLOOR)
_WATCHED_FOR_DISTURBANCE = (FIRST_ORDER, HARMONICS, OVERALL, VELOCITY, FLOOR)
_DISTURBED_DB = 5.0
_DISTURBED_SPREADS = 6.0
_KNOCK_WINDOWS = 3  # a longer disturbance is an episode of its own kind
_APART_WINDOWS = 16  # disturbances closer than this are one
_RECURRENCES = 2  # after which it is the machine's way
_MOST_DISTURBED_WINDOWS = 250  # a few minutes


def disturbed(values_db: Floats, table: Table, knot: Array, groups: Array) -> Array:
    """Mark windows far louder than the rest of their group, unless that recurs or lasts, as the machine's ways do."""
    totals_db = values_db[:, [table.row(indicator) for indicator in _WATCHED_FOR_DISTURBANCE], -1]
    least_db = np.maximum(_DISTURBED_DB, [indicator.least_rise_db for indicator in _WATCHED_FOR_DISTURBANCE])
    loud = np.zeros(len(values_db), bool)
    for members in _alike(knot, groups):
        # Only the quietest windows give the level and the spread, since most of the others may be the disturbance.
        lowest_db = quantile(totals_db[members], 0.05)
        low_db = quantile(totals_db[members], 0.25)
        bar_db = low_db + np.maximum(least_db, _DISTURBED_SPREADS * (low_db - lowest_db))
        loud[members] = (totals_db[members] > bar_db).any(axis=1)
    runs = np.flatnonzero(np.diff(loud, prepend=False, append=False)).reshape(-1, 2)
    is_long = runs[:, 1] - runs[:, 0] > _KNOCK_WINDOWS
    for episodes in runs[is_long], runs[~is_long]:
        if np.count_nonzero(episodes[1:, 0] - episodes[:-1, 1] > _APART_WINDOWS) >= _RECURRENCES:
            for start, stop in episodes:
                loud[start:stop] = False
    return loud if loud.sum() <= min(len(loud) / 3, _MOST_DISTURBED_WINDOWS) else np.zeros_like(loud)


def drift_warnings(
    values_db: Floats, table: Table, knot: Array, groups: Array, starts_ns: Array, *, is_vehicle: bool
) -> list[str]:
    """Compare the last third of the time with the first, at equal conditions and within each group."""
    totals_db = values_db[:, [table.row(indicator) for indicator in _WATCHED_FOR_DRIFT], -1]
    weighted_db = np.zeros(len(_WATCHED_FOR_DRIFT))
    weights = np.zeros(len(_WATCHED_FOR_DRIFT))
    for members in _alike(knot, groups):
        if third := len(members) // 3:
            ordered_db = totals_db[members[np.argsort(starts_ns[members], kind="stable")]]
            rise_db = quantile(ordered_db[-third:], 0.5) - quantile(ordered_db[:third], 0.5)
            weighted_db += third * np.nan_to_num(rise_db)
            weights += third * ~np.isnan(rise_db)
    rises_db = dict(zip(_WATCHED_FOR_DRIFT, weighted_db / np.maximum(weights, 1), strict=True))
    least_db = least_rises_db(table, 1, np.zeros(1), is_vehicle=is_vehicle)[0, :, -1]
    shares = {indicator: rise_db / least_db[table.row(indicator)] for indicator, rise_db in rises_db.items()}
    worst = max(shares, key=shares.__getitem__)
    if shares[worst] < _DRIFT_SHARE:
        return []
    return [f"{DRIFTING}: its {worst.words} rose by {rises_db[worst]:.1f} dB from start to end"]


def _alike(knot: Array, groups: Array) -> list[Array]:
    """Return the numbers of the windows at each knot in each group."""
    pairs = np.unique(np.stack([knot, groups], axis=1), axis=0)
    return [np.flatnonzero((knot == at) & (groups == group)) for at, group in pairs]

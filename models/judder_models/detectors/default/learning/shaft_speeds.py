"""Finds the shaft in healthy spectra that come with no `rpm`, if any line in them behaves like a shaft's."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import maximum_filter1d

from judder.arrays import Array
from judder_models.detectors.default.shaft import CLEAR_PROMINENCE_DB, GRID_STEP_SHARE, SmoothedSpectrum

_LEAST_SPECTRA = 3  # a speed is steady only if it agrees with the one before and the one after
_SLOW_SHAFT_HZ = 20  # a spectrum too coarse to resolve this would take a harmonic for the shaft
_STEADY_STEP_SHARE = 0.03  # a real shaft does not leap by more from window to window
_LEAST_STEADY_SHARE = 0.7  # of the steps; leaves room for changes of speed, but not for a comb that finds only noise
_UNIT_SPREAD_SHARE = 0.04  # by which the speed at one throttle differs between units
_MOST_SPECTRA_PER_SETPOINT = 48  # bounds the time that the combs take
_WIDE_THROTTLE_RATIO = 1.25  # over this range a shaft must get faster; a line that does not is hum or a resonance
_LEAST_THROTTLE = 1e-3  # keeps the logarithm finite
_LEAST_CLEAR_ORDERS = 3  # of a shaft whose first order does not show
_LEAST_CLEAR_ORDERS_WITH_FIRST = 2  # one line alone could be anything


def steady_speeds_hz(spectra: Sequence[SmoothedSpectrum]) -> Array:
    """Return the shaft's speed in each of these consecutive spectra in which it is steady. It is empty for no shaft."""
    no_shaft = np.empty(0)
    if len(spectra) < _LEAST_SPECTRA or spectra[len(spectra) // 2].slowest_shaft_hz > _SLOW_SHAFT_HZ:
        return no_shaft
    speeds_hz = [
        spectrum.find_shaft(spectrum.slowest_shaft_hz, spectrum.fastest_shaft_hz).shaft_hz for spectrum in spectra
    ]
    is_steady_step = np.abs(np.diff(np.log(speeds_hz))) < _STEADY_STEP_SHARE
    if is_steady_step.mean() < _LEAST_STEADY_SHARE or not _shows_a_shaft(spectra, speeds_hz):
        return no_shaft
    is_between_steady_steps = is_steady_step[:-1] & is_steady_step[1:]
    return np.asarray(np.array(speeds_hz)[1:-1][is_between_steady_steps])


def speeds_at_throttles_hz(spectra_by_throttle: Sequence[Sequence[SmoothedSpectrum]], throttles: Array) -> Array | None:
    """Return the shaft's speed at each of these rising throttles, or None if there is no shaft to be found.

    Speed must rise with throttle, and no faster than in proportion. That rules out octave slips and mains hum.
    """
    if not all(spectra_by_throttle):
        return None
    samples = [spectra[:: len(spectra) // _MOST_SPECTRA_PER_SETPOINT + 1] for spectra in spectra_by_throttle]
    sampled = [spectrum for spectra in samples for spectrum in spectra]
    candidates_hz = max(sampled, key=lambda spectrum: spectrum.bin_hz).candidates_hz()
    scores_db = [_mean_scores_db(spectra, candidates_hz) for spectra in samples]
    speeds_hz = _best_rising_speeds_hz(scores_db, candidates_hz, throttles)

    is_wide_range = throttles[-1] > _WIDE_THROTTLE_RATIO * throttles[0]
    stays_the_same = speeds_hz[-1] < (1 + _UNIT_SPREAD_SHARE) * speeds_hz[0]
    if is_wide_range and stays_the_same:
        return None
    own_speeds_hz = []
    for spectra, shaft_hz in zip(samples, speeds_hz, strict=True):
        own_speeds_hz += [spectrum.find_shaft_near(shaft_hz, _UNIT_SPREAD_SHARE).shaft_hz for spectrum in spectra]
    return speeds_hz if _shows_a_shaft(sampled, own_speeds_hz) else None


def _mean_scores_db(spectra: Sequence[SmoothedSpectrum], candidates_hz: Array) -> Array:
    """Return `(candidates,)`: how well each speed fits these spectra, which may be of units that differ a little."""
    scores_db = np.array([spectrum.comb_scores_db(candidates_hz) for spectrum in spectra])
    nearby_candidates = 2 * round(_UNIT_SPREAD_SHARE / GRID_STEP_SHARE) + 1
    best_nearby_db = maximum_filter1d(scores_db, nearby_candidates, axis=1)
    # The best nearby score is the same for all candidates around a line. The exact one picks the middle among them.
    return np.asarray(best_nearby_db.mean(axis=0) + scores_db.mean(axis=0))


def _best_rising_speeds_hz(scores_db: Sequence[Array], candidates_hz: Array, throttles: Array) -> Array:
    """Choose a candidate at each throttle so that the sum of their scores is highest, by the Viterbi algorithm.

    `scores_db` has a `(candidates,)` array for each throttle. Growth is in natural logarithms.
    """
    speed_growth = np.log(candidates_hz[:, None] / candidates_hz)  # (to, from)
    throttle_growths = np.diff(np.log(np.maximum(throttles, _LEAST_THROTTLE)))
    totals_db = scores_db[0]  # of the best path that ends with each candidate
    predecessors = []
    for next_scores_db, throttle_growth in zip(scores_db[1:], throttle_growths, strict=True):
        is_allowed = (speed_growth > -_UNIT_SPREAD_SHARE / 2) & (speed_growth < throttle_growth + _UNIT_SPREAD_SHARE)
        allowed_totals_db = np.where(is_allowed, totals_db, -np.inf)
        totals_db = next_scores_db + allowed_totals_db.max(axis=1)
        predecessors.append(allowed_totals_db.argmax(axis=1))
    path = [int(totals_db.argmax())]
    for predecessor in reversed(predecessors):
        path.insert(0, predecessor[path[0]])
    return candidates_hz[path]


def _shows_a_shaft(spectra: Sequence[SmoothedSpectrum], speeds_hz: Sequence[float]) -> bool:
    """Say whether the spectra typically have enough clear orders, each at its own one of these speeds."""
    pairs = list(zip(spectra, speeds_hz, strict=True))
    # Where the band ends below the third order, a resonance at half of a true shaft's speed would pass for that shaft.
    third_order_shares = [3 * shaft_hz / spectrum.top_hz for spectrum, shaft_hz in pairs]
    if np.median(third_order_shares) > 1:
        return False
    prominences_db = [spectrum.prominences_db(shaft_hz) for spectrum, shaft_hz in pairs]
    is_clear = np.median(prominences_db, axis=0) > CLEAR_PROMINENCE_DB
    least_orders = _LEAST_CLEAR_ORDERS_WITH_FIRST if is_clear[0] else _LEAST_CLEAR_ORDERS
    return bool(is_clear.sum() >= least_orders)

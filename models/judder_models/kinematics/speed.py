"""The shaft's true speed, from one that a nameplate or a tachometer gives."""

import numpy as np

from judder.arrays import Array, Floats
from judder.units import MINUTE_S
from judder_models.kinematics.spectra import Turning, order_spectrum

_SLACK_SHARE = 0.035  # either side of a nameplate's speed: a small induction motor's slip, from no load to overload
_CONSTANT_SHARE = 0.001  # a speed that varies by less smears no line that is sought
_COMB_ORDERS = 10  # that are matched; higher ones fix the speed more exactly, and are more often missing
_NOISE_DB = 9.0  # under which a point of the spectrum may be chance, and does not count
_TALLEST_DB = 25.0  # that one line counts for, so that a single foreign tone does not set the speed
_MAINS_HZ = (50.0, 60.0)
_HUM_LINES = 2  # widths of a line, over which a tall one's skirts reach
_CONVINCING_DB = 20.0  # over the noise, of all orders together: two clear lines, or several faint ones


def given_turning(rpm: float | Array, rate_hz: float) -> Turning:
    """Describe a speed that is one number, or `(samples,)` of them."""
    shaft_hz = np.asarray(rpm, float) / MINUTE_S
    mean_hz = float(shaft_hz.mean())
    if np.ptp(shaft_hz) <= _CONSTANT_SHARE * mean_hz:
        return Turning(mean_hz)
    return Turning(mean_hz, np.cumsum(shaft_hz) / rate_hz)


def refined(turning: Turning, samples: Floats, rate_hz: float, *, may_be_hum: bool) -> Turning | None:
    """Scale a speed so that its orders fall on the lines of `(axes, n)` samples, or return None if none fits well.

    A signal so faint that it `may_be_hum` is matched without the lines of the mains.
    """
    duration_s = samples.shape[1] / rate_hz
    spectra = [order_spectrum(axis, duration_s, turning, top_order=_COMB_ORDERS + 1) for axis in samples]
    step = spectra[0].bin_orders / _COMB_ORDERS
    ratios = np.arange(1 - _SLACK_SHARE, 1 + _SLACK_SHARE, step)
    orders = ratios[:, None] * np.arange(1, _COMB_ORDERS + 1)
    heights_db = np.max([spectrum.heights_at(orders) for spectrum in spectra], axis=0)
    for mains_hz in _MAINS_HZ if may_be_hum else ():
        spacing = mains_hz / turning.mean_hz
        heights_db[np.abs(orders - spacing * np.rint(orders / spacing)) < _HUM_LINES * spectra[0].line_orders] = 0
    scores_db = (np.clip(heights_db, _NOISE_DB, _TALLEST_DB) - _NOISE_DB).sum(axis=1)
    if scores_db.max() < _CONVINCING_DB:
        return None
    # Tall lines are clipped, so their own heights decide among the best.
    best = np.where(scores_db >= scores_db.max() - 1, heights_db.clip(_NOISE_DB).sum(axis=1), 0).argmax()
    return turning._replace(mean_hz=turning.mean_hz * float(ratios[best]))

"""Puts a fault's evidence into figures and words. A cause is named only where the evidence singles one out."""

import numpy as np

from judder.arrays import Array, Floats
from judder.dsp import row_frequencies
from judder.dsp.levels import velocity_band
from judder.messages.features import Features
from judder.messages.results import Evidence
from judder.windowing.profile import Profile
from judder_models.detection.default.indicators import Indicator, line_power
from judder_models.detection.observations import bands_db

_WORDS = {
    Indicator.ENVELOPE: "repeating impacts",
    Indicator.FIRST_ORDER: "1x",
    Indicator.HIGHER_ORDERS: "shaft harmonics",
    Indicator.KURTOSIS: "impacts",
    Indicator.FLOOR: "noise floor",
    Indicator.VELOCITY: "velocity RMS",
    Indicator.OVERALL: "overall vibration",
}  # the more telling first
_STANDS_OUT_DB = 5.0


def explain(
    item: Features, profile: Profile, shaft_bin: float, ratios: Floats, rises_db: Floats, usual_db: Floats, live: Array
) -> Evidence:
    """`ratios` is each indicator's share of its margin and `rises_db` its rise over the baseline, by channel."""
    over, rise = ratios.max(axis=1) > 1, rises_db[:, -1] if live.all() else rises_db[:, :-1][:, live].max(axis=1)
    # An order stands out if the floor rose by less than half as much, or by 5 dB less.
    bar = np.maximum(rise / 2, rise - _STANDS_OUT_DB)
    singled_out = {i: rise[Indicator.FLOOR] < bar[i] for i in (Indicator.FIRST_ORDER, Indicator.HIGHER_ORDERS)}
    exceeded = [i for i in _WORDS if over[i]]
    lead = next((i for i in exceeded if singled_out.get(i, True)), exceeded[0])
    axis = int(np.where(live, rises_db[lead, :-1], -np.inf).argmax())
    bin_hz, now_db = profile.rate_hz / profile.window_samples, bands_db(item, profile)[axis]
    hz = row_frequencies(rate_hz=profile.rate_hz)

    order: float | None = None
    cause, band = None, _risen_band(now_db - usual_db[axis], hz)
    if lead in singled_out:
        spectrum = item.arrays["spectrum"][axis].astype(np.float32)
        order = (
            1
            if lead is Indicator.FIRST_ORDER
            else max((2, 3, 4), key=lambda k: _gain(spectrum, k, shaft_bin, bin_hz, hz, usual_db[axis]))
        )
        band = (order * shaft_bin - 2) * bin_hz, (order * shaft_bin + 2) * bin_hz
        if order == 1 and singled_out[lead] and rise[Indicator.HIGHER_ORDERS] < bar[lead]:
            cause = "imbalance"
        elif order > 1 and singled_out[lead]:
            cause = "misalignment or looseness"
    elif lead is Indicator.ENVELOPE:
        line_hz = float(item.arrays["envelope"][axis, 0])
        band, order = (
            (line_hz - bin_hz, line_hz + bin_hz),
            round(line_hz / bin_hz / shaft_bin, 2) if shaft_bin else None,
        )
        cause = "a bearing or gear defect" if order is None or abs(order - round(order)) > 0.1 else None
    elif lead is Indicator.VELOCITY:
        band = velocity_band(profile.window_samples, profile.rate_hz) or band
    return Evidence(
        indicator=_WORDS[lead],
        axis=profile.axes[axis],
        band_hz=(round(float(band[0]), 1), round(float(band[1]), 1)),
        order=order,
        rise_db=round(float(rises_db[lead, axis]), 1),
        cause=cause,
    )


def _gain(spectrum: Floats, order: int, shaft_bin: float, bin_hz: float, hz: Array, usual_db: Floats) -> float:
    return float(
        line_power(spectrum, order * shaft_bin) / 10 ** (np.interp(order * shaft_bin * bin_hz, hz, usual_db) / 10)
    )


def _risen_band(rise_db: Floats, hz: Array) -> tuple[float, float]:
    """The run of rows around the greatest rise that rose at least half as much."""
    peak = int(rise_db.argmax())
    lower = np.flatnonzero(rise_db < min(rise_db[peak] / 2, rise_db[peak] - 1))
    return hz[max(lower[lower < peak], default=0)], hz[min(lower[lower > peak], default=-1)]


def describe_change(item: Features, profile: Profile, usual_db: Floats) -> str:
    change = bands_db(item, profile) - usual_db
    axis, row = np.unravel_index(np.abs(change).argmax(), change.shape)
    hz = row_frequencies(rate_hz=profile.rate_hz)[row]
    return f"unlike the baseline, most of all {change[axis, row]:+.0f} dB near {hz:.0f} Hz on axis {profile.axes[axis]}"

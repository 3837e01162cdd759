"""Defects of rolling bearings: a family of harmonics in an envelope, at one of the bearing's orders.

The families of different defects, and of the shaft, come close to each other. So the strongest is taken first, and its
lines then count for no other.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from judder.arrays import Array
from judder.machines.parts import Bearing
from judder.messages.findings import Fault, Finding
from judder_models.kinematics.spectra import Envelope, OrderSpectrum

HARMONICS = 4  # of a family that are examined
_SLIP_SHARE = 0.02  # by which balls that slip, and a contact angle that the load changes, move an order
_UNSURE_SPEED_SHARE = 0.015  # on top of that, where the spectrum has not confirmed the speed
# Noise reaches 10 dB at one point in a thousand, and 13 dB at one in a million.
_LEAST_LINE_DB = 12.0
_LEAST_FAMILY_DB = 16.0  # the mean of its three highest lines
# Balls that pass through the load make a sound bearing's envelope waver by a tenth or two. Impacts make it pulse.
_LEAST_DEPTH = 0.3  # the amplitudes of a family's lines together, in shares of the envelope's mean
_LEAST_FIRST_SHARE = 0.5  # of the strongest line's amplitude, that the first one has
_MOST_BELOW_STRONGEST_DB = 6.0  # for a second family, since a strong one has more sidebands than are masked
_SHAFT_SHARE = 0.003  # of an order: how well the shaft's harmonics are known
_SIDEBANDS = 3  # on either side of each harmonic, that belong to its family
_COMB_TEETH = 8  # of a denser comb, that are examined below a line, and again above it
_COMB_SHARE = 0.6  # of the line's amplitude, which they reach if it is only one of them
_UNKNOWN_ORDERS = (2.2, 13.0)  # between which the race orders of common bearings lie
_MAINS_HZ = (100.0, 120.0)  # at which a motor's field pulls; an inverter's whine pulses at this too
_MAINS_SHARE = 0.004  # by which the mains, or the sensor's clock, may be off

_ADVICE: dict[Fault, tuple[str, str]] = {
    "outer_race": ("an outer-race defect", "plan to replace it, and check its lubrication and its load"),
    "inner_race": ("an inner-race defect", "plan to replace it soon, and check its fit on the shaft"),
    "rolling_element": ("a damaged ball or roller", "plan to replace it soon"),
    "cage": ("a damaged cage", "replace it at the first chance, since a cage fails quickly"),
}


class _Sought(NamedTuple):
    """A defect, and where its family would lie."""

    fault: Fault
    low_order: float
    high_order: float
    sideband_order: float | None  # at which the defect moves through the loaded side of the bearing
    bearing: str = ""


_UNKNOWN_DEFECT = _Sought("bearing_like", *_UNKNOWN_ORDERS, sideband_order=1.0)


class _Family(NamedTuple):
    sought: _Sought
    envelope: Envelope
    order: float
    heights_db: Array  # (HARMONICS,), with 0 for one that cannot be told from another line
    score_db: float


def top_order(bearings: Sequence[Bearing]) -> float:
    """Return the order up to which envelopes must reach."""
    defects = _defects(bearings, _SLIP_SHARE + _UNSURE_SPEED_SHARE) or [_UNKNOWN_DEFECT]
    return HARMONICS * max(sought.high_order for sought in defects)


def find_bearing_faults(
    envelopes: Sequence[Envelope],
    bearings: Sequence[Bearing],
    *,
    shaft_hz: float,
    is_speed_sure: bool,
    other_orders: Sequence[float],
) -> list[Finding]:
    """Return the defects that the envelopes show. `other_orders` are those of other shafts, which are no defects."""
    remaining = _defects(bearings, _SLIP_SHARE + (0 if is_speed_sure else _UNSURE_SPEED_SHARE))
    foreign = [(order, _SHAFT_SHARE) for order in (1.0, *other_orders) if order >= 1]  # a slower one is a dense comb
    foreign += [(mains_hz / shaft_hz, _MAINS_SHARE) for mains_hz in _MAINS_HZ]
    found = _families(remaining, envelopes, foreign) or _families([_UNKNOWN_DEFECT], envelopes, foreign)
    return [_finding(family, shaft_hz, has_orders=bool(bearings)) for family in found]


def _families(
    remaining: list[_Sought], envelopes: Sequence[Envelope], foreign: list[tuple[float, float]]
) -> list[_Family]:
    """`foreign` has the spacing of each comb of lines that are no defects, and the share by which that may be off."""
    found: list[_Family] = []
    while remaining and envelopes:
        families = (_best_family(sought, envelope, foreign, found) for sought in remaining for envelope in envelopes)
        best = max(families, key=lambda family: family.score_db)
        if best.score_db < max([_LEAST_FAMILY_DB] + [family.score_db - _MOST_BELOW_STRONGEST_DB for family in found]):
            break
        found.append(best)
        remaining = [sought for sought in remaining if sought.fault != best.sought.fault]
    return found


def _defects(bearings: Sequence[Bearing], slack_share: float) -> list[_Sought]:
    return [
        _Sought(fault, order * (1 - slack_share), order * (1 + slack_share), sideband_order, bearing.name)
        for bearing in bearings
        for fault, order, sideband_order in _orders_of(bearing)
        if order
    ]


def _orders_of(bearing: Bearing) -> Iterator[tuple[Fault, float | None, float | None]]:
    yield "outer_race", bearing.bpfo, 1.0  # it stands still, but an imbalance's load turns past it
    yield "inner_race", bearing.bpfi, 1.0
    yield "rolling_element", bearing.bsf and 2 * bearing.bsf, bearing.cage
    yield "cage", bearing.ftf, None


def _best_family(
    sought: _Sought, envelope: Envelope, foreign: list[tuple[float, float]], found: list[_Family]
) -> _Family:
    spectrum = envelope.spectrum
    fundamentals = np.arange(sought.low_order, sought.high_order, spectrum.bin_orders / HARMONICS)
    first_db = spectrum.heights_at(fundamentals)
    fundamentals = fundamentals[first_db >= min(_LEAST_LINE_DB, first_db.max())]  # most can be ruled out at once
    orders = fundamentals[:, None] * np.arange(1, HARMONICS + 1)
    heights_db = spectrum.heights_at(orders)
    reach_orders = spectrum.line_orders * 3 / 4
    for spacing, share in foreign:
        distances = np.abs(orders - spacing * np.maximum(1, np.rint(orders / spacing)))
        heights_db[distances < np.maximum(reach_orders, np.minimum(share * orders, spacing / 10))] = 0
    for family in found:
        distances = np.abs(orders[..., None] - _lines_of(family)).min(axis=-1)
        heights_db[distances < np.maximum(reach_orders, _SHAFT_SHARE * orders)] = 0
    depths = np.where(heights_db >= _LEAST_LINE_DB, spectrum.amplitudes_at(orders), 0)
    scores_db = _scores_db(heights_db, depths)
    best = int(scores_db.argmax())
    order = float(fundamentals[best])
    is_own = scores_db[best] >= _LEAST_FAMILY_DB and not _is_part_of_denser_comb(spectrum, order)
    return _Family(sought, envelope, order, heights_db[best], float(scores_db[best]) if is_own else 0.0)


def _is_part_of_denser_comb(spectrum: OrderSpectrum, order: float) -> bool:
    """Slow knocks, as of a press or a slow gear, give lines so dense that one of them lies near any order."""
    divisors = np.arange(2, max(3, order / spectrum.line_orders))[:, None]
    teeth = np.rint(np.linspace(1, divisors - 1, _COMB_TEETH, axis=1)[..., 0]) / divisors  # between 0 and 1
    amplitudes = spectrum.amplitudes_at(order * np.hstack([teeth, 1 + teeth]))
    return bool(np.median(amplitudes, axis=1).max() >= _COMB_SHARE * spectrum.amplitudes_at(np.array(order)))


def _scores_db(heights_db: Array, depths: Array) -> Array:
    """Map `(candidates, HARMONICS)` lines to `(candidates,)`, with 0 for those that are no family.

    A family has its first line and another. Impacts make the first about the strongest; if it is faint, the others
    belong to something else.
    """
    ordered_db = np.sort(heights_db, axis=-1)
    is_family = (heights_db[..., 0] >= _LEAST_LINE_DB) & (ordered_db[..., -2] >= _LEAST_LINE_DB)
    is_family &= np.linalg.norm(depths, axis=-1) >= _LEAST_DEPTH
    is_family &= depths[..., 0] >= _LEAST_FIRST_SHARE * depths.max(axis=-1)
    return np.where(is_family, ordered_db[..., -3:].mean(axis=-1), 0.0)


def _lines_of(family: _Family) -> Array:
    """Return the orders of a family's harmonics, as far as another's may reach, and of their sidebands."""
    harmonics = family.order * np.arange(1, 3 * HARMONICS + 1)
    sidebands = (family.sought.sideband_order or 0) * np.arange(-_SIDEBANDS, _SIDEBANDS + 1)
    return np.asarray((harmonics[:, None] + sidebands).ravel())


def _finding(family: _Family, shaft_hz: float, *, has_orders: bool) -> Finding:
    sought = family.sought
    envelope = family.envelope
    harmonics = np.flatnonzero(family.heights_db >= _LEAST_LINE_DB) + 1
    lines_hz = (harmonics * family.order * shaft_hz).round(1).tolist()
    height_db = round(float(family.heights_db.max()), 1)
    low_hz, high_hz = envelope.band_hz
    seen = (
        f"impacts at {lines_hz[0]:g} Hz ({family.order:.2f}x) with {len(lines_hz) - 1} of its harmonics"
        f"{_sideband_words(family)}, up to {height_db:.0f} dB high in the envelope of {low_hz:g} to {high_hz:g} Hz"
    )
    if sought.fault == "bearing_like":
        advice = (
            "it fits none of the given orders, so check those and the speed"
            if has_orders
            else "give the bearing's orders to have it named"
        )
        text = f"a bearing-like line at {family.order:.2f}x: {seen}; {advice}"
    else:
        defect, advice = _ADVICE[sought.fault]
        text = f"{defect} in {f'the bearing {sought.bearing}' if sought.bearing else 'the bearing'}: {seen}; {advice}"
    return Finding(
        fault=sought.fault,
        verdict="inspect",
        text=text,
        axis=envelope.axis,
        order=round(family.order, 3),
        lines_hz=lines_hz,
        height_db=height_db,
        band_hz=envelope.band_hz,
    )


def _sideband_words(family: _Family) -> str:
    spacing = family.sought.sideband_order
    if not spacing:
        return ""
    heights_db = family.envelope.spectrum.heights_at(family.order + np.array([-spacing, spacing]))
    return f" and sidebands {spacing:.2g}x apart" if heights_db.min() >= _LEAST_LINE_DB else ""

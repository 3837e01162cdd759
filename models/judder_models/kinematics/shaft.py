"""Faults of the shaft itself, from the velocity at its orders: imbalance, misalignment and looseness.

Every machine has some of each, so one is named only if its lines alone would put the machine near zone C.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from judder.arrays import Array
from judder.machines.parts import Parts
from judder.messages.findings import Fault, Finding
from judder_models.kinematics.spectra import OrderSpectrum

ORDERS = 10  # that are examined
_USUAL_ZONE_C_MM_S = 4.5  # without zones: that of a medium machine on soft feet, or a large one on stiff feet
_LEAST_ZONE_SHARE = 0.8  # of where zone C begins, since the rest of the spectrum adds to the velocity
_LEAST_HEIGHT_DB = 15.0  # of a line, over the spectrum around it
_DOMINANT_SHARE = 0.85  # of the velocity at all orders together, which is about three quarters of the power
_LEAST_SECOND_RATIO = 0.75  # of 1x, that 2x reaches when a coupling is bent twice in each turn
_LEAST_RATTLE_RATIO = 0.25  # of the strongest order, that each of a loose machine's many orders reaches
_FEWEST_RATTLES = 4  # such orders beyond the second; misalignment ends with the third or the fourth
_MM_PER_M = 1000

_ADVICE: dict[Fault, str] = {
    "imbalance": "clean the rotor, look for damage or a lost weight, and balance it",
    "misalignment": "check the coupling and the feet, and align the shafts",
    "looseness": "check the bolts, the bearings' fits and the foundation",
}


class _Orders(NamedTuple):
    """One axis' lines at 1x, 2x and so on."""

    axis: str
    velocities_mm_s: Array  # (ORDERS,), RMS; 0 where there is no line
    heights_db: Array  # (ORDERS,)


def find_shaft_fault(spectra: Mapping[str, OrderSpectrum], parts: Parts, *, shaft_hz: float) -> Finding | None:
    """Judge the axis that shakes most at the shaft's orders. `spectra` are of acceleration in m/s², by axis."""
    measured = [_measure(axis, spectrum, parts, shaft_hz) for axis, spectrum in spectra.items()]
    orders = max(measured, key=lambda orders: float(np.linalg.norm(orders.velocities_mm_s)))
    velocities_mm_s = orders.velocities_mm_s
    total_mm_s = float(np.linalg.norm(velocities_mm_s))
    zone_c_mm_s = parts.zones_mm_s[1] if parts.zones_mm_s else _USUAL_ZONE_C_MM_S
    if total_mm_s < _LEAST_ZONE_SHARE * zone_c_mm_s:
        return None

    first_mm_s, second_mm_s, *_ = velocities_mm_s
    is_strong = velocities_mm_s >= _LEAST_RATTLE_RATIO * velocities_mm_s.max()
    if is_strong[2:].sum() >= _FEWEST_RATTLES:
        return _finding("looseness", orders, np.flatnonzero(is_strong), parts, shaft_hz)
    if (
        second_mm_s >= _LEAST_SECOND_RATIO * first_mm_s
        and np.hypot(first_mm_s, second_mm_s) >= _DOMINANT_SHARE * total_mm_s
    ):
        return _finding("misalignment", orders, np.array([1]), parts, shaft_hz)
    if first_mm_s >= _DOMINANT_SHARE * total_mm_s:
        return _finding("imbalance", orders, np.array([0]), parts, shaft_hz)
    return None


def _measure(axis: str, spectrum: OrderSpectrum, parts: Parts, shaft_hz: float) -> _Orders:
    """The blades' own order is left out, since the flow makes it whatever the shaft's state."""
    velocities_mm_s = np.zeros(ORDERS)
    heights_db = np.zeros(ORDERS)
    for order in range(1, min(ORDERS, int(spectrum.top_order - 1)) + 1):
        peak = spectrum.peak_bin(order)
        is_of_blades = parts.blades is not None and order % parts.blades == 0
        if spectrum.heights_db[peak] >= _LEAST_HEIGHT_DB and not is_of_blades:
            angular_hz = 2 * np.pi * order * shaft_hz
            velocities_mm_s[order - 1] = _MM_PER_M * spectrum.amplitudes[peak] / angular_hz / np.sqrt(2)
            heights_db[order - 1] = spectrum.heights_db[peak]
    return _Orders(axis, velocities_mm_s, heights_db)


def _finding(fault: Fault, orders: _Orders, places: Array, parts: Parts, shaft_hz: float) -> Finding:
    """`places` are those of the orders that show the fault, from 0 for 1x."""
    lines_hz = ((places + 1) * shaft_hz).round(1).tolist()
    velocity_mm_s = round(float(np.linalg.norm(orders.velocities_mm_s[places])), 2)
    where = ", ".join(f"{place + 1}x" for place in places)
    seen = f"{velocity_mm_s:.1f} mm/s at {where} ({lines_hz[0]:g} Hz) on axis {orders.axis}"
    return Finding(
        fault=fault,
        verdict="stop" if parts.zones_mm_s and velocity_mm_s >= parts.zones_mm_s[-1] else "inspect",
        text=f"{seen}, the pattern of {fault}; {_ADVICE[fault]}",
        axis=orders.axis,
        order=float(places[0] + 1),
        lines_hz=lines_hz,
        height_db=round(float(orders.heights_db[places].max()), 1),
        velocity_mm_s=velocity_mm_s,
    )

"""The least rise that is a fault on this kind of machine, however tight its baseline. All figures are in dB."""

import math

import numpy as np

from judder.arrays import Array
from judder_models.measures.indicators import FLOOR, OVERALL, VELOCITY, Indicator, Table
from judder_models.measures.subject import ORDERS

_TOTALS_BESIDE_ORDERS_DB = 8.0  # overall level and velocity stand in for shaft orders, where those cannot be seen
_FLOOR_BESIDE_ORDERS_DB = 6.0  # the noise of flow doubles with the load
_BANDS_AMONG_ORDERS_DB = 12.0  # one order can rule such a band, and swings by this much as it passes a resonance
_VEHICLE_DB = 6.0  # four rotors that fall into step double their amplitude; wind and payload do as much
_ONE_AXIS_EXTRA_DB = 6.0  # energy moves between axes with any change of mounting


def least_rises_db(table: Table, axes: int, speeds_hz: Array, *, is_vehicle: bool) -> Array:
    """Return `(knots, indicators, axes + 1)`, for the shaft's speed at each knot, or zeros if it is not known."""
    least_db = np.empty((len(speeds_hz), len(table.indicators), axes + 1))
    for knot, shaft_hz in enumerate(speeds_hz.tolist()):
        least_db[knot] = [[_least_rise_db(indicator, shaft_hz)] for indicator in table.indicators]
    if is_vehicle:
        least_db[:, ~table.shapes] = np.maximum(least_db[:, ~table.shapes], _VEHICLE_DB)
    if axes > 1:
        least_db[..., :-1] += _ONE_AXIS_EXTRA_DB
    return least_db


def _least_rise_db(indicator: Indicator, shaft_hz: float) -> float:
    if not shaft_hz:
        return indicator.least_rise_db
    if indicator in (OVERALL, VELOCITY):
        return _TOTALS_BESIDE_ORDERS_DB
    if indicator is FLOOR:
        return _FLOOR_BESIDE_ORDERS_DB
    if indicator.band_hz and indicator.band_hz[1] < shaft_hz:  # below the machine's own frequencies, it is motion
        return math.inf
    if indicator.band_hz and indicator.band_hz[0] < ORDERS * shaft_hz:
        return _BANDS_AMONG_ORDERS_DB
    return indicator.least_rise_db

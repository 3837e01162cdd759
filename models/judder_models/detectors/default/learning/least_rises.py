"""The least rise that is a fault on this kind of machine, however tight its baseline. docs/detection.md has a table."""

import math

import numpy as np

from judder.arrays import Array
from judder_models.measures.indicator_table import ALL_AXES, IndicatorTable
from judder_models.measures.indicators import FLOOR, OVERALL, VELOCITY, Indicator
from judder_models.measures.measurements import ORDERS

# Where the shaft is known, its orders have limits of their own, and these indicators can allow more.
_TOTALS_BESIDE_ORDERS_DB = 8.0  # overall level and velocity are otherwise all that shows a rise of the orders
_FLOOR_BESIDE_ORDERS_DB = 6.0  # the noise of flow doubles with the load
_BANDS_AMONG_ORDERS_DB = 12.0  # one order can fill such a band, and swings by this much as it passes a resonance

_VEHICLE_DB = 6.0  # four rotors that fall into step double their amplitude; wind and payload do as much
_ONE_AXIS_EXTRA_DB = 6.0  # energy moves between axes with any change of mounting


def least_rises_db(table: IndicatorTable, speeds_hz: Array, *, axes: int, is_vehicle: bool) -> Array:
    """Return `(setpoints, indicators, channels)`, for the shaft's speed at each setpoint, or zeros if it is unknown."""
    rises_db = np.empty((len(speeds_hz), len(table.indicators), axes + 1))
    for setpoint, shaft_hz in enumerate(speeds_hz.tolist()):
        for row, indicator in enumerate(table.indicators):
            rises_db[setpoint, row] = least_rise_db(indicator, shaft_hz=shaft_hz, is_vehicle=is_vehicle)
    if axes > 1:
        rises_db[..., :ALL_AXES] += _ONE_AXIS_EXTRA_DB
    return rises_db


def least_rise_db(indicator: Indicator, *, shaft_hz: float | None, is_vehicle: bool) -> float:
    """Return the least rise of one indicator, for all axes together. It is infinite for one that has no limit."""
    rise_db = _beside_orders_db(indicator, shaft_hz) if shaft_hz else indicator.least_rise_db
    if is_vehicle and not indicator.is_shape:
        return max(rise_db, _VEHICLE_DB)
    return rise_db


def _beside_orders_db(indicator: Indicator, shaft_hz: float) -> float:
    if indicator in (OVERALL, VELOCITY):
        return _TOTALS_BESIDE_ORDERS_DB
    if indicator is FLOOR:
        return _FLOOR_BESIDE_ORDERS_DB
    if indicator.high_hz < shaft_hz:  # a band below the machine's own frequencies holds only motion
        return math.inf
    if indicator.low_hz < ORDERS * shaft_hz:
        return _BANDS_AMONG_ORDERS_DB
    return indicator.least_rise_db

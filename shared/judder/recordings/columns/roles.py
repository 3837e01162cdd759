"""The roles that a column can play, and how well a name fits each.

The roles are `t` for the time, the axes `x`, `y` and `z`, and the conditions.
"""

import re
from enum import IntEnum
from typing import NamedTuple

from judder.messages.conditions import LOW_PASS, MOTOR_COMMANDS, MOTOR_SPEEDS, RPM, THROTTLE
from judder.recordings.columns.names import AXES, Column
from judder.recordings.units import ACCELERATION_UNITS_MS2, TIME_UNITS_NS, is_other_quantity

TIME = "t"
CONDITIONS = (THROTTLE, RPM, *MOTOR_COMMANDS, *MOTOR_SPEEDS, LOW_PASS)
ROLES = (TIME, *AXES, *CONDITIONS)

# These are matched against a column's stem.
_CONDITION_BY_STEM = {condition.replace("_", ""): condition for condition in CONDITIONS}
_ACCELERATION = r"(?:acc(?:el(?:eration|erometer)?)?|vib(?:ration)?|gf(?:orce)?)(?:smooth|raw|adc|filtered)?"
_AXIS = r"(?P<axis>[xyz])"
_ACCELERATION_AXES = (
    re.compile(rf".*{_ACCELERATION}\d*(axis)?{_AXIS}(axis)?(raw|filtered)?\d*"),  # as in imu_acc1_x
    re.compile(rf"{_AXIS}(axis)?{_ACCELERATION}\d*"),  # as in X-axis acceleration
    re.compile(rf"ac?{_AXIS}\d*"),
)
_SHORT_AXIS = re.compile(rf"a{_AXIS}")
_BARE_AXIS = re.compile(rf"(axis)?{_AXIS}(axis)?\d*")
_TIME_NAME = re.compile(
    r"(elapsed|relative|unix|epoch|sample|date|device|sensor|system)?(t|ts|time(stamp)?)(utc)?|(seconds)?elapsed|epoch"
)
# These are matched against each of its words.
_WITHOUT_GRAVITY = re.compile(r"lin(ear|acc.*|earacc.*)?|user(acc.*)?")  # which phones derive from the raw one
_OTHER_QUANTITY = re.compile(
    r"gyr.*|mag(net.*|nitude)?|grav.*|rot(ation.*)?|ang(le|ular.*)?|vel(ocity)?|abs(olute)?|total|bias|offset|clip.*|dt"
)


class Fit(IntEnum):
    """How well a column's name fits a role."""

    NONE = 0
    POSSIBLE = 1  # it is offered to the user, but not taken for granted
    WEAK = 2
    GOOD = 3
    BEST = 4


class AxisName(NamedTuple):
    """What a name says of an axis."""

    axis: str
    family: str  # the rest of the name, which the other axes of the same sensor share
    fit: Fit


def axis_name(column: Column) -> AxisName | None:
    """Return the axis that a column's name gives, or None if it gives none or names another quantity."""
    if measures_other_quantity(column):
        return None
    stem = column.stem
    for pattern in (*_ACCELERATION_AXES, _BARE_AXIS):
        if match := pattern.fullmatch(stem):
            family = stem[: match.start("axis")] + stem[match.end("axis") :]
            if pattern is _BARE_AXIS:
                return AxisName(match["axis"], family, Fit.WEAK)
            return AxisName(match["axis"], family, Fit.GOOD if lacks_gravity(column.words) else Fit.BEST)

    *first_words, last_word = column.words or [""]
    if match := _SHORT_AXIS.fullmatch(last_word):  # as in imu_ax
        return AxisName(match["axis"], "".join(first_words), Fit.GOOD)

    letters = [word for word in column.words if word in AXES]
    if len(letters) != 1:
        return None
    family = "".join(word for word in column.words if word not in AXES)
    is_sure = column.unit in ACCELERATION_UNITS_MS2 or mentions_acceleration(column.words)
    return AxisName(letters[0], family, Fit.WEAK if is_sure else Fit.POSSIBLE)


def is_acceleration(column: Column) -> bool:
    """Say whether a column's unit or its whole name says that it is acceleration, in whatever direction."""
    if measures_other_quantity(column):
        return False
    return column.unit in ACCELERATION_UNITS_MS2 or bool(re.fullmatch(_ACCELERATION, column.stem))


def mentions_acceleration(words: tuple[str, ...]) -> bool:
    """Say whether any word of a name stands for acceleration."""
    return any(re.fullmatch(rf"{_ACCELERATION}\d*", word) for word in words)


def lacks_gravity(words: tuple[str, ...]) -> bool:
    """Say whether a name is that of an acceleration from which gravity was taken out."""
    return any(map(_WITHOUT_GRAVITY.fullmatch, words))


def names_other_quantity(words: tuple[str, ...]) -> bool:
    """Say whether a name is that of something which is often logged beside acceleration, such as a gyroscope."""
    return any(map(_OTHER_QUANTITY.fullmatch, words))


def measures_other_quantity(column: Column) -> bool:
    """Say whether a column's name or its unit is that of something else than acceleration."""
    return names_other_quantity(column.words) or is_other_quantity(column.unit or "")


def is_condition(column: Column) -> bool:
    """Say whether a column's name fits any condition."""
    return column.stem in _CONDITION_BY_STEM or any(fit(column, drive) for drive in (THROTTLE, RPM))


def fit(column: Column, role: str) -> Fit:
    """Return how well a column's name fits a role."""
    if role == TIME:
        return _time_fit(column)
    if role in CONDITIONS:
        return _condition_fit(column, role)
    named = axis_name(column)
    return named.fit if named and named.axis == role else Fit.NONE


def _time_fit(column: Column) -> Fit:
    has_time_unit = column.unit in TIME_UNITS_NS
    if _TIME_NAME.fullmatch(column.stem):
        return Fit.BEST if has_time_unit else Fit.GOOD
    return Fit.WEAK if has_time_unit else Fit.NONE


def _condition_fit(column: Column, condition: str) -> Fit:
    if named := _CONDITION_BY_STEM.get(column.stem):
        return Fit.BEST if named == condition else Fit.NONE
    if condition not in (THROTTLE, RPM):
        return Fit.NONE
    if column.unit == condition:
        return Fit.GOOD
    return Fit.WEAK if condition in column.stem else Fit.NONE

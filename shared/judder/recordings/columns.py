"""Which column plays which role: from the header, or from --columns.

The roles are `t` for the time, the axes `x`, `y` and `z`, and the conditions `throttle` and `rpm`.
"""

import re
from enum import IntEnum
from typing import NamedTuple

from judder.errors import InputError
from judder.recordings.column_names import AXES, Column, parse_column
from judder.recordings.file_errors import quoted
from judder.recordings.units import ACCELERATION_UNITS_MS2, TIME_UNITS_NS

TIME = "t"
CONDITIONS = ("throttle", "rpm")
_ROLES = (TIME, *AXES, *CONDITIONS)
_SKIP = "_"  # in --columns, for a column with no role

_MOST_LISTED_COLUMNS = 12  # in a message, which must stay one readable line

# These are matched against a column's stem.
_ACCELERATION = r"(?:acc(?:el(?:eration|erometer)?)?|vib(?:ration)?)"
_WITHOUT_GRAVITY = re.compile(r"lin|user")  # "linear" and "user" acceleration, which phones derive from the raw one
_OTHER_QUANTITY = re.compile(r"gyr|mag|grav|rot|ang|pos|vel|abs|total|bias|offset|clip|dt$|timestamp")
_TIME_NAME = re.compile(r"t|ts|(elapsed|relative|unix|epoch|sample|date)?time(stamp)?(utc)?|(seconds)?elapsed|epoch")


class _Fit(IntEnum):
    """How well a column's name fits a role. The column with the best fit gets the role."""

    NONE = 0
    WEAK = 1
    GOOD = 2
    BEST = 3


class _Choice(NamedTuple):
    """One item of --columns. Its role has not been checked yet."""

    role: str
    column: Column


def assign_roles(names: list[str], spec: str | None) -> dict[str, Column]:
    """Return the column for each role that has one.

    `spec` is the text of --columns, or None to go by the names alone. Raises an `InputError` if no column is an axis,
    if two fit a role equally well, or if `spec` does not fit the file.
    """
    columns = [parse_column(index, name) for index, name in enumerate(names)]
    roles = _roles_from_spec(columns, spec) if spec else _roles_from_header(columns)
    if not _has_axis(roles):
        cause = f"none of the columns {_listed(columns)} names an axis" if any(names) else "there is no header"
        raise InputError(f"{cause}; give --columns, in order as t,x,y,z (_ skips one) or by name as x=NAME")
    return roles


def _has_axis(roles: dict[str, Column]) -> bool:
    return any(axis in roles for axis in AXES)


def _listed(columns: list[Column]) -> str:
    names = [quoted(column.name) for column in columns[:_MOST_LISTED_COLUMNS]]
    if len(columns) > _MOST_LISTED_COLUMNS:
        names.append("...")
    return ", ".join(names)


def _roles_from_header(columns: list[Column]) -> dict[str, Column]:
    roles = _best_columns(columns, list(_ROLES))
    if not _has_axis(roles):
        # Channels of acceleration that name no direction are taken in order.
        channels = [column for column in columns if _is_acceleration(column)]
        if len(channels) <= len(AXES):
            roles.update(zip(AXES, channels, strict=False))
    return roles


def _is_acceleration(column: Column) -> bool:
    return column.unit in ACCELERATION_UNITS_MS2 or bool(re.fullmatch(_ACCELERATION, column.stem))


def _roles_from_spec(columns: list[Column], spec: str) -> dict[str, Column]:
    """Read --columns, which gives either roles in the order of the file's columns, or the names of columns."""
    items = [item.strip() for item in spec.split(",")]
    names = {column.name.casefold() for column in columns}
    are_roles = all(item in _ROLES or item == _SKIP for item in items)
    are_names = all(item in names for item in items)

    if are_roles and not are_names:
        choices = _choices_in_order(columns, items)
        inferred = {}
    else:
        choices = _choices_by_name(columns, items)
        inferred = _time_and_conditions_left_over(columns, choices)

    chosen = dict(choices)
    has_role_twice = len(chosen) < len(choices)
    has_unknown_role = any(role not in _ROLES for role in chosen)
    if has_role_twice or has_unknown_role:
        raise InputError(f"--columns takes each of {', '.join(_ROLES)} at most once, not {spec!r}")
    return inferred | chosen


def _choices_in_order(columns: list[Column], roles: list[str]) -> list[_Choice]:
    if len(roles) > len(columns):
        raise InputError(f"--columns names {len(roles)} columns, and the file has {len(columns)}")
    return [_Choice(role, column) for role, column in zip(roles, columns, strict=False) if role != _SKIP]


def _choices_by_name(columns: list[Column], items: list[str]) -> list[_Choice]:
    """Each item is ROLE=NAME or a bare NAME, which gets the first role that it fits, or else the next axis in turn."""
    spare_axes = iter(AXES)
    choices = []
    for item in items:
        role, _, name = item.rpartition("=")
        column = _column_called(columns, name)
        if not role:
            # With no axis to spare, the role stays empty, and is refused like any other unknown role.
            role = _first_fitting_role(column) or next(spare_axes, "")
        choices.append(_Choice(role, column))
    return choices


def _column_called(columns: list[Column], name: str) -> Column:
    for column in columns:
        if column.name.casefold() == name.strip().casefold():
            return column
    raise InputError(f"there is no column {name!r}; the file has {_listed(columns)}")


def _first_fitting_role(column: Column) -> str | None:
    return next((role for role in _ROLES if _fit(column, role) > _Fit.NONE), None)


def _time_and_conditions_left_over(columns: list[Column], choices: list[_Choice]) -> dict[str, Column]:
    """Find, by their names, the time and the conditions that --columns does not mention."""
    chosen_roles = {choice.role for choice in choices}
    chosen_columns = {choice.column for choice in choices}
    open_roles = [role for role in (TIME, *CONDITIONS) if role not in chosen_roles]
    free_columns = [column for column in columns if column not in chosen_columns]
    return _best_columns(free_columns, open_roles)


def _best_columns(columns: list[Column], roles: list[str]) -> dict[str, Column]:
    """Return the column that fits each role best. Of several times the first is taken; any other tie is an error."""
    best_columns = {}
    for role in roles:
        fits = [_fit(column, role) for column in columns]
        best_fit = max(fits, default=_Fit.NONE)
        if best_fit == _Fit.NONE:
            continue
        best = [column for column, fit in zip(columns, fits, strict=True) if fit == best_fit]
        if len(best) > 1 and role != TIME:
            raise InputError(f"the columns {_listed(best)} could each be {role}; choose with --columns {role}=NAME,...")
        best_columns[role] = best[0]
    return best_columns


def _fit(column: Column, role: str) -> _Fit:
    if role == TIME:
        return _time_fit(column)
    if role in CONDITIONS:
        return _condition_fit(column, role)
    return _axis_fit(column, role)


def _time_fit(column: Column) -> _Fit:
    has_time_unit = column.unit in TIME_UNITS_NS
    if _TIME_NAME.fullmatch(column.stem):
        return _Fit.BEST if has_time_unit else _Fit.GOOD
    return _Fit.WEAK if has_time_unit else _Fit.NONE


def _condition_fit(column: Column, condition: str) -> _Fit:
    if condition in (column.stem, column.unit):
        return _Fit.GOOD
    return _Fit.WEAK if condition in column.stem else _Fit.NONE


def _axis_fit(column: Column, axis: str) -> _Fit:
    if _OTHER_QUANTITY.search(column.stem):
        return _Fit.NONE

    acceleration_patterns = (
        rf".*{_ACCELERATION}\d*(axis)?{axis}(axis)?\d*",  # as in imu_acc1_x
        rf"{axis}(axis)?{_ACCELERATION}\d*",  # as in X-axis acceleration
        rf"a{axis}",
    )
    if any(re.fullmatch(pattern, column.stem) for pattern in acceleration_patterns):
        return _Fit.GOOD if _WITHOUT_GRAVITY.match(column.stem) else _Fit.BEST

    is_bare_axis = re.fullmatch(rf"(axis)?{axis}(axis)?", column.stem)
    has_axis_as_word = re.search(rf"(\b|_){axis}(\b|_)", column.name.casefold())
    if is_bare_axis or (has_axis_as_word and column.unit in ACCELERATION_UNITS_MS2):
        return _Fit.WEAK
    return _Fit.NONE

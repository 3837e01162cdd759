"""Reads --columns, which gives either roles in the order of the file's columns, or the names of columns."""

from typing import NamedTuple

from judder.errors import InputError
from judder.recordings.columns.names import AXES, Column, parse_columns
from judder.recordings.columns.roles import ROLES, TIME, Fit, fit, is_acceleration, mentions_acceleration
from judder.recordings.file_errors import listed
from judder.recordings.table import Heading

_SKIP = "_"  # stands for a column with no role


class Spec(NamedTuple):
    """What the user has asked for."""

    roles: dict[str, Column]
    is_complete: bool  # the roles were given in order, so no other column has one


class _Choice(NamedTuple):
    """One item of --columns. Its role has not been checked yet."""

    role: str
    column: Column


def read_spec(columns: list[Column], text: str) -> Spec:
    """Return the roles that the text gives, or raise an `InputError` if it does not fit the file."""
    items = [item.strip() for item in text.split(",")]
    names = {column.heading.name.strip().casefold() for column in columns}
    are_roles = all(item in ROLES or item == _SKIP for item in items)
    is_in_order = are_roles and not all(item in names for item in items)
    choices = _choices_in_order(columns, items) if is_in_order else _choices_by_name(columns, items)

    roles = dict(choices)
    has_role_twice = len(roles) < len(choices)
    if has_role_twice or any(role not in ROLES for role in roles):
        raise InputError(f"--columns takes each of t, x, y, z, throttle, rpm, motor1... at most once, not {text!r}")
    return Spec(roles, is_complete=is_in_order)


def likeliest(columns: list[Column]) -> str:
    """List columns for a message. Of many, those come first that look most like an axis or a time."""

    def likeness(column: Column) -> tuple[bool, Fit, Fit]:
        is_about_acceleration = is_acceleration(column) or mentions_acceleration(column.words) or "acc" in column.stem
        return is_about_acceleration, max(fit(column, axis) for axis in AXES), fit(column, TIME)

    return listed([column.label for column in sorted(columns, key=likeness, reverse=True)])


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
        column = _column_called(columns, name.strip())
        if not role:
            # With no axis to spare, the role stays empty, and is refused like any other unknown role.
            role = _first_fitting_role(column) or next(spare_axes, "")
        choices.append(_Choice(role, column))
    return choices


def _column_called(columns: list[Column], name: str) -> Column:
    """Find a column by its name as written or, if that is clear, by its name less its unit."""
    for column in columns:
        if name.casefold() in (column.label.casefold(), column.heading.name.strip().casefold()):
            return column
    (wanted,) = parse_columns([Heading(name)])
    alike = [column for column in columns if column.stem and column.stem == wanted.stem]
    if len(alike) == 1 and not wanted.unit:
        return alike[0]
    raise InputError(f"there is no column {name!r}; the file has {likeliest(columns)}")


def _first_fitting_role(column: Column) -> str | None:
    return next((role for role in ROLES if fit(column, role) > Fit.POSSIBLE), None)

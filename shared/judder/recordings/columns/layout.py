"""Chooses what is read of a table: from its headings, from its first rows, and from --columns and --select."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from judder.errors import InputError
from judder.recordings.columns.held import as_numbers, longest_hold_rows
from judder.recordings.columns.interleaving import ALL_ROWS, RowChoice, selected_rows, usual_rows
from judder.recordings.columns.keys import count_names, is_key, may_be_key
from judder.recordings.columns.names import AXES, Column, parse_columns
from judder.recordings.columns.roles import CONDITIONS, TIME, Fit, axis_name, fit, names_other_quantity
from judder.recordings.columns.selection import find_selected, no_such_sensor
from judder.recordings.columns.sensors import Sensor, find_sensors, likeliest_sensors
from judder.recordings.columns.spec import likeliest, read_spec
from judder.recordings.file_errors import listed
from judder.recordings.options import ReadOptions
from judder.recordings.table import Table
from judder.recordings.units import canonical_unit

_MOST_FILLED_SHARE = 0.6  # of a condition's cells; with no more, it is logged less often, and holds in between


@dataclass(frozen=True, kw_only=True)
class Layout:
    """One sensor's place in a table."""

    axes: dict[str, Column]  # in the order x, y, z
    conditions: dict[str, Column]
    time: Column | None
    rows: RowChoice | None = None  # None for all rows
    possible_keys: list[Column] = field(default_factory=list)  # that the first rows do not show to be any
    longest_hold_rows: int = 0  # for which the axes repeat on rows that are another sensor's; 0 if they do not
    sparse_conditions: frozenset[str] = frozenset()  # which only some rows have


class _ColumnChoice(NamedTuple):
    roles: dict[str, Column]
    is_complete: bool  # no other column of the file has a role
    open_select: str | None  # --select, unless it has picked these columns or their table
    sensor_names: Sequence[str] = ()  # among which it could have picked


def choose_layout(table: Table, options: ReadOptions) -> Layout:
    """Return what is to be read, or raise an `InputError` that lists the choices and names the option to make one."""
    columns = parse_columns(table.headings)
    head = table.head() if table.head else None
    choice = _choose_columns(table, columns, head, options)
    axes = {axis: choice.roles[axis] for axis in AXES if axis in choice.roles}
    if not axes:
        raise _no_axis(columns)

    own_columns = [] if choice.is_complete else [column for column in columns if not column.heading.is_added]
    added_columns = [] if options.rate_hz else [column for column in columns if column.heading.is_added]
    first_axis = next(iter(axes.values()))
    roles = _time_and_conditions(own_columns + added_columns, choice.roles, first_axis=first_axis) | choice.roles
    conditions = {name: roles[name] for name in CONDITIONS if name in roles}
    layout = Layout(axes=axes, conditions=conditions, time=roles.get(TIME))

    select = choice.open_select
    if head is not None and len(head[0]):
        spare = [column for column in columns if column not in roles.values()]
        layout = _with_slow_columns(_with_stated_unit(layout, spare, head), spare, head)
        if select != ALL_ROWS:
            layout = _with_rows_chosen(layout, table, spare, head, select)
    if select and select != ALL_ROWS and not layout.rows:
        raise no_such_sensor(select, choice.sensor_names)
    return layout


def _choose_columns(
    table: Table, columns: list[Column], head: Sequence[pa.Array] | None, options: ReadOptions
) -> _ColumnChoice:
    select = None if table.has_used_select else options.select
    if options.columns:
        spec = read_spec([column for column in columns if not column.heading.is_added], options.columns)
        return _ColumnChoice(spec.roles, spec.is_complete, select)

    sensors = find_sensors(columns)
    names = [sensor.name for sensor in sensors]
    selected = find_selected(names, select) if select else None
    sensor = sensors[names.index(selected)] if selected else _only_sensor(columns, sensors, head, select)
    if not sensor.has_directions and len(sensor.axes) > 1:
        labels = listed([column.label for column in sensor.axes.values()])
        table.notes.append(f"{labels} name no direction, and are read as the axes of one sensor (--select)")
    return _ColumnChoice(sensor.axes, False, None if selected else select, names)


def _only_sensor(
    columns: list[Column], sensors: list[Sensor], head: Sequence[pa.Array] | None, select: str | None
) -> Sensor:
    candidates = likeliest_sensors(sensors, head)
    names = sorted(sensor.name for sensor in candidates)
    if len(candidates) > 1 and select:
        raise no_such_sensor(select, names)
    if len(candidates) > 1:
        raise InputError(
            f"the file holds several sensors or devices: {listed(names)}; "
            "pick one with --select NAME, or name its axes with --columns x=NAME,..."
        )
    if candidates:
        return candidates[0]
    if not columns[0].heading.name and all(column.heading.is_added for column in columns[1:]):
        return Sensor("", "", Fit.POSSIBLE, {AXES[0]: columns[0]})
    raise _no_axis(columns)


def _no_axis(columns: list[Column]) -> InputError:
    columns = [column for column in columns if not column.heading.is_added]
    cause = f"there is no header over the {len(columns)} columns"
    if any(column.heading.name for column in columns):
        cause = f"none of the columns {likeliest(columns)} names an axis of acceleration"
    return InputError(f"{cause}; give --columns, in order as t,x,y,z (_ skips one) or by name as x=NAME")


def _time_and_conditions(columns: list[Column], taken: dict[str, Column], *, first_axis: Column) -> dict[str, Column]:
    """Find, by their names, the time and the conditions that have no column yet."""
    group = first_axis.heading.group
    free = [column for column in columns if column not in taken.values()]
    # A group's name starts with that of the group around it, as run.fan does with run.
    at_home = [column for column in free if group.startswith(column.heading.group)]

    found = {}
    if TIME not in taken and (times := _best_for(TIME, at_home)):
        found[TIME] = _time_of(first_axis, times)
    for condition in CONDITIONS:
        best = [] if condition in taken else _best_for(condition, at_home) or _best_for(condition, free)
        if len(best) > 1:
            names = listed([column.label for column in best])
            raise InputError(
                f"the columns {names} could each be {condition}; choose with --columns {condition}=NAME,..."
            )
        if best:
            found[condition] = best[0]
    return found


def _best_for(role: str, columns: list[Column]) -> list[Column]:
    """Return the columns that fit a role best and, among those, are in the innermost group."""
    ranks = [(fit(column, role), len(column.heading.group)) for column in columns]
    best_rank = max(ranks, default=(Fit.NONE, 0))
    return [column for column, rank in zip(columns, ranks, strict=True) if rank == best_rank and rank[0] > Fit.NONE]


def _time_of(axis: Column, times: list[Column]) -> Column:
    """Each sensor may have a time column to its left. Of several that stand together, the first is taken."""
    by_index = {column.index: column for column in times}
    index = max((index for index in by_index if index < axis.index), default=times[0].index)
    while index - 1 in by_index:
        index -= 1
    return by_index[index]


def _with_rows_chosen(
    layout: Layout, table: Table, spare: list[Column], head: Sequence[pa.Array], select: str | None
) -> Layout:
    samples = np.array([as_numbers(head[axis.index]) for axis in layout.axes.values()])
    possible_keys = [column for column in spare if may_be_key(head[column.index])]
    keys = [column for column in possible_keys if is_key(column, head[column.index], samples)]
    if select and possible_keys:
        candidates = [keys] * bool(keys) + [[column] for column in possible_keys if [column] != keys]
        return replace(layout, rows=selected_rows(table, candidates, select))
    rows = usual_rows(table, keys, head) if keys else None
    takes_all_rows = rows is None or rows.is_only_one
    return replace(layout, rows=rows, possible_keys=possible_keys if takes_all_rows else [])


def _with_stated_unit(layout: Layout, spare: list[Column], head: Sequence[pa.Array]) -> Layout:
    """A column called unit may give the unit of axes that have none."""
    for column in spare:
        if column.stem in ("unit", "units") and len(units := count_names([head[column.index]])) == 1:
            (unit,) = map(canonical_unit, units)
            return replace(
                layout, axes={name: replace(axis, unit=axis.unit or unit) for name, axis in layout.axes.items()}
            )
    return layout


def _with_slow_columns(layout: Layout, spare: list[Column], head: Sequence[pa.Array]) -> Layout:
    """Find out whether the axes, or any conditions, are logged less often than the rows come."""
    axes = [head[axis.index] for axis in layout.axes.values()]
    other_sensors = [head[column.index] for column in spare if axis_name(column) or _is_other_axis(column)]
    hold_rows = longest_hold_rows(axes, other_sensors) if layout.time else 0
    sparse = [
        name
        for name, column in layout.conditions.items()
        if head[column.index].null_count >= (1 - _MOST_FILLED_SHARE) * len(head[column.index])
    ]
    return replace(layout, longest_hold_rows=hold_rows, sparse_conditions=frozenset(sparse))


def _is_other_axis(column: Column) -> bool:
    """Say whether a column is an axis of another instrument, such as gyro_x or wx."""
    return names_other_quantity(column.words) or (len(column.stem) == 2 and column.stem[-1] in AXES)

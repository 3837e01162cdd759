"""Finds the sensors that stand side by side in a table's columns, and picks one."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import pyarrow as pa

from judder.errors import InputError
from judder.recordings.columns.held import changing_share
from judder.recordings.columns.names import AXES, Column
from judder.recordings.columns.roles import (
    TIME,
    Fit,
    axis_name,
    fit,
    is_acceleration,
    is_condition,
    measures_other_quantity,
    mentions_acceleration,
)
from judder.recordings.file_errors import listed
from judder.recordings.units import ACCELERATION_UNITS_MS2

_HELD_RATIO = 0.6  # of the share of rows in which the fastest sensor changes; one at half its rate is under this


@dataclass
class Sensor:
    """Columns that may be the axes of one accelerometer."""

    group: str  # as its headings give it
    family: str  # what the names of its axes share
    fit: Fit  # how sure the names make it
    axes: dict[str, Column]
    has_directions: bool = True  # false if its axes got their letters by their order alone

    @property
    def name(self) -> str:
        """What a message calls it, and --select too."""
        return "/".join(dict.fromkeys(filter(None, [self.group, self.family]))) or "".join(self.axes)


def find_sensors(columns: list[Column]) -> list[Sensor]:
    """Return every set of columns that could be read, likely or not. Raises an `InputError` for two of one name."""
    sensors: dict[tuple[str, str], Sensor] = {}
    undirected: dict[str, list[Column]] = defaultdict(list)
    for column in columns:
        group = column.heading.group
        if named := axis_name(column):
            sensor = sensors.setdefault((group, named.family), Sensor(group, named.family, named.fit, {}))
            if twin := sensor.axes.get(named.axis):
                twins = listed([twin.label, column.label])
                raise InputError(f"the columns {twins} could each be {named.axis}; choose with --columns")
            sensor.axes[named.axis] = column
            sensor.fit = max(sensor.fit, named.fit)
        elif _may_be_an_axis(column):
            undirected[group].append(column)

    found = list(sensors.values())
    for group, channels in undirected.items():
        has_named_axes = any(sensor.group == group and sensor.fit > Fit.POSSIBLE for sensor in found)
        found += _undirected_sensors(group, channels, may_be_one=not has_named_axes)
    return found


def likeliest_sensors(sensors: list[Sensor], head: Sequence[pa.Array] | None) -> list[Sensor]:
    """Return the sensors with the best claim to be read. `head` is the first rows of all of the table's columns."""
    if head is not None:
        sensors = _without_held(sensors, head)
    claimants = [sensor for sensor in sensors if sensor.fit > Fit.POSSIBLE or _is_signal(sensor)]
    best_fit = max((sensor.fit for sensor in claimants), default=Fit.NONE)

    likeliest: list[Sensor] = []
    for sensor in sorted(claimants, key=lambda sensor: -sensor.fit):
        place = next((place for place, other in enumerate(likeliest) if _completes(sensor, other)), None)
        if place is not None:
            likeliest[place] = replace(likeliest[place], axes=likeliest[place].axes | sensor.axes)
        elif sensor.fit == best_fit or _is_rival_group(sensor, likeliest):
            likeliest.append(sensor)
    return likeliest


def _may_be_an_axis(column: Column) -> bool:
    if is_condition(column) or fit(column, TIME) or measures_other_quantity(column):
        return False
    return column.heading.is_signal or is_acceleration(column) or mentions_acceleration(column.words)


def _undirected_sensors(group: str, channels: list[Column], *, may_be_one: bool) -> list[Sensor]:
    """Each channel with no direction may be read alone. Up to three of acceleration are also the axes of one sensor."""
    accelerations = [channel for channel in channels if is_acceleration(channel)] if may_be_one else []
    are_axes = len(accelerations) <= len(AXES)
    sensors = []
    if accelerations and are_axes:
        family = accelerations[0].heading.name.removeprefix(f"{group}/") if len(accelerations) == 1 else ""
        sensors.append(Sensor(group, family, Fit.WEAK, dict(zip(AXES, accelerations, strict=False)), False))
    for channel in channels:
        if accelerations != [channel]:
            name = channel.heading.name.removeprefix(f"{group}/").strip()
            channel_fit = Fit.WEAK if channel in accelerations and not are_axes else Fit.POSSIBLE
            sensors.append(Sensor(group, name, channel_fit, {AXES[0]: channel}, False))
    return sensors


def _is_signal(sensor: Sensor) -> bool:
    return all(column.heading.is_signal for column in sensor.axes.values())


def _completes(sensor: Sensor, other: Sensor) -> bool:
    """Say whether two are parts of one sensor whose axes are not named alike, as in accX, y and z."""
    are_sure = sensor.has_directions and other.has_directions and sensor.fit > Fit.POSSIBLE
    return are_sure and sensor.group == other.group and not sensor.axes.keys() & other.axes.keys()


def _is_rival_group(sensor: Sensor, likeliest: list[Sensor]) -> bool:
    """A better name makes one of a sensor's outputs preferable, but is no reason to prefer it to another sensor."""
    is_in_another_group = all(sensor.group != other.group for other in likeliest)
    return is_in_another_group and sensor.fit > Fit.POSSIBLE and _is_surely_acceleration(sensor)


def _is_surely_acceleration(sensor: Sensor) -> bool:
    return sensor.fit >= Fit.GOOD or any(column.unit in ACCELERATION_UNITS_MS2 for column in sensor.axes.values())


def _without_held(sensors: list[Sensor], head: Sequence[pa.Array]) -> list[Sensor]:
    """Drop the sensors whose values are only repeated, or left empty, on the rows of a faster accelerometer."""
    shares = [changing_share([head[column.index] for column in sensor.axes.values()]) for sensor in sensors]
    rivals = [
        share
        for sensor, share in zip(sensors, shares, strict=True)
        if sensor.has_directions and sensor.fit > Fit.POSSIBLE and _is_surely_acceleration(sensor)
    ]
    least_share = _HELD_RATIO * max(rivals, default=0)
    fast = [sensor for sensor, share in zip(sensors, shares, strict=True) if share >= least_share]
    best_fit = max((sensor.fit for sensor in fast), default=Fit.NONE)
    # An equal in name stays, since it may be another machine's sensor. The user then chooses.
    return [sensor for sensor in sensors if sensor in fast or _is_equal_of(sensor, fast, best_fit)]


def _is_equal_of(sensor: Sensor, others: list[Sensor], best_fit: Fit) -> bool:
    """Say whether one of the best of the others has the same name but for a number, as acc1 and acc2 have."""
    letters = sensor.family.rstrip("0123456789")
    return any(other.fit == best_fit and other.family.rstrip("0123456789") == letters for other in others)

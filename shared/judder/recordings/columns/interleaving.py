"""Picks one of the sensors that share a table's columns, and whose rows are told apart by keys."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from judder.errors import InputError
from judder.recordings.columns.keys import count_names, names_of_rows
from judder.recordings.columns.names import Column, words_of
from judder.recordings.columns.roles import lacks_gravity, mentions_acceleration, names_other_quantity
from judder.recordings.columns.selection import find_selected, no_such_sensor
from judder.recordings.file_errors import listed
from judder.recordings.table import Table

ALL_ROWS = "all"  # as --select: the rows are those of one sensor, whatever another column says

_OTHER_SENSOR = re.compile(r"gps|baro.*|temp.*|press.*|light|orient.*|compass|batt.*|prox.*")
_FEWEST_SENSOR_ROWS = 16  # a name with fewer is taken for a garbled one, and its rows are left out
_LEAST_SENSOR_SHARE = 0.02  # of the rows; likewise, in a short file


@dataclass(frozen=True)
class RowChoice:
    """Which rows of a table are read."""

    keys: list[Column]
    name: str  # the keys' values on those rows, joined with /
    is_only_one: bool  # the first rows show no other sensor, so one that comes later is an error

    def rows_of(self, blocks: Iterator[list[pa.Array]], notes: list[str]) -> Iterator[list[pa.Array]]:
        """Take blocks whose last columns are the keys, and yield the chosen rows without them."""
        other_rows: Counter[str] = Counter()
        for block in blocks:
            names = names_of_rows(block[-len(self.keys) :])
            is_chosen = pc.equal(names, self.name)
            columns = block[: -len(self.keys)]
            if is_chosen.false_count:
                other_rows += count_names([names.filter(pc.invert(is_chosen))])
                columns = [column.filter(is_chosen) for column in columns]
            others = [name for name, rows in other_rows.items() if name and rows >= _FEWEST_SENSOR_ROWS]
            if others and self.is_only_one:
                raise several_sensors(self.keys, [self.name, *others])
            yield columns
        if other_rows:
            notes.append(f"the rows of {self.name!r} are read, and {other_rows.total()} others are left out (--select)")


def usual_rows(table: Table, keys: list[Column], head: Sequence[pa.Array]) -> RowChoice | None:
    """Return the rows of the only accelerometer, or raise an `InputError` that lists the sensors.

    `head` is the first rows of all columns. None means that the keys are empty there.
    """
    names = _sensor_names(count_names([head[key.index] for key in keys]))
    if names and all(map(_is_other_instrument, names)):
        names = _all_sensor_names(table, keys)
    if len(names) <= 1:
        return RowChoice(keys, names[0], is_only_one=True) if names else None
    if accelerometer := _only_accelerometer(names):
        return RowChoice(keys, accelerometer, is_only_one=False)
    raise several_sensors(keys, names)


def selected_rows(table: Table, candidates: list[list[Column]], select: str) -> RowChoice:
    """Return the rows that --select names, by the first of these sets of keys that has the name anywhere."""
    first_names: list[str] = []
    for keys in candidates:
        names = _all_sensor_names(table, keys)
        if name := find_selected(names, select):
            return RowChoice(keys, name, is_only_one=False)
        first_names = first_names or names
    raise no_such_sensor(select, first_names)


def _all_sensor_names(table: Table, keys: list[Column]) -> list[str]:
    counts: Counter[str] = Counter()
    for block in table.read([key.index for key in keys]):
        counts += count_names(block)
    return _sensor_names(counts)


def _sensor_names(counts: Counter[str]) -> list[str]:
    fewest_rows = min(_FEWEST_SENSOR_ROWS, _LEAST_SENSOR_SHARE * counts.total())
    return [name for name, rows in counts.items() if name and rows >= fewest_rows]


def several_sensors(keys: list[Column], names: list[str]) -> InputError:
    """Return the error that asks the user to pick one of these."""
    columns = listed([key.label or f"number {key.index + 1}" for key in keys])
    return InputError(
        f"the rows are those of several sensors or devices, as the column {columns} says: {listed(names)}; "
        f"pick one with --select NAME, or give --select {ALL_ROWS} if they are one sensor"
    )


def _only_accelerometer(names: list[str]) -> str | None:
    """Return the name of the accelerometer, if all the others are plainly other instruments."""
    rest = [name for name in names if not _is_other_instrument(name)]
    return rest[0] if len(rest) == 1 and mentions_acceleration(words_of(rest[0])) else None


def _is_other_instrument(name: str) -> bool:
    words = words_of(name)
    return names_other_quantity(words) or lacks_gravity(words) or any(map(_OTHER_SENSOR.fullmatch, words))

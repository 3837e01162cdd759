"""Sensors that share the same columns, with a *key* column that says whose each row is."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from judder.arrays import Array
from judder.errors import InputError
from judder.recordings.columns.held import as_numbers
from judder.recordings.columns.names import Column, words_of
from judder.recordings.columns.roles import lacks_gravity, mentions_acceleration, names_other_quantity
from judder.recordings.columns.selection import find_selected, no_such_sensor
from judder.recordings.file_errors import listed

ALL_ROWS = "all"  # as --select: the rows are those of one sensor, whatever another column says

_SUFFIX = r"(id|name|type|no|nr|num|number|index|addr|address)?"
_SURE_KEY = re.compile(rf"(device|dev|sensor|node|imu|mac|addr|address|serial|machine|asset|channel|ch){_SUFFIX}")
_LIKELY_KEY = re.compile(rf"(id|i|type|name|tag|source|topic|kind|instance|unit|location|position){_SUFFIX}")
_OTHER_SENSOR = re.compile(r"gps|baro.*|temp.*|press.*|light|orient.*|compass|batt.*|prox.*")

_FEWEST_SENSOR_ROWS = 16  # a name with fewer is taken for a garbled one, and its rows are left out
_LEAST_HEAD_SHARE = 0.02  # likewise among the first rows of a short file
_LEAST_ROWS_PER_NUMBER = 4  # a column of numbers that recur less often is a counter or a measurement
_LEAST_TURNS = 3  # that each sensor takes, on average; a label that changes once or twice marks phases of one recording
_LEAST_ALTERNATING_SHARE = 0.45  # of the rows, at which a column of an unknown name must change
_MOST_UNNAMED_KEYS = 8  # in such a column; more are a counter, such as the place in a FIFO
_LEAST_STEP_RATIO = 2  # in power, by which a row must be closer to its key's last row than to its neighbour


@dataclass(frozen=True)
class RowChoice:
    """Which rows of a table are read."""

    keys: list[Column]
    name: str  # the keys' values on those rows, joined with /
    is_only_one: bool  # the first rows show no other sensor, so one that comes later is an error

    def rows_of(self, blocks: Iterator[list[pa.Array]], notes: list[str]) -> Iterator[list[pa.Array]]:
        """Take blocks whose last columns are the keys, and yield the chosen rows without them."""
        other_rows: Counter[str] = Counter()
        has_rows = False
        for block in blocks:
            names = _joined_text(block[-len(self.keys) :])
            is_chosen = pc.equal(names, self.name)
            columns = block[: -len(self.keys)]
            if is_chosen.false_count:
                other_rows += _counts(names.filter(pc.invert(is_chosen)))
                columns = [column.filter(is_chosen) for column in columns]
            others = [name for name, rows in other_rows.items() if name and rows >= _FEWEST_SENSOR_ROWS]
            if others and self.is_only_one:
                raise _several_sensors(self.keys, [self.name, *others])
            has_rows |= bool(len(columns[0]))
            yield columns
        if not has_rows:
            raise no_such_sensor(self.name, list(other_rows))
        if other_rows:
            notes.append(f"the rows of {self.name!r} are read, and {other_rows.total()} others are left out (--select)")


def choose_rows(
    spare: list[Column], axes: list[Column], head: Sequence[pa.Array], *, select: str | None
) -> RowChoice | None:
    """Return the rows to read, or None if no column is a key. Raises an `InputError` if the user has to choose.

    `spare` are the columns with no role, and `head` is the first rows of all columns.
    """
    if select == ALL_ROWS or not len(head[0]):
        return None
    samples = np.array([as_numbers(head[axis.index]) for axis in axes])
    keys = [column for column in spare if _is_key(column, head[column.index], samples, is_asked_for=bool(select))]
    if not keys:
        return None
    counts = _counts(_joined_text([head[key.index] for key in keys]))
    fewest_rows = min(_FEWEST_SENSOR_ROWS, _LEAST_HEAD_SHARE * counts.total(), max(counts.values()) / 2)
    names = [name for name, rows in counts.items() if name and rows >= fewest_rows]
    if select:
        return RowChoice(keys, find_selected(names, select) or select, is_only_one=False)
    if len(names) <= 1:
        return RowChoice(keys, names[0], is_only_one=True) if names else None
    if accelerometer := _only_accelerometer(names):
        return RowChoice(keys, accelerometer, is_only_one=False)
    raise _several_sensors(keys, names)


def _several_sensors(keys: list[Column], names: list[str]) -> InputError:
    columns = listed([key.label or f"number {key.index + 1}" for key in keys])
    return InputError(
        f"the rows are those of several sensors or devices, as the column {columns} says: {listed(names)}; "
        f"pick one with --select NAME, or give --select {ALL_ROWS} if they are one sensor"
    )


def _only_accelerometer(names: list[str]) -> str | None:
    """Return the name of the accelerometer, if all the others are plainly other instruments."""
    rest = []
    for name in names:
        words = words_of(name)
        if not (names_other_quantity(words) or lacks_gravity(words) or any(map(_OTHER_SENSOR.fullmatch, words))):
            rest.append(name)
    return rest[0] if len(rest) == 1 and mentions_acceleration(words_of(rest[0])) else None


def _is_key(column: Column, values: pa.Array, samples: Array, *, is_asked_for: bool) -> bool:
    """The less a column's name says, the more its `(n,)` values must show, and the `(axes, n)` samples beside them."""
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    is_text = pa.types.is_string(values.type) or pa.types.is_large_string(values.type)
    if not is_text and not _are_recurring_integers(as_numbers(values)):
        return False
    if _SURE_KEY.fullmatch(column.stem):
        return True

    codes = np.asarray(_joined_text([values]).dictionary_encode().indices)
    distinct = codes.max() + 1
    turns = np.count_nonzero(np.diff(codes))
    if _LIKELY_KEY.fullmatch(column.stem):
        return bool(turns >= _LEAST_TURNS * distinct or (is_asked_for and distinct < len(codes) / 2))
    if distinct > _MOST_UNNAMED_KEYS or turns < max(_LEAST_ALTERNATING_SHARE * len(codes), _FEWEST_SENSOR_ROWS):
        return False
    return is_text or _follows_its_own_key(codes, samples)


def _are_recurring_integers(numbers: Array) -> bool:
    given = numbers[np.isfinite(numbers)]
    return bool(given.size and (given % 1 == 0).all() and len(np.unique(given)) <= given.size / _LEAST_ROWS_PER_NUMBER)


def _follows_its_own_key(codes: Array, samples: Array) -> bool:
    """Say whether `(axes, n)` samples run more smoothly when they are sorted by `(n,)` codes than as they stand."""
    samples = np.nan_to_num(samples, posinf=0, neginf=0)
    by_key = samples[:, np.argsort(codes, kind="stable")]
    return bool(_typical_step_power(samples) > _LEAST_STEP_RATIO * _typical_step_power(by_key))


def _typical_step_power(samples: Array) -> float:
    return float(np.median(np.square(np.diff(samples)).sum(axis=0)))


def _joined_text(columns: Sequence[pa.Array]) -> pa.Array:
    texts = list(map(_plain_text, columns))
    return texts[0] if len(texts) == 1 else pc.binary_join_element_wise(*texts, "/")


def _plain_text(column: pa.Array) -> pa.Array:
    """Spell each value one way, so that Pump and pump are one sensor."""
    encoded = column.dictionary_encode()
    values = encoded.dictionary.cast(pa.string())
    plain = pc.utf8_trim(pc.utf8_lower(pc.utf8_normalize(values, "NFKC")), " \t.")
    return plain.take(encoded.indices).fill_null("")


def _counts(names: pa.Array) -> Counter[str]:
    return Counter({item["values"]: item["counts"] for item in pc.value_counts(names).to_pylist()})

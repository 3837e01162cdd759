"""Finds sensors whose rows come one block after another, each over the same span of time."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from judder.recordings.columns.interleaving import several_sensors
from judder.recordings.columns.keys import count_names, names_of_rows
from judder.recordings.columns.names import Column
from judder.recordings.table import Table
from judder.recordings.times import TimeColumn

_LEAST_RESTARTING_SHARE = 1 / 3  # of a key's turns; with two sensors, time goes back at every other turn
_LEAST_EXPLAINED_SHARE = 0.9  # of the steps back, which jitter would spread over all rows


def refuse_stacked_sensors(table: Table, possible_keys: list[Column], time: Column, time_column: TimeColumn) -> None:
    """Read the whole table, and raise an `InputError` if its time goes back just where one of these columns changes."""
    steps_back = 0
    turns: Counter[Column] = Counter()
    restarts: Counter[Column] = Counter()
    names: dict[Column, Counter[str]] = {key: Counter() for key in possible_keys}
    last_row: list[pa.Array] | None = None
    for block in table.read([time.index, *(key.index for key in possible_keys)]):
        times, *keys = (pc.filter(column, pc.is_valid(block[0])) for column in block)
        if not len(times):
            continue
        columns = [pa.array(time_column.to_ns(times)), *(names_of_rows([key]) for key in keys)]
        if last_row:
            columns = [pa.concat_arrays(pair) for pair in zip(last_row, columns, strict=True)]
        last_row = [column[-1:] for column in columns]

        goes_back = np.diff(columns[0]) < 0
        steps_back += int(goes_back.sum())
        for key, values in zip(possible_keys, columns[1:], strict=True):
            is_turn = np.asarray(pc.not_equal(values[1:], values[:-1]))
            turns[key] += int(is_turn.sum())
            restarts[key] += int((is_turn & goes_back).sum())
            names[key] += count_names([values])

    for key in possible_keys:
        if restarts[key] >= max(1, _LEAST_RESTARTING_SHARE * turns[key], _LEAST_EXPLAINED_SHARE * steps_back):
            raise several_sensors([key], list(names[key]))

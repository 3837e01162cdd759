"""A *key* is a column that says which sensor each row belongs to. This finds keys, from a table's first rows.

The less a column's name says, the more its values must show, and the samples beside them.
"""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from judder.arrays import Array
from judder.recordings.columns.held import as_numbers
from judder.recordings.columns.names import Column

_SUFFIX = r"(id|name|type|no|nr|num|number|index|addr|address)?"
_SURE_KEY = re.compile(rf"(device|dev|sensor|node|imu|mac|uuid|addr|address|serial|machine|asset|channel|ch){_SUFFIX}")
_LIKELY_KEY = re.compile(
    rf"(id|i|type|name|tag|source|topic|kind|instance|unit|location|position|host|client){_SUFFIX}"
)

_LEAST_ROWS_PER_VALUE = 4  # a column whose values recur less often is a counter or a measurement
_LEAST_TURNS = 3  # that each sensor takes, on average; a label that changes once or twice marks phases of one recording
_FEWEST_TELLING_TURNS = 8  # at which the samples are compared; fewer may differ by chance
_LEAST_ALTERNATING_SHARE = 0.45  # of the rows; no status flickers so often
_MOST_UNNAMED_KEYS = 8  # in a column of an unknown name; more are a counter, such as the place in a FIFO
_LEAST_STEP_RATIO = 2  # in power, by which a row must be closer to its key's last row than to its neighbour


def may_be_key(values: pa.Array) -> bool:
    """Say whether a column's first values are words or whole numbers, and recur."""
    if not _is_text(values):
        numbers = as_numbers(values)
        given = numbers[np.isfinite(numbers)]
        if not given.size or (given % 1).any():
            return False
    return len(count_names([values])) <= max(1, len(values) / _LEAST_ROWS_PER_VALUE)


def is_key(column: Column, values: pa.Array, samples: Array) -> bool:
    """Say whether a column that may be a key is one, by its first `(n,)` values and the `(axes, n)` samples."""
    if _SURE_KEY.fullmatch(column.stem):
        return True
    codes = np.asarray(names_of_rows([values]).dictionary_encode().indices)
    distinct = codes.max() + 1
    turns = np.flatnonzero(np.diff(codes)) + 1
    if len(turns) < _LEAST_TURNS * distinct:
        return False
    if _LIKELY_KEY.fullmatch(column.stem):
        return True
    if distinct > _MOST_UNNAMED_KEYS or len(turns) < _FEWEST_TELLING_TURNS:
        return False
    alternates = len(turns) >= _LEAST_ALTERNATING_SHARE * len(codes)
    return (alternates and _is_text(values)) or _jumps_at_turns(codes, turns, samples)


def names_of_rows(keys: Sequence[pa.Array]) -> pa.Array:
    """Return the name of each row's sensor: the keys' values, joined with /. Pump and pump are spelt alike."""
    texts = []
    for key in keys:
        encoded = key.dictionary_encode()
        plain = pc.utf8_lower(pc.utf8_normalize(encoded.dictionary.cast(pa.string()), "NFKC"))
        texts.append(pc.utf8_trim(plain, " \t.").take(encoded.indices).fill_null(""))
    return texts[0] if len(texts) == 1 else pc.binary_join_element_wise(*texts, "/")


def count_names(keys: Sequence[pa.Array]) -> Counter[str]:
    """Return how many rows each sensor has."""
    return Counter({item["values"]: item["counts"] for item in pc.value_counts(names_of_rows(keys)).to_pylist()})


def _is_text(values: pa.Array) -> bool:
    kind = values.type.value_type if pa.types.is_dictionary(values.type) else values.type
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))


def _jumps_at_turns(codes: Array, turns: Array, samples: Array) -> bool:
    """Say whether the samples jump where the `(n,)` codes change, and go on from the last row with the same code."""
    samples = np.nan_to_num(samples, posinf=0, neginf=0)
    by_code = np.argsort(codes, kind="stable")
    own_steps = np.empty(len(codes))
    own_steps[by_code] = np.square(np.diff(samples[:, by_code], prepend=0)).sum(axis=0)
    turn_steps = np.square(samples[:, turns] - samples[:, turns - 1]).sum(axis=0)
    usual_step = max(_geometric_mean(own_steps), _geometric_mean(own_steps[turns]))
    return _geometric_mean(turn_steps) > _LEAST_STEP_RATIO * usual_step


def _geometric_mean(powers: Array) -> float:
    """In it, a quiet sensor counts as much as a loud one. A coarse sensor's steps of zero count as its smallest."""
    return float(np.exp(np.log(np.maximum(powers, powers[powers > 0].min(initial=np.inf))).mean()))

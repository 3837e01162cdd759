"""MATLAB up to version 7.2. Each vector is a column, and so is each column of a matrix."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io

from judder.arrays import Array
from judder.errors import InputError
from judder.recordings.options import ReadOptions
from judder.recordings.table import Table

_RATE = re.compile(r"(.*\.)?(fs|sr|(sampl(e|ing)_?)?(rate|freq(uency)?)(_hz)?)", re.IGNORECASE)
_MOST_COLUMNS = 64


def open_table(path: Path, options: ReadOptions) -> Table:
    try:
        variables = dict(_numbers(scipy.io.loadmat(path, simplify_cells=True)))
    except NotImplementedError:
        raise InputError("MATLAB 7.3 files cannot be read; save it with save(..., '-v7')") from None
    columns = {name: array for name, array in variables.items() if array.ndim == 1 and array.size > 3}
    for name, array in variables.items():
        if array.ndim == 2 and min(array.shape) <= _MOST_COLUMNS:
            columns |= {
                f"{name}[{i}]": column for i, column in enumerate(array if len(array) < array.shape[1] else array.T)
            }
    if not columns:
        raise InputError("there is no vector or matrix of numbers")
    if len(columns) == 1 and not options.columns:
        columns = {"x": next(iter(columns.values()))}
    scalars = {name: float(array) for name, array in variables.items() if array.ndim == 0}
    rate_hz = next((value for name, value in scalars.items() if _RATE.fullmatch(name)), None)
    if speeds := [value for name, value in scalars.items() if "rpm" in name.lower()]:
        columns["rpm"] = np.full(max(map(len, columns.values())), speeds[0])
    return Table.of(columns, rate_hz=rate_hz)


def _numbers(variables: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Array]]:
    for name, value in variables.items():
        if isinstance(value, dict):
            yield from _numbers(value, f"{prefix}{name}.")
        elif isinstance(value, np.ndarray | int | float) and np.asarray(value).dtype.kind in "iuf":
            yield prefix + name, np.asarray(value)

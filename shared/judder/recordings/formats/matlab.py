"""MATLAB up to version 7.2. Each vector is a column, and so is each column of a matrix."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import scipy.io

from judder.arrays import Array
from judder.errors import InputError
from judder.recordings.options import ReadOptions
from judder.recordings.table import Table

_RATE_NAME = re.compile(r"(.*\.)?(fs|sr|(sampl(e|ing)_?)?(rate|freq(uency)?)(_hz)?)", re.IGNORECASE)
_FEWEST_SAMPLES = 4  # a vector of up to three is taken for a setting, such as a gain for each axis
_MOST_CHANNELS = 64  # a matrix that is larger in both directions is not taken for a recording


def open_table(path: Path, options: ReadOptions) -> Table:
    """Read the whole file. A scalar with a name such as Fs gives the rate, and one with rpm in its name the speed."""
    try:
        content = scipy.io.loadmat(path, simplify_cells=True)
    except NotImplementedError:
        raise InputError("MATLAB 7.3 files cannot be read; save it with save(..., '-v7')") from None
    variables = dict(_numeric_variables(content))

    columns = _columns(variables)
    if not columns:
        raise InputError("there is no vector or matrix of numbers")
    if len(columns) == 1 and not options.columns:
        (only_column,) = columns.values()
        columns = {"x": only_column}

    scalars = {name: float(array) for name, array in variables.items() if array.ndim == 0}
    rate_hz = next((value for name, value in scalars.items() if _RATE_NAME.fullmatch(name)), None)
    speed_rpm = next((value for name, value in scalars.items() if "rpm" in name.lower()), None)
    if speed_rpm is not None:
        length = max(map(len, columns.values()))
        columns["rpm"] = np.full(length, speed_rpm)
    return Table.from_columns(columns, rate_hz=rate_hz)


def _numeric_variables(struct: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, Array]]:
    """Yield each variable of real numbers with its name. The fields of a struct get dotted names."""
    for name, value in struct.items():
        if isinstance(value, dict):
            yield from _numeric_variables(value, f"{prefix}{name}.")
        elif isinstance(value, np.ndarray | int | float):
            array = np.asarray(value)
            if array.dtype.kind in "iuf":
                yield prefix + name, array


def _columns(variables: dict[str, Array]) -> dict[str, Array]:
    """Return the vectors, and then the channels of each matrix. Time runs along a matrix' longer side."""
    columns = {name: array for name, array in variables.items() if array.ndim == 1 and array.size >= _FEWEST_SAMPLES}
    for name, array in variables.items():
        if array.ndim != 2 or min(array.shape) > _MOST_CHANNELS:
            continue
        height, width = array.shape
        channels = array if height < width else array.T
        for index, channel in enumerate(channels):
            columns[f"{name}[{index}]"] = channel
    return columns

"""MATLAB, of any version. Each vector is a channel, and so is each column of a matrix, however deep in structs."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pymatreader import read_mat

from judder.arrays import Array
from judder.errors import InputError
from judder.recordings.matrices import matrix_headings
from judder.recordings.options import ReadOptions
from judder.recordings.stated_rate import find_own_rate, find_stated_rate
from judder.recordings.table import Heading, Table
from judder.recordings.waveforms import Waveform, table_of_waveforms
from judder.units import MINUTE_S

_FEWEST_SAMPLES = 4  # a vector of up to three is taken for a setting, such as a gain for each axis
_MOST_CHANNELS = 64  # a matrix that is larger in both directions is not taken for a recording
_NAME_FIELD = re.compile(r"(?i)name|label|title|channel(_?name)?")  # of a struct that is one channel
_UNIT_FIELD = re.compile(r"(?i)units?")
_MFPT_FIELDS = {"gs", "sr", "rate"}  # in that public set of bearings, `rate` is the shaft's, in Hz


class _Surroundings(NamedTuple):
    """What the structs around a variable say of it. The innermost counts."""

    group: str = ""  # the innermost struct that is not itself one channel, as in runs(2).fan
    rate_hz: float | None = None


def open_table(path: Path, options: ReadOptions) -> Table:
    """Read the whole file. A scalar with a name such as Fs gives the rate, and one with rpm in its name the speed."""
    content = {name: value for name, value in read_mat(path).items() if not name.startswith("__")}
    waveforms = list(_waveforms_of(content, "", _Surroundings(), finds_rate=options.rate_hz is None))
    if all(len(waveform.values) < _FEWEST_SAMPLES for waveform in waveforms):
        raise InputError("there is no vector or matrix of numbers")
    return table_of_waveforms(waveforms)


def _waveforms_of(
    struct: Mapping[str, Any], path: str, around: _Surroundings, *, finds_rate: bool
) -> Iterator[Waveform]:
    """Yield the channels of a struct, or of the whole file, whose `path` is empty."""
    scalars = {name: float(value) for name, value in struct.items() if isinstance(value, Real)}
    arrays = {name: array for name, value in struct.items() if (array := _as_samples(value)) is not None}
    if stated := finds_rate and find_stated_rate(scalars):
        around = around._replace(rate_hz=stated.rate_hz)
    own_name = _text_field(struct, _NAME_FIELD) if path and len(arrays) == 1 else None
    group = around.group if own_name else path
    unit = _text_field(struct, _UNIT_FIELD)

    for field, array in arrays.items():
        name = own_name or _dotted(path, field)
        own_rate = find_own_rate(field, scalars) if finds_rate else None
        rate_hz = own_rate.rate_hz if own_rate else around.rate_hz
        if array.ndim == 1:
            heading = Heading(name, meaning=own_name or field, unit=unit, group=group, rate_hz=rate_hz, is_signal=True)
            yield Waveform(heading, array)
        else:
            channels = array if len(array) < array.shape[1] else array.T  # time runs along the longer side
            for heading, values in zip(matrix_headings(name, channels, group=group), channels, strict=True):
                heading = replace(heading, unit=unit if heading.is_signal else None, rate_hz=rate_hz)
                yield Waveform(heading, values)
    if (speed_rpm := _speed_rpm(struct, scalars)) is not None:
        yield Waveform(Heading(_dotted(path, "rpm"), meaning="rpm", group=group), np.array([speed_rpm]))

    for field, value in struct.items():
        for suffix, inner in _structs_in(value) if field not in arrays else ():
            inner_path = _dotted(path, field) + suffix
            yield from _waveforms_of(inner, inner_path, around._replace(group=group), finds_rate=finds_rate)


def _structs_in(value: Any) -> list[tuple[str, Mapping[str, Any]]]:
    """Return the structs that a variable is or holds, each with what follows the variable's name, such as (2).

    A struct array comes as one struct whose fields are lists. A cell array comes as a list.
    """
    if isinstance(value, list):
        cells = [cell if isinstance(cell, Mapping) else {"data": cell} for cell in value]
        return [(f"{{{number}}}", cell) for number, cell in enumerate(cells, 1)]
    if not isinstance(value, Mapping):
        return []
    fields = list(value.values())
    is_array = fields and all(isinstance(field, list) and len(field) == len(fields[0]) for field in fields)
    is_one_sample_each = is_array and all(isinstance(field[0], Real | str) for field in fields if field)
    if not is_array or is_one_sample_each:
        return [("", value)]
    elements = [dict(zip(value, element, strict=True)) for element in zip(*fields, strict=True)]
    return [(f"({number})", element) for number, element in enumerate(elements, 1)]


def _as_samples(value: Any) -> Array | None:
    """Return a variable as a vector or a matrix of real numbers, or None if it is something else or too small."""
    if isinstance(value, list) and all(isinstance(item, Real) for item in value):
        value = np.array(value)
    if not isinstance(value, np.ndarray) or value.dtype.kind not in "iuf" or value.ndim not in (1, 2):
        return None
    is_too_wide = value.ndim == 2 and min(value.shape) > _MOST_CHANNELS
    return None if is_too_wide or max(value.shape) < _FEWEST_SAMPLES else value


def _text_field(struct: Mapping[str, Any], pattern: re.Pattern[str]) -> str | None:
    return next((text for name, text in struct.items() if pattern.fullmatch(name) and isinstance(text, str)), None)


def _speed_rpm(struct: Mapping[str, Any], scalars: dict[str, float]) -> float | None:
    if struct.keys() >= _MFPT_FIELDS and "rate" in scalars:
        return scalars["rate"] * MINUTE_S
    return next((value for name, value in scalars.items() if "rpm" in name.lower()), None)


def _dotted(path: str, field: str) -> str:
    return f"{path}.{field}" if path else field

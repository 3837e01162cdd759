"""The Universal File Format: its datasets 58 and 58b, as far as they are time histories. Each node is a sensor."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import pyuff

from judder.errors import InputError
from judder.recordings.columns.names import AXES
from judder.recordings.options import ReadOptions
from judder.recordings.stated_rate import rate_of_step
from judder.recordings.table import Heading, Table
from judder.recordings.units import ACCELERATION_UNITS_MS2, TIME_UNITS_NS, canonical_unit
from judder.recordings.waveforms import Waveform, table_of_waveforms
from judder.units import NS_PER_S

_FUNCTION_SET = 58
_UNITS_SET = 164
_GENERAL_FUNCTION = 0
_TIME_RESPONSE = 1
_TIME_QUANTITY = 17  # the codes for what an abscissa or an ordinate is
_ACCELERATION_QUANTITY = 12
_RPM_QUANTITY = 19
_UNSTATED_QUANTITIES = (0, 1)  # unknown, and general
_NO_TEXT = ("", "NONE")
_RATE_DIGITS = 5  # significant ones, since the header prints the step to six

_Dataset = dict[str, Any]  # as pyuff gives it


def open_table(path: Path, options: ReadOptions) -> Table:
    """Read the whole file. Raises an `InputError` if it holds only spectra, or nothing of dataset 58."""
    file = pyuff.UFF(str(path))
    set_types = list(file.get_set_types())
    functions = [file.read_sets(number) for number, kind in enumerate(set_types) if kind == _FUNCTION_SET]
    histories = [function for function in functions if _is_time_history(function)]
    if not histories:
        found = f"its {len(functions)} functions are spectra or the like" if functions else "it has no dataset 58"
        raise InputError(f"there is no time history in this UFF file; {found}")
    units_per_m = file.read_sets(set_types.index(_UNITS_SET))["length"] if _UNITS_SET in set_types else None

    waveforms = []
    times_seen: dict[tuple[str, int], int] = defaultdict(int)
    for history in histories:
        place = _place(history)
        direction = abs(history["rsp_dir"])
        times_seen[place, direction] += 1
        repeat = times_seen[place, direction]
        waveforms += _waveforms(history, group=place if repeat == 1 else f"{place} ({repeat})", units_per_m=units_per_m)
    return table_of_waveforms(waveforms)


def _is_time_history(function: _Dataset) -> bool:
    is_over_time = function["func_type"] == _GENERAL_FUNCTION and function["abscissa_spec_data_type"] == _TIME_QUANTITY
    return (function["func_type"] == _TIME_RESPONSE or is_over_time) and not np.iscomplexobj(function["data"])


def _place(history: _Dataset) -> str:
    """Name where it was measured: by its entity and its node or, where it has neither, by its title."""
    entity = "" if history["rsp_ent_name"] in _NO_TEXT else history["rsp_ent_name"]
    if history["rsp_node"]:
        return f"{entity or 'node'} {history['rsp_node']}"
    return entity or ("" if history["rsp_dir"] else str(history["id1"]))


def _waveforms(history: _Dataset, *, group: str, units_per_m: float | None) -> list[Waveform]:
    """Return a history's values and, if they are not evenly spaced, their times."""
    values = history["data"]
    quantity = history["ordinate_spec_data_type"]
    label = history["ordinate_axis_units_lab"]
    unit = None if label in _NO_TEXT else label
    direction = abs(history["rsp_dir"])  # 1 to 3 are x to z, and 4 to 6 rotations about them
    axis = AXES[direction - 1] if 1 <= direction <= len(AXES) else ""

    is_acceleration = quantity == _ACCELERATION_QUANTITY or canonical_unit(label) in ACCELERATION_UNITS_MS2
    if is_acceleration and direction <= len(AXES):
        meaning = f"acceleration {axis}"
        if unit is None and units_per_m:
            values = values / units_per_m
            unit = "m/s2"
    else:
        meaning = "rpm" if quantity == _RPM_QUANTITY else "signal"

    time_unit = canonical_unit(history["abscissa_axis_units_lab"])
    unit_s = TIME_UNITS_NS.get(time_unit, NS_PER_S) / NS_PER_S
    is_even = bool(history["abscissa_spacing"])
    heading = Heading(
        f"{group} {axis}".strip() or history["id1"],
        meaning=meaning,
        unit=unit,
        group=group,
        rate_hz=float(f"{rate_of_step(history['abscissa_inc'] * unit_s):.{_RATE_DIGITS}g}") if is_even else None,
        is_signal=quantity in _UNSTATED_QUANTITIES,
    )
    if is_even:
        return [Waveform(heading, values, history["abscissa_min"] * unit_s)]
    times = Waveform(Heading(f"{heading.name} time", meaning="time", unit="s", group=group), history["x"] * unit_s)
    return [times, Waveform(heading, values)]

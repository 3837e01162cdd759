"""LabVIEW measurement files."""

from pathlib import Path

import lvm_read
import numpy as np

from judder.errors import InputError
from judder.recordings.cells import encoding_of
from judder.recordings.options import ReadOptions
from judder.recordings.table import Table

_PRINTED_S = 1e-6


def open_table(path: Path, options: ReadOptions) -> Table:
    data = path.read_bytes()
    # Not `lvm_read.read`, which loads and leaves a pickle beside the file.
    content = lvm_read.read_str(data.decode(encoding_of(data)).replace("\r\n", "\n"))
    segments = [content[n] for n in range(content["Segments"])]
    first, names = segments[0], segments[0]["Channel names"]
    if any(segment["Channel names"] != names for segment in segments):
        raise InputError("its segments have different channels")
    channels = [i for i, name in enumerate(names) if name not in ("X_Value", "Comment")]
    units = [*first.get("Y_Unit_Label", ()), *[""] * len(names)]
    columns = {
        f"{names[i]} [{units[n]}]": np.concatenate([s["data"][:, i] for s in segments]) for n, i in enumerate(channels)
    }
    if np.isnan([column[-1] for column in columns.values()]).any():  # the last line is cut short
        columns = {name: column[:-1] for name, column in columns.items()}
    if names[0] == "X_Value" and np.isfinite(times := np.concatenate([s["data"][:, 0] for s in segments])).all():
        return Table.of({"time [s]": times[: len(next(iter(columns.values())))]} | columns)
    return Table.of(columns, rate_hz=_roundest_rate(first["Delta_X"][0]))


def _roundest_rate(step_s: float) -> float:
    """The step is printed to six decimals: 0.000977 stands for 1024 Hz."""
    if round(step_s, 6) == step_s:
        for multiple in 1000, 128, 100, 10, 1:
            if (rate_hz := round(1 / step_s / multiple) * multiple) and abs(1 / rate_hz - step_s) <= _PRINTED_S / 2:
                return float(rate_hz)
    return 1 / step_s

"""A CSV of 1 GB: reading it beside Arrow's own reader, by CPU time, and the memory that scoring it takes."""

import timing  # noqa: F401  # isort: skip

import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
from commands import cost
from fleet import SEED, flight, trained

from judder.recordings import Recording
from judder_services.processes import JUDDER

with tempfile.TemporaryDirectory() as folder:
    path = Path(folder) / "large.csv"
    hour = flight(3600, SEED)
    hours = 0
    with path.open("wb") as file:
        while file.tell() < 1e9:
            times = hours * 3600 + np.arange(hour.length) / 800
            axes = {f"{axis} (m/s2)": values for axis, values in zip(hour.axes, hour.samples, strict=True)}
            table = pa.table({"time_s": times.round(5)} | axes | hour.conditions)
            pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(include_header=not hours))
            hours += 1
    print(f"{path.stat().st_size / 1e6:.0f} MB, {hours} simulated hours")
    for name, read in ("pyarrow", pyarrow.csv.open_csv), ("judder", Recording):
        began = time.process_time()
        for _ in read(path):
            pass
        print(f"  {name:8} {path.stat().st_size / 1e6 / (time.process_time() - began):6.0f} MB/s")
    trained().save(bundle := Path(folder) / "bundle")
    print("  score    {:6.1f} s {:6.0f} MB".format(*cost([*JUDDER, "score", path, "--model", bundle])))

"""The commands that work on files, small and large, and training beside a plain loop: CPU time on one thread."""

import timing  # noqa: F401  # isort: skip

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pyarrow.csv
import pyarrow.parquet
from fleet import SEED, flight, trained
from msgspec.structs import replace

from judder.archive import Archive
from judder.recordings.writing import write_recording
from judder.storage import Store
from judder_services.processes import JUDDER


def cost(command):
    """Return CPU seconds and peak megabytes. A fresh interpreter starts it, so that no memory is inherited."""
    meter = "import resource as r, subprocess as s, sys; c = s.run(sys.argv[1:], stdout=-3, stderr=-3).returncode; "
    meter += "u = r.getrusage(r.RUSAGE_CHILDREN); print(u.ru_utime + u.ru_stime, u.ru_maxrss / 1e3)"
    meter += "; sys.exit(c not in (0, 1, 4))"  # fine, an alarm, a look
    return tuple(map(float, subprocess.check_output([sys.executable, "-c", meter, *map(str, command)]).split()))


def prepare(seconds):
    """Write this much simulated data as Parquet, as an archive and, up to an hour, as CSV."""
    hour = flight(min(seconds, 3600), SEED + 2)
    hours = [
        replace(hour, start_ns=hour.start_ns + n * 3600 * 10**9, first_sample=n * hour.length)
        for n in range(max(1, seconds // 3600))
    ]
    write_recording(Path(f"{seconds}.parquet"), (part for frame in hours for part in frame.split(1 << 18)))
    if seconds <= 3600:
        pyarrow.csv.write_csv(pyarrow.parquet.read_table(f"{seconds}.parquet"), f"{seconds}.csv")
    Archive(Store(f"archive-{seconds}")).write(enumerate(part for frame in hours for part in frame.split(512)), 0)


def main():
    trained().save(Path("bundle"))
    for seconds in 60, 600, 3600, 36000:
        prepare(seconds)
    commands = {
        "score {}.parquet --model bundle": (60, 3600, 36000),
        "score {}.parquet --model bundle --format jsonl": (60, 3600),
        "score {}.csv --model bundle": (60, 3600),
        "replay --archive archive-{} --model bundle": (60, 3600, 36000),
        "score {0}.parquet --model bundle --report {0}.html": (60, 3600),
        "inspect {}.parquet": (60, 3600, 36000),
        "train {0}.parquet --from bundle --out unit-{0}": (60, 3600),
        "train {0}.parquet --out new-{0}": (600, 3600, 36000),
    }
    cost([*JUDDER, *next(iter(commands)).format(60).split()])  # fills numba's cache
    for command, sizes in commands.items():
        print(command.format("N"))
        costs = [cost([*JUDDER, *command.format(seconds).split()]) for seconds in sizes]
        for seconds, (used_s, memory) in zip(sizes, costs, strict=True):
            speed = (seconds - sizes[0]) / max(used_s - costs[0][0], 1e-9)
            beyond = f"{speed:8.0f}x real time beyond the first" if seconds > sizes[0] else ""
            print(f"  {seconds:6} s of data {used_s:6.1f} s {memory:6.0f} MB{beyond}", flush=True)
    print("a plain loop over the same network, with PyWavelets")
    for seconds in 600, 3600:
        used_s, memory = cost([sys.executable, Path(__file__).with_name("plain_training.py"), f"{seconds}.parquet"])
        print(f"  {seconds:6} s of data {used_s:6.1f} s {memory:6.0f} MB", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()

"""Side-by-side timing on one thread. Import this before numpy, which sizes its thread pools as it loads."""

import os
import time
from functools import partial

from judder_services.runtime.tuning import tune_process

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"):
    os.environ[variable] = "1"
os.environ["SSQ_PARALLEL"] = "0"
tune_process()  # every contender gets the allocator that the judder command has


def best_s(runs, repeats=1, rounds=7):
    """Return the best CPU time of each, as they take turns."""
    best = dict.fromkeys(runs, float("inf"))
    for _ in range(rounds):
        for name, run in runs.items():
            started = time.process_time()
            for _ in range(repeats):
                run()
            best[name] = min(best[name], (time.process_time() - started) / repeats)
    return best


def compare(title, contenders, batch):
    """Print each contender's time for a window, and its ratio to the first."""
    best = best_s({name: partial(run, batch) for name, run in contenders.items()}, max(1, 16 // len(batch)))
    print(f"\n{title}")
    ours = next(iter(best.values()))
    for name, seconds in best.items():
        print(f"  {name:28} {seconds / len(batch) * 1e6:9.1f} µs a window {seconds / ours:7.1f}x")

"""Side-by-side timing on one thread. Import this before numpy, which sizes its thread pools as it loads."""

import os
import time

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"):
    os.environ[variable] = "1"
os.environ["SSQ_PARALLEL"] = "0"


def compare(title, contenders, batch, rounds=7):
    """Print the best CPU time per window of each contender, taking turns, and its ratio to the first."""
    best = dict.fromkeys(contenders, float("inf"))
    repeats = max(1, 16 // len(batch))
    for _ in range(rounds):
        for name, run in contenders.items():
            started = time.process_time()
            for _ in range(repeats):
                run(batch)
            best[name] = min(best[name], (time.process_time() - started) / repeats / len(batch))
    print(f"\n{title}")
    ours = next(iter(best.values()))
    for name, seconds in best.items():
        print(f"  {name:28} {seconds * 1e6:9.1f} µs a window {seconds / ours:7.1f}x")

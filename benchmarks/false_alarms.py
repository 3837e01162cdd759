"""Incidents and notices in 100 simulated sensor-hours of healthy, varied running: `python benchmarks/false_alarms.py`.

Each machine gets a baseline of its own, and then runs on other days, in other weather and under other loads. Give a
number to draw other machines.
"""

import timing  # noqa: F401  # isort: skip

import sys
from collections import Counter
from functools import partial
from multiprocessing import get_context

import numpy as np

from judder.simulation import COARSE, DAY_S, Gearmotor, Quadcopter, flight_plan, lose_regularly
from judder_models.scoring.scorer import Model, score_frames
from judder_models.training.corpus import TrainingSource
from judder_models.training.trainer import train

RUN_S = 600
RUNS_AN_HOUR = 3600 // RUN_S
BASELINE_RUNS = 4


def flights(unit, *, lossy=False, **build):
    """Yield flights with their own wind, payload, battery and manoeuvres."""
    craft = Quadcopter(unit, **build)
    rng = np.random.default_rng(unit)
    while True:
        frames = list(craft.fly(flight_plan(RUN_S, seed=int(rng.integers(2**31)))))
        if lossy:  # one sample in 16, for three seconds in every ten
            frames = [part for frame in frames for part in lose_regularly(frame, from_s=2, to_s=5)]
        yield frames
        craft.rest(rng.uniform(0.02, 1) * DAY_S)


def shifts(unit, *, speeds_rpm=(1480, 1480), **build):
    """Yield runs that lie hours apart, and whose speed and load change every 40 s."""
    motor = Gearmotor(unit, **build)
    rng = np.random.default_rng(unit)
    while True:
        settings = [{"rpm": rng.uniform(*speeds_rpm), "load": rng.uniform(0.4, 1)} for _ in range(RUN_S // 40)]
        first = motor.burst(motor.time_s + rng.uniform(0.1, 1) * DAY_S, 40, **settings[0])
        yield [first, *(motor.run(40, **setting) for setting in settings[1:])]


# The machines of each kind, and the hours that each runs.
KINDS = {
    "quadcopter, 800 Hz": (flights, 8, 5),
    "quadcopter, 200 Hz": (partial(flights, rate_hz=200.0), 2, 5),
    "quadcopter, coarse sensor": (partial(flights, accelerometer=COARSE), 2, 5),
    "quadcopter, lost samples": (partial(flights, lossy=True), 2, 5),
    "gearmotor, 1.6 kHz, 900 to 1500 rpm": (partial(shifts, rate_hz=1600.0, speeds_rpm=(900, 1500)), 3, 5),
    "gearmotor, 1.6 kHz, no tachometer": (partial(shifts, rate_hz=1600.0, tachometer=False), 2, 5),
    "gearmotor, 12.8 kHz": (partial(shifts, rate_hz=12800.0), 2, 2.5),
}


def watch(kind, unit):
    """Train a baseline for one machine, run it, and count its verdicts, incidents and notices."""
    machine, _, hours = KINDS[kind]
    runs = machine(unit)
    model = Model(train([TrainingSource(str(n), next(runs).copy, str(n)) for n in range(BASELINE_RUNS)]))
    counts = Counter(hours=hours)
    for scored in score_frames((frame for _ in range(round(hours * RUNS_AN_HOUR)) for frame in next(runs)), model):
        counts.update(result.verdict for result in scored.results)
        counts["windows"] += len(scored.results)
        for episode in scored.episodes():
            if not episode.revision:
                counts[type(episode).__name__] += 1
                print(f"{kind}, unit {unit}: {episode.reason}", file=sys.stderr)
    return counts


def main():
    first_unit = 100 * int(sys.argv[1]) if sys.argv[1:] else 0
    kinds = [kind for kind, (_, machines, _) in KINDS.items() for _ in range(machines)]
    totals = {kind: Counter() for kind in [*KINDS, "all"]}
    with get_context("spawn").Pool() as pool:
        jobs = [(kind, first_unit + number) for number, kind in enumerate(kinds)]
        for kind, counts in zip(kinds, pool.starmap(watch, jobs, chunksize=1), strict=True):
            totals[kind] += counts
            totals["all"] += counts
    print("| Simulated | Hours | Incidents | Notices | `fault` | `changed` | `sensor_fault` |\n" + "|---" * 7 + "|")
    for kind, counts in totals.items():
        shares = (f"{counts[verdict] / counts['windows']:.2%}" for verdict in ("fault", "changed", "sensor_fault"))
        print(f"| {kind} | {counts['hours']:g} | {counts['Incident']} | {counts['Notice']} |", " | ".join(shares), "|")


if __name__ == "__main__":
    main()

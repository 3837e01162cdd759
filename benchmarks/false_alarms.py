"""Incidents in 24 simulated sensor-hours of healthy flight: 8 units, each with a baseline of its own from 5 minutes."""

import timing  # noqa: F401  # isort: skip

from collections import Counter

import numpy as np

from judder.simulation import Rotor, throttle_steps
from judder_models.detection.scorer import Model, score_frames
from judder_models.training.corpus import Material
from judder_models.training.trainer import train


def sorties(unit, count, seed):
    """Five minutes each, with the motor off for the first ten seconds."""
    rotor = Rotor(unit, seed=seed)
    for number in range(count):
        throttle = throttle_steps(300, seed=1000 * seed + 50 * unit + number, low=10, high=100)
        yield rotor.run(300, np.where(np.arange(len(throttle)) < 8000, 0, throttle))


def main():
    bundle, verdicts, opened = None, Counter(), 0
    for unit in range(8):
        bundle = train([Material("commissioning", list(sorties(unit, 1, seed=1)).copy)], parent=bundle)
        for _, results, incidents in score_frames(sorties(unit, 36, seed=2), Model(bundle)):
            verdicts.update(result.verdict for result in results)
            opened += sum(incident.state == "open" for incident in incidents)
    print(f"{opened} incidents in 24 simulated sensor-hours; windows: {dict(verdicts)}")


if __name__ == "__main__":
    main()

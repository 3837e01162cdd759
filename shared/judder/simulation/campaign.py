"""A campaign like the UAV paper's: 23 propeller conditions, each flown three times through ten steps of throttle.

Severities are set from the levels that the paper states, and from nothing else: a healthy x axis between 1.5 and
3 m/s² RMS, tape and scratches under 4, the worst cut near 11.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from judder.messages.frames import Frame
from judder.recordings import Entry
from judder.simulation.rotor import Damage, Rotor, throttle_steps

_RADII = {"A": 1.0, "B": 0.7, "C": 0.4}  # from the tip to the root
_HOVER_MS2 = 1.3  # what the other rotors and the flight controller add at any throttle

CONDITIONS: list[tuple[str, Damage | None]] = [
    ("healthy", None),
    ("healthy", Damage("imbalance", 0.01)),  # another new propeller
    *((f"tape-{at}-{n}", Damage("imbalance", 0.32 * r * n / 15)) for at, r in _RADII.items() for n in (5, 10, 15)),
    *((f"scratch-{at}-{n}", Damage("scratch", 0.6 * r * n / 75)) for at, r in _RADII.items() for n in (25, 50, 75)),
    *((f"cut-{at}", Damage("cut", severity)) for at, severity in zip(_RADII, (0.5, 0.75, 1.0), strict=True)),
]


def campaign(step_s: float = 40, repeats: int = 3) -> Iterator[tuple[str, str, list[Frame]]]:
    """Yield the name, label and frames of each flight."""
    for number, (label, damage) in enumerate(CONDITIONS):
        for repeat in range(repeats):
            rotor, rng = Rotor(seed=100 * number + repeat), np.random.default_rng([number, repeat])
            rotor.damage = damage
            rotor.run(2, 10)
            frame = rotor.run(10 * step_s, np.repeat(np.arange(10, 101, 10), round(step_s * rotor.rate_hz)))
            frame.samples += rng.normal(0, _HOVER_MS2 * rng.lognormal(0, 0.05), frame.samples.shape).astype(np.float32)
            yield f"{number}-{label}-{repeat}", label, [frame]


def hovers() -> list[tuple[Entry, list[Frame]]]:
    """Five blade conditions in hover, like the selective-embedding paper's: four runs of 62 s each, at 1600 Hz."""
    damages = [Damage("imbalance", 0.1), Damage("imbalance", 0.25), Damage("scratch", 0.3), Damage("cut", 0.15)]
    recordings = []
    for number, damage in enumerate([None, *damages]):
        for run in range(4):
            rotor = Rotor(seed=10 * number + run, rate_hz=1600.0)
            rotor.damage, label = damage, f"{damage.kind}-{damage.severity}" if damage else "healthy"
            rotor.run(2, 55)
            throttle = throttle_steps(62, seed=10 * number + run, low=52, high=58, hold_s=2, rate_hz=1600.0)
            recordings.append((Entry(Path(f"{label}-{run}"), label=label), [rotor.run(62, throttle)]))
    return recordings

"""Simulated stand-ins for the data of two papers, both flown with a `Rotor`.

`campaign` follows "Signal Intelligence: Vibration-Driven Deep Learning for Anomaly Detection of Rotary-Wing UAVs". Its
severities are set from the levels that the paper states, and from nothing else: a healthy x axis between 1.5 and
3 m/s² RMS, tape and scratches under 4, the worst cut near 11.

`hovers` follows "Temporal Domain Vibration Fault Diagnosis of Drone Blades via Selective Embedding".
"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from judder.messages.frames import Frame
from judder.recordings import Entry
from judder.simulation.rotor import Damage, Rotor, throttle_steps

_RUN_UP_S = 2  # the rotor reaches its first speed before the recording begins

# The paper damages a blade at three places, from A at the tip to C near the root.
_RADIUS_SHARES = {"A": 1.0, "B": 0.7, "C": 0.4}  # tape and scratches count in proportion to their radius
_CUT_SEVERITIES = {"A": 0.5, "B": 0.75, "C": 1.0}  # a cut nearer the root takes more of the blade
_TAPE_LAYERS = (5, 10, 15)  # as in the paper
_SCRATCH_DEPTHS_PERCENT = (25, 50, 75)  # as in the paper
_WORST_TAPE_SEVERITY = 0.32  # keeps the most tape under 4 m/s²
_WORST_SCRATCH_SEVERITY = 0.6  # keeps the deepest scratch under 4 m/s²
_NEW_PROPELLER_SEVERITY = 0.01  # the imbalance by which the second healthy propeller differs from the first
_THROTTLE_STEPS_PERCENT = range(10, 101, 10)  # as in the paper
_BACKGROUND_RMS_MS2 = 1.3  # what the other rotors and the flight controller add at any throttle
_BACKGROUND_SPREAD = 0.05  # between flights
_SEEDS_PER_CONDITION = 100  # more than its flights, so that no two share a seed

_HOVER_RATE_HZ = 1600.0  # as in the paper
_HOVER_RUNS = 4  # the paper cuts each condition's 400,000 samples into segments of 100,000
_HOVER_S = 62  # about 100,000 samples
_HOVER_THROTTLE_PERCENT = 55  # the middle of the rotor's range of 10 to 100
_HOVER_THROTTLE_SWING_PERCENT = 3  # either way, as the controller holds the height
_HOVER_HOLD_S = 2  # between its corrections
_SEEDS_PER_HOVER_CONDITION = 10  # more than its runs, so that no two share a seed
# The paper has a healthy blade and four faults: two of imbalance, and two with mass removed.
_HOVER_DAMAGES = (
    None,
    Damage("imbalance", 0.1),
    Damage("imbalance", 0.25),
    Damage("scratch", 0.3),
    Damage("cut", 0.15),
)


class PropellerCondition(NamedTuple):
    """The state of the propeller in a flight. A `damage` of None is a perfect one."""

    label: str
    damage: Damage | None


class LabelledFlight(NamedTuple):
    """One flight of the campaign. Its name is unique, and its label is that of its condition."""

    name: str
    label: str
    frames: list[Frame]


def _propeller_conditions() -> Iterator[PropellerCondition]:
    """Yield the paper's 23 conditions: two healthy, nine with tape, nine scratched and three cut."""
    yield PropellerCondition("healthy", None)
    yield PropellerCondition("healthy", Damage("imbalance", _NEW_PROPELLER_SEVERITY))
    for place, radius_share in _RADIUS_SHARES.items():
        for layers in _TAPE_LAYERS:
            severity = _WORST_TAPE_SEVERITY * radius_share * layers / max(_TAPE_LAYERS)
            yield PropellerCondition(f"tape-{place}-{layers}", Damage("imbalance", severity))
    for place, radius_share in _RADIUS_SHARES.items():
        for depth_percent in _SCRATCH_DEPTHS_PERCENT:
            severity = _WORST_SCRATCH_SEVERITY * radius_share * depth_percent / max(_SCRATCH_DEPTHS_PERCENT)
            yield PropellerCondition(f"scratch-{place}-{depth_percent}", Damage("scratch", severity))
    for place, severity in _CUT_SEVERITIES.items():
        yield PropellerCondition(f"cut-{place}", Damage("cut", severity))


CONDITIONS = list(_propeller_conditions())


def campaign(step_s: float = 40, repeats: int = 3) -> Iterator[LabelledFlight]:
    """Fly each condition `repeats` times through ten steps of throttle. The defaults are the paper's."""
    for number, condition in enumerate(CONDITIONS):
        for repeat in range(repeats):
            rotor = Rotor(seed=_SEEDS_PER_CONDITION * number + repeat)
            rotor.damage = condition.damage
            frame = _fly_throttle_steps(rotor, step_s)

            rng = np.random.default_rng([number, repeat])
            background_rms_ms2 = _BACKGROUND_RMS_MS2 * rng.lognormal(0, _BACKGROUND_SPREAD)
            frame.samples += rng.normal(0, background_rms_ms2, frame.samples.shape).astype(np.float32)
            yield LabelledFlight(f"{number}-{condition.label}-{repeat}", condition.label, [frame])


def _fly_throttle_steps(rotor: Rotor, step_s: float) -> Frame:
    rotor.run(_RUN_UP_S, _THROTTLE_STEPS_PERCENT[0])
    throttle = np.repeat(_THROTTLE_STEPS_PERCENT, round(step_s * rotor.rate_hz))
    return rotor.run(len(_THROTTLE_STEPS_PERCENT) * step_s, throttle)


def hovers() -> list[tuple[Entry, list[Frame]]]:
    """Return four hovers for each of five blade conditions, each with the entry that a manifest would have for it."""
    recordings = []
    for number, damage in enumerate(_HOVER_DAMAGES):
        label = f"{damage.kind}-{damage.severity}" if damage else "healthy"
        for run in range(_HOVER_RUNS):
            frame = _hover(damage, seed=_SEEDS_PER_HOVER_CONDITION * number + run)
            recordings.append((Entry(Path(f"{label}-{run}"), label=label), [frame]))
    return recordings


def _hover(damage: Damage | None, *, seed: int) -> Frame:
    rotor = Rotor(seed=seed, rate_hz=_HOVER_RATE_HZ)
    rotor.damage = damage
    rotor.run(_RUN_UP_S, _HOVER_THROTTLE_PERCENT)
    throttle = throttle_steps(
        _HOVER_S,
        seed=seed,
        low=_HOVER_THROTTLE_PERCENT - _HOVER_THROTTLE_SWING_PERCENT,
        high=_HOVER_THROTTLE_PERCENT + _HOVER_THROTTLE_SWING_PERCENT,
        hold_s=_HOVER_HOLD_S,
        rate_hz=_HOVER_RATE_HZ,
    )
    return rotor.run(_HOVER_S, throttle)

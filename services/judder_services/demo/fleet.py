"""The demo's simulated drones."""

import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from judder.messages.frames import Frame
from judder.simulation import Damage, Rotor, throttle_steps
from judder_services.cli.output import say, training_bar
from judder_services.offline.playback import FRAME_S

if TYPE_CHECKING:
    from judder_models.bundle import Bundle

SENSORS = [f"drone-{number}" for number in range(1, 7)]
FAILING = SENSORS[3]
_TRAINING_S, _SHORTEST_STORY_S = 120, 40


def train_fleet() -> "Bundle":
    from judder_models.networks.optimisation import Schedule
    from judder_models.training.corpus import Material
    from judder_models.training.trainer import train

    say(f"Training on {len(SENSORS)} healthy drones. All data in this demo is simulated.")
    flights = [Rotor(unit).run(_TRAINING_S, throttle_steps(_TRAINING_S, seed=unit)) for unit in range(len(SENSORS))]
    materials = [Material(name, [flight].copy, name) for name, flight in zip(SENSORS, flights, strict=True)]
    with training_bar() as progress:
        return train(materials, schedule=Schedule(epochs=8), progress=progress)


def pace_for(seconds: float) -> float:
    """A short demo tells the same story faster."""
    return max(1.0, _SHORTEST_STORY_S / seconds)


def live_frames(seconds: float, prefix: str = "", seed: int = 1) -> Iterator[Frame]:
    story_s, now_ns = seconds * pace_for(seconds), time.time_ns()
    rotors = [Rotor(unit, seed=seed, sensor=prefix + name, start_ns=now_ns) for unit, name in enumerate(SENSORS)]
    rotors[SENSORS.index(FAILING)].damage = Damage("imbalance", onset_s=story_s / 5, growth_s=story_s)
    throttles = [throttle_steps(story_s, seed=100 * seed + unit) for unit in range(len(SENSORS))]
    samples = round(FRAME_S * rotors[0].rate_hz)
    for start in range(0, len(throttles[0]) - samples + 1, samples):
        for rotor, throttle in zip(rotors, throttles, strict=True):
            yield rotor.run(FRAME_S, throttle[start : start + samples])

"""The demo's simulated drones."""

import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from judder.messages.frames import Frame
from judder.simulation import Damage, Rotor, throttle_steps
from judder_services.offline.playback import FRAME_S
from judder_services.runtime.terminal import say, training_bar

if TYPE_CHECKING:
    from judder_models.bundle import Bundle

SENSORS = [f"drone-{number}" for number in range(1, 7)]  # few enough for one screen
FAILING = "drone-4"
_TRAINING_S = 120  # of flight from each drone, which visits every throttle
_TRAINING_EPOCHS = 8  # fewer than usual, so that the demo starts soon
_SHORTEST_FLIGHT_S = 40  # in which the damage can grow and its incident open


def train_fleet() -> "Bundle":
    """Return one bundle for all the drones, learnt from a healthy flight of each."""
    from judder_models.networks.optimisation import Schedule
    from judder_models.training.corpus import TrainingSource
    from judder_models.training.trainer import train

    say(f"Training on {len(SENSORS)} healthy drones. All data in this demo is simulated.")
    sources = []
    for unit, name in enumerate(SENSORS):
        frames = [Rotor(unit).run(_TRAINING_S, throttle_steps(_TRAINING_S, seed=unit))]
        sources.append(TrainingSource(name, frames.copy, group=name))
    with training_bar() as progress:
        return train(sources, schedule=Schedule(epochs=_TRAINING_EPOCHS), progress=progress)


def speed_for(seconds: float) -> float:
    """Return how many times real time a demo of this length plays at. A short one plays a whole flight faster."""
    return max(1.0, _SHORTEST_FLIGHT_S / seconds)


def live_frames(seconds: float, *, prefix: str = "", seed: int = 1) -> Iterator[Frame]:
    """Yield one flight of all the drones, in order of time from now. `prefix` goes before their ids."""
    flight_s = seconds * speed_for(seconds)
    now_ns = time.time_ns()
    rotors = [Rotor(unit, seed=seed, sensor=prefix + name, start_ns=now_ns) for unit, name in enumerate(SENSORS)]
    rotors[SENSORS.index(FAILING)].damage = Damage("imbalance", onset_s=flight_s / 5, growth_s=flight_s)
    throttles = [throttle_steps(flight_s, seed=100 * seed + unit) for unit in range(len(SENSORS))]
    frame_samples = round(FRAME_S * rotors[0].rate_hz)
    for number in range(len(throttles[0]) // frame_samples):
        samples = slice(number * frame_samples, (number + 1) * frame_samples)
        for rotor, throttle in zip(rotors, throttles, strict=True):
            yield rotor.run(FRAME_S, throttle[samples])

"""Whole recordings of each machine, a frame at a time. Damage grows from nothing to `severity` at the end."""

import math
from collections.abc import Iterator
from typing import get_args

from judder.messages.frames import Frame
from judder.simulation.drop_tower import drop_tower_flight
from judder.simulation.faults import Fault, Wear, check_kind
from judder.simulation.gearmotor import GEARMOTOR, RATED_RPM, Gearmotor
from judder.simulation.plans import flight_plan
from judder.simulation.quadcopter import QUADCOPTER, Quadcopter
from judder.simulation.rotor import Damage, DamageKind, Rotor, throttle_steps
from judder.simulation.temperature import DAY_S

_SEEDS_PER_RUN = 10_000  # more than the flights in a day, so that no two runs share one
_DROP_TOWER_PERIOD_S = 10
_ROTOR_FRAME_SAMPLES = 80_000
_BATTERY_S = 600.0  # the longest flight, with a margin for a heavy payload
_GEARMOTOR_FRAME_S = 10.0
_BURST_S = 1.0
_SOUND_SHARE = 0.5  # of a bearing's life, before wear sets in


def drop_tower_flights(seconds: float, *, seed: int = 0) -> Iterator[Frame]:
    for number in range(max(1, round(seconds / _DROP_TOWER_PERIOD_S))):
        yield drop_tower_flight(_SEEDS_PER_RUN * seed + number, start_ns=number * _DROP_TOWER_PERIOD_S * 10**9)


def rotor_run(seconds: float, *, seed: int = 0, damage: str | None = None, severity: float = 1.0) -> Iterator[Frame]:
    rotor = Rotor(seed=seed)
    if damage:
        rotor.damage = Damage(check_kind(damage, get_args(DamageKind), "rotor"), severity, growth_s=seconds)
    throttle = throttle_steps(seconds, seed=seed)
    for start in range(0, len(throttle), _ROTOR_FRAME_SAMPLES):
        part = throttle[start : start + _ROTOR_FRAME_SAMPLES]
        yield rotor.run(len(part) / rotor.rate_hz, part)


def quadcopter_flights(
    seconds: float, *, seed: int = 0, damage: str | None = None, severity: float = 1.0
) -> Iterator[Frame]:
    """Fly one random flight after another, each on a fresh battery."""
    craft = Quadcopter(seed=seed)
    if damage:
        craft.fault = Fault(check_kind(damage, QUADCOPTER.faults, QUADCOPTER.name), severity, growth_s=seconds)
    flights = math.ceil(seconds / _BATTERY_S)
    for number in range(flights):
        yield from craft.fly(flight_plan(seconds / flights, seed=_SEEDS_PER_RUN * seed + number))


def gearmotor_run(
    seconds: float,
    *,
    seed: int = 0,
    damage: str | None = None,
    severity: float = 1.0,
    rpm: float = RATED_RPM,
    days: float | None = None,
) -> Iterator[Frame]:
    """Run without a break, or in bursts that are spread evenly over `days`.

    The damage `wear` ends in failure, whatever the severity.
    """
    motor = Gearmotor(seed=seed)
    life_s = days * DAY_S if days else seconds
    if damage and check_kind(damage, (*GEARMOTOR.faults, "wear"), GEARMOTOR.name) == "wear":
        motor.wear = Wear(_SOUND_SHARE * life_s, life_s)
    elif damage:
        motor.fault = Fault(check_kind(damage, GEARMOTOR.faults, GEARMOTOR.name), severity, growth_s=life_s)
    if days:
        bursts = round(seconds / _BURST_S)
        for number in range(bursts):
            yield motor.burst(life_s * number / bursts, _BURST_S, rpm)
    else:
        frames = math.ceil(seconds / _GEARMOTOR_FRAME_S)
        for _ in range(frames):
            yield motor.run(seconds / frames, rpm)

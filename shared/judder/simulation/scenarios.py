"""The whole recordings that `judder simulate` writes, a frame at a time.

`damage` names a fault of the machine, which grows from nothing at the start to `severity` at the end. None gives a
healthy machine, and a name that the machine does not know raises `InputError` at the first frame.
"""

import math
from collections.abc import Iterator
from typing import Literal, get_args

from judder.messages.frames import Frame
from judder.simulation.drop_tower import drop_tower_flight
from judder.simulation.faults import Fault, FaultKind, Wear, check_kind
from judder.simulation.gearmotor import GEARMOTOR, RATED_RPM, Gearmotor
from judder.simulation.plans import flight_plan
from judder.simulation.quadcopter import QUADCOPTER, Quadcopter
from judder.simulation.rotor import Damage, DamageKind, Rotor, throttle_steps
from judder.units import DAY_S, NS_PER_S

_SEEDS_PER_RUN = 10_000  # more than the flights in a day, so that no two runs share one
_DROP_TOWER_PERIOD_S = 10  # a flight with its standby takes about 7 s, and a gap follows
_ROTOR_FRAME_SAMPLES = 80_000  # 100 s, which bounds the memory that one frame takes
_BATTERY_S = 600.0  # the longest flight, with a margin for a heavy payload
_GEARMOTOR_FRAME_S = 10.0  # bounds the memory that one frame takes
_BURST_S = 1.0  # so that `seconds` is the number of bursts
_SOUND_SHARE_OF_LIFE = 0.5  # before wear sets in, which leaves healthy data to learn from
_GEARMOTOR_DAMAGES: tuple[FaultKind | Literal["wear"], ...] = (*GEARMOTOR.faults, "wear")


def drop_tower_flights(seconds: float, *, seed: int = 0) -> Iterator[Frame]:
    """Yield one flight for every ten seconds, and at least one."""
    flights = max(1, round(seconds / _DROP_TOWER_PERIOD_S))
    for number in range(flights):
        start_ns = number * _DROP_TOWER_PERIOD_S * NS_PER_S
        yield drop_tower_flight(_SEEDS_PER_RUN * seed + number, start_ns=start_ns)


def rotor_run(seconds: float, *, seed: int = 0, damage: str | None = None, severity: float = 1.0) -> Iterator[Frame]:
    """Run a rotor without a break, through random steps of throttle."""
    rotor = Rotor(seed=seed)
    if damage:
        kind = check_kind(damage, get_args(DamageKind), "rotor")
        rotor.damage = Damage(kind, severity, growth_s=seconds)
    throttle = throttle_steps(seconds, seed=seed)
    for start in range(0, len(throttle), _ROTOR_FRAME_SAMPLES):
        frame_throttle = throttle[start : start + _ROTOR_FRAME_SAMPLES]
        yield rotor.run(len(frame_throttle) / rotor.rate_hz, frame_throttle)


def quadcopter_flights(
    seconds: float, *, seed: int = 0, damage: str | None = None, severity: float = 1.0
) -> Iterator[Frame]:
    """Fly random flights of equal length, one after another, each on a fresh battery."""
    craft = Quadcopter(seed=seed)
    if damage:
        kind = check_kind(damage, QUADCOPTER.faults, QUADCOPTER.name)
        craft.fault = Fault(kind, severity, growth_s=seconds)
    flights = math.ceil(seconds / _BATTERY_S)
    for number in range(flights):
        plan = flight_plan(seconds / flights, seed=_SEEDS_PER_RUN * seed + number)
        yield from craft.fly(plan)


def gearmotor_run(
    seconds: float,
    *,
    seed: int = 0,
    damage: str | None = None,
    severity: float = 1.0,
    rpm: float = RATED_RPM,
    days: float | None = None,
) -> Iterator[Frame]:
    """Run a gearmotor without a break or, if `days` is given, in bursts of a second that are spread evenly over them.

    Besides the machine's faults, `damage` may be `wear`. That ends in failure, whatever the severity.
    """
    motor = Gearmotor(seed=seed)
    life_s = days * DAY_S if days else seconds
    if damage:
        kind = check_kind(damage, _GEARMOTOR_DAMAGES, GEARMOTOR.name)
        if kind == "wear":
            motor.wear = Wear(onset_s=_SOUND_SHARE_OF_LIFE * life_s, failure_s=life_s)
        else:
            motor.fault = Fault(kind, severity, growth_s=life_s)

    if days:
        bursts = round(seconds / _BURST_S)
        for number in range(bursts):
            yield motor.burst(life_s * number / bursts, _BURST_S, rpm)
    else:
        frames = math.ceil(seconds / _GEARMOTOR_FRAME_S)
        for _ in range(frames):
            yield motor.run(seconds / frames, rpm)

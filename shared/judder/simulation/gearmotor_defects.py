"""The local defects of a gearmotor, which strike as the shaft turns: a pit in either race, and a damaged tooth."""

import numpy as np

from judder.arrays import Array
from judder.simulation.faults import FaultKind
from judder.simulation.gearmotor_tones import Running
from judder.simulation.impacts import Impacts

_BALLS = 9  # of a 6205 bearing
OUTER_RACE_ORDER = 3.585  # balls that pass a point of its outer race in one turn, without slip
INNER_RACE_ORDER = _BALLS - OUTER_RACE_ORDER  # in any bearing, the two orders add up to the number of balls
_BALL_SLIP = 0.015  # the spread of each interval between two balls
_MAX_CAGE_LAG = 0.01  # on top of that, a unit's cage runs slow by up to this share

_IMPACT_MS = 0.004  # the velocity that one impact imparts at a severity of 1, which rings the housing to about 2 g
_IMPACT_DIRECTION = np.array([[0.5], [0.25], [0.83]])  # mostly along the load


class Defects:
    """The impacts that each defect of one unit would cause, at the fine rate `rate_hz`."""

    def __init__(self, *, build_rng: np.random.Generator, run_rng: np.random.Generator, rate_hz: float) -> None:
        self._rate_hz = rate_hz
        outer_order = OUTER_RACE_ORDER * (1 - build_rng.uniform(0, _MAX_CAGE_LAG))
        outer_rng, inner_rng, tooth_rng = run_rng.spawn(3)
        self._impacts: dict[FaultKind, Impacts] = {
            "outer-race": Impacts(outer_rng, per_turn=outer_order, slip=_BALL_SLIP),
            "inner-race": Impacts(inner_rng, per_turn=_BALLS - outer_order, slip=_BALL_SLIP),
            "damaged-tooth": Impacts(tooth_rng, per_turn=1, slip=0),
        }

    def acceleration(self, running: Running) -> Array:
        """Return the impacts of the next block, `(3, fine samples)` in m/s². Each lasts for one sample."""
        strengths = np.zeros(len(running.speed))
        for kind, impacts in self._impacts.items():
            severity = running.severities[kind]
            if not severity:
                continue
            # A pit in the inner race turns with the shaft, into the loaded side of the bearing and out again.
            load_share = np.exp(running.pinion.cosine() - 1) if kind == "inner-race" else 1.0
            strengths += severity * load_share * impacts.strengths(running.pinion)
        one_sample_ms2 = _IMPACT_MS * self._rate_hz
        return np.asarray(_IMPACT_DIRECTION * (one_sample_ms2 * running.contact * strengths))

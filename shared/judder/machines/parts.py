"""The parts of a machine, and the frequencies that they give. An *order* is a multiple of the shaft's speed."""

import math
from typing import NamedTuple

from judder.messages.findings import Zones


class Bearing(NamedTuple):
    """The orders of a rolling bearing, as far as they are known."""

    bpfo: float | None = None  # at which balls pass a point of the outer race
    bpfi: float | None = None  # likewise of the inner race
    bsf: float | None = None  # at which a ball spins; a defect in it strikes twice in each turn
    ftf: float | None = None  # at which the cage turns
    name: str = ""

    @classmethod
    def from_geometry(cls, *, balls: int, ball_share: float, contact_deg: float = 0.0, name: str = "") -> "Bearing":
        """Work out the orders for a turning inner race. `ball_share` is a ball's diameter over the pitch diameter."""
        ratio = ball_share * math.cos(math.radians(contact_deg))
        cage = (1 - ratio) / 2
        spin = (1 - ratio**2) / (2 * ball_share)
        return cls(bpfo=balls * cage, bpfi=balls * (1 - cage), bsf=spin, ftf=cage, name=name)

    @property
    def cage(self) -> float | None:
        """The cage's order. The two races' orders add up to the number of balls, so they give it too."""
        if self.ftf is None and self.bpfo and self.bpfi:
            return self.bpfo / (self.bpfo + self.bpfi)
        return self.ftf


class GearStage(NamedTuple):
    """A gear on the shaft, and the one that it meshes with."""

    teeth: int
    mating_teeth: int


class Parts(NamedTuple):
    """All that bears on one sensor's signal. The default is a machine of which nothing is known."""

    rpm: float | None = None  # on the nameplate
    bearings: tuple[Bearing, ...] = ()
    gears: tuple[GearStage, ...] = ()
    blades: int | None = None
    zones_mm_s: Zones | None = None
    is_aircraft: bool = False  # its rotors each have a speed of their own, so it has no orders
    machine: str | None = None  # its name
    place: str | None = None  # of the sensor on it

"""What a user can tell a reader."""

import math
from dataclasses import dataclass

from judder.errors import InputError
from judder.messages.checks import check_rate
from judder.recordings.units import ACCELERATION_UNITS, TIME_UNITS, canonical


@dataclass(frozen=True)
class ReadOptions:
    """Each settles what a file leaves open. `scale` is the number of `unit`s in one stored count."""

    rate_hz: float | None = None
    unit: str | None = None
    scale: float = 1.0
    columns: str | None = None
    time_unit: str | None = None
    imu: int | None = None

    def __post_init__(self) -> None:
        if self.rate_hz is not None:
            check_rate(self.rate_hz)
        if self.unit and canonical(self.unit) not in ACCELERATION_UNITS:
            raise InputError(f"--unit must be g or m/s2, not {self.unit!r}")
        if self.time_unit and canonical(self.time_unit) not in TIME_UNITS:
            raise InputError(f"--time-unit must be s, ms, us or ns, not {self.time_unit!r}")
        if not 0 < abs(self.scale) < math.inf:
            raise InputError(f"--scale must be a number other than 0, not {self.scale}")

"""What a user can tell a reader."""

import math
from dataclasses import dataclass

from judder.errors import InputError
from judder.messages.checks import check_rate
from judder.recordings.units import ACCELERATION_UNITS_MS2, TIME_UNITS_NS, canonical_unit


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Each option settles what a file leaves open, and None leaves it to the file. A bad one raises an `InputError`."""

    rate_hz: float | None = None  # where the file leaves it open; otherwise it must agree with the timestamps
    unit: str | None = None  # of acceleration, in place of any that the file states
    scale: float = 1.0  # the number of `unit`s in one stored count
    columns: str | None = None  # roles in order, as in "t,x,y,z", or names, as in "x=NAME"
    time_unit: str | None = None  # of the time column, in place of any that the file states
    select: str | None = None  # the name, or a part of the name, of one sensor in a file that holds several
    imu: int | None = None  # of a flight log, from 0

    def __post_init__(self) -> None:
        if self.rate_hz is not None:
            check_rate(self.rate_hz)
        if self.unit and canonical_unit(self.unit) not in ACCELERATION_UNITS_MS2:
            raise InputError(f"--unit must be g or m/s2, not {self.unit!r}")
        if self.time_unit and canonical_unit(self.time_unit) not in TIME_UNITS_NS:
            raise InputError(f"--time-unit must be s, ms, us or ns, not {self.time_unit!r}")
        if not 0 < abs(self.scale) < math.inf:
            raise InputError(f"--scale must be a number other than 0, not {self.scale}")

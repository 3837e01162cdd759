"""Which machine a sensor is on."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import NamedTuple

from judder.machines.parts import Parts

MACHINE_MARK = "{machine}"  # in a sensor's id, it stands for the machine's name
_WILDCARDS = set("*?[")


def is_pattern(name: str) -> bool:
    """Say whether a name stands for many."""
    return bool(_WILDCARDS & set(name))


class Mounting(NamedTuple):
    """A sensor, or a pattern of them, on a machine or on a pattern of machines."""

    machine: str
    sensor: str  # with `MACHINE_MARK` only if `machine` is a pattern
    parts: Parts

    def machine_of(self, sensor: str) -> str | None:
        """Return the name of the machine that this id is on, if it is one of these."""
        before, mark, after = self.sensor.partition(MACHINE_MARK)
        if not mark:
            return self.machine if fnmatchcase(sensor, self.sensor) else None
        if not sensor.startswith(before) or not sensor.endswith(after):
            return None
        name = sensor.removeprefix(before).removesuffix(after)
        return name if name and fnmatchcase(name, self.machine) else None


class Machines:
    """A sensor that is named in full comes first, and then the patterns in their order."""

    def __init__(self, mountings: Iterable[Mounting] = ()) -> None:
        self._by_id: dict[str, Mounting] = {}
        self._patterns: list[Mounting] = []
        for mounting in mountings:
            if is_pattern(mounting.sensor) or MACHINE_MARK in mounting.sensor:
                self._patterns.append(mounting)
            else:
                self._by_id[mounting.sensor] = mounting

    def parts_of(self, sensor: str) -> Parts | None:
        """Return all that bears on a sensor's signal, or None if it is on no machine."""
        for mounting in [self._by_id[sensor]] if sensor in self._by_id else self._patterns:
            if machine := mounting.machine_of(sensor):
                return mounting.parts._replace(machine=machine)
        return None

"""Finds the machine that a recording is of."""

from pathlib import Path

from judder.errors import InputError
from judder.machines.file import read_machines
from judder.machines.parts import Parts
from judder.recordings import Recording


class Descriptions:
    """Looks each recording up under `sensor`, or else under the id of its aircraft or its logger."""

    def __init__(self, machines_file: Path | None, sensor: str | None) -> None:
        self._has_file = machines_file is not None
        self._machines = read_machines(machines_file)
        self._sensor = sensor
        if sensor and not machines_file:
            raise InputError("--sensor needs a machines file: give --machines or set JUDDER_MACHINES")
        if sensor and not self._machines.parts_of(sensor):
            raise InputError(f"the machines file has no sensor {sensor}")

    def parts_of(self, recording: Recording) -> Parts | None:
        """Return the description, if there is one. A file that has none for this recording adds a note to it."""
        sensor = self._sensor or recording.device_id
        parts = self._machines.parts_of(sensor) if sensor else None
        if self._has_file and not parts:
            recording.notes.append("the machines file is not used, since it does not know this sensor (--sensor)")
        return parts

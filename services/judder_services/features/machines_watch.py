"""The machines file, as it is now."""

import logging
from pathlib import Path

from judder.errors import InputError
from judder.machines.file import read_machines
from judder.machines.fleet import Machines

log = logging.getLogger(__name__)


class MachinesWatch:
    """A mistake in the file stops a start. In a later edit it is logged, and the machines stay as they were."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._stamp = _stamp_of(path)
        self._machines = read_machines(path)

    def current(self) -> Machines:
        """Return the machines, having read the file again if it has changed."""
        stamp = _stamp_of(self._path)
        if self._path and stamp != self._stamp:
            self._stamp = stamp
            try:
                self._machines = read_machines(self._path)
                log.info("%s has changed, and is now in use", self._path)
            except InputError as error:
                log.error("the machines stay as they were: %s", error)
        return self._machines


def _stamp_of(path: Path | None) -> tuple[int, int, int] | None:
    """Kubernetes swaps a link to change a file, which the number of the inode shows."""
    try:
        status = path.stat() if path else None
    except OSError:
        return None
    return (status.st_ino, status.st_mtime_ns, status.st_size) if status else None

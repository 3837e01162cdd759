"""Lists the cycles of several recordings, and saves a choice of them as a manifest to train on."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from judder.cycles.shape import learn_shape
from judder.errors import InputError
from judder.inspection.cycles import catalogue
from judder.recordings import Recording
from judder_services.offline.csv_tables import save_table

CycleRow = dict[str, Any]  # `path`, and then the columns of `judder.inspection.cycles.catalogue`


class CycleCatalogue(NamedTuple):
    """The cycles that passed the filters, and how many there were in all."""

    rows: list[CycleRow]
    found_count: int

    def save(self, path: Path) -> None:
        """Write a new CSV, whose paths are relative to its own folder. Raises InputError if there are no rows."""
        if not self.rows:
            raise InputError("there is no cycle to write; a cycle must end in standby, and pass every --where")
        save_table(path, [row | {"path": os.path.relpath(row["path"], path.parent)} for row in self.rows])


def list_cycles(
    recordings: Sequence[Recording], *, pause_s: float, filters: Sequence[Callable[[CycleRow], bool]]
) -> CycleCatalogue:
    """Find the cycles that end in `pause_s` of standby. What standby is like is learnt from all the recordings."""
    all_frames = (frame for recording in recordings for frame in recording)
    shape = learn_shape(all_frames, pause_s)
    found: list[CycleRow] = []
    for recording in recordings:
        found += [{"path": recording.name} | row for row in catalogue(recording, shape)]
    passed = [row for row in found if all(passes(row) for passes in filters)]
    return CycleCatalogue(passed, found_count=len(found))

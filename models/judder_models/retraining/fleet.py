"""Retrains sensor after sensor, and keeps a record of the run in the registry.

The record is written before torch is imported, so that a job which is killed for its memory shows as failed too.
"""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from judder.archive import Archive
from judder.errors import InputError, UnavailableError
from judder_models.registry import Registry
from judder_models.retraining.status import RunStatus

if TYPE_CHECKING:
    from judder_models.retraining.retrain import Decision, Retrainer


class RetrainingRun:
    """It counts as begun once it is made. In a dry run, nothing is recorded."""

    def __init__(self, archive: Archive, registry: Registry, patterns: Sequence[str], *, dry_run: bool) -> None:
        """`patterns` choose among the archive's sensors. None at all choose every one."""
        self._sensors = archive.sensors(patterns)
        if patterns and not self._sensors:
            raise InputError(f"the archive has no sensor that matches {', '.join(patterns)}")
        self._store = registry.store
        self._dry_run = dry_run
        self.status = RunStatus()
        self._record()

    def retrain_all(self, retrainer: "Retrainer", on_error: Callable[[str], None]) -> "list[Decision]":
        """Return a decision for each sensor. One that fails does not stop the others."""
        from judder_models.retraining.retrain import Decision

        decisions = []
        for sensor in self._sensors:
            try:
                decisions.append(retrainer.retrain(sensor))
            except (InputError, UnavailableError, FileNotFoundError) as error:
                on_error(f"{sensor}: {error}")
                decisions.append(Decision(sensor, "failed", None, str(error)))
                self.status.failures += 1
            self._record()
        self.status.finished = True
        self._record()
        return decisions

    def _record(self) -> None:
        if not self._dry_run:
            self.status.save(self._store)

"""Keeps count of the lines that are left out of a text, and refuses one that has too many."""

from judder.errors import InputError

MOST_BROKEN_SHARE = 0.05  # of a file's rows; with more, the cause is likelier a wrong reading of it than a bad cable
_TOLERATED_LINES = 2  # in a file of any length, since a capture may begin and end in the middle of a line
_JUDGING_ROWS = 10_000  # before which only the end of the file is judged, since noise comes in bursts


class Damage:
    """Of one pass over a file."""

    def __init__(self, notes: list[str]) -> None:
        self._notes = notes
        self._broken_lines = 0
        self._first_cause = ""
        self._rows = 0
        self._lost_samples = 0

    def add_broken(self, line: int, cause: str, *, samples: int = 1) -> None:
        """Count a line that should have held this many samples. `cause` goes on from "line 12 "."""
        self._broken_lines += 1
        self._first_cause = self._first_cause or f"line {line} {cause}"
        self._lost_samples += samples

    def add_rows(self, rows: int) -> int:
        """Count sound rows that follow each other, and return how many samples were lost just before them."""
        self._rows += rows
        lost_samples = self._lost_samples
        self._lost_samples = 0
        return lost_samples

    def check(self, *, is_at_end: bool) -> None:
        """Raise an `InputError` if too many lines were broken so far. At the end, note those that were."""
        lines = self._broken_lines + self._rows
        is_too_many = self._broken_lines > max(_TOLERATED_LINES, MOST_BROKEN_SHARE * lines)
        if is_too_many and (is_at_end or lines >= _JUDGING_ROWS):
            raise InputError(
                f"{self._broken_lines} of {lines} lines are garbled, cut or joined, and only {MOST_BROKEN_SHARE:.0%} "
                f"may be; {self._first_cause}"
            )
        if is_at_end and self._broken_lines:
            count = "1 line is" if self._broken_lines == 1 else f"{self._broken_lines} lines are"
            self._notes.append(f"{count} garbled, cut or joined, and skipped; {self._first_cause}")

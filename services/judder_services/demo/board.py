"""The demo's live table and its summary."""

import time
from collections.abc import Sequence

from rich.console import Console
from rich.live import Live
from rich.table import Table
from rich.text import Text

from judder.messages.results import Result

_COLOURS = {"normal": "green", "fault": "bold red", "changed": "yellow"}
_BLOCKS_AT_LIMIT = 4  # the length of the bar at a score of 1
_MOST_BLOCKS = 12  # which is reached at the level `danger`


class Board(Live):
    """Shows each sensor's latest result while it is entered, and prints a line for each new incident."""

    def __init__(self, began_at: float) -> None:
        """`began_at` is the start of the demo, by `time.monotonic`."""
        super().__init__(console=Console(), auto_refresh=False)
        self.windows = 0
        self._began_at = began_at
        self._latest: dict[str, Result] = {}  # by sensor
        self._sensors_by_incident: dict[str, str] = {}

    def show(self, results: Sequence[Result]) -> None:
        """Take new results, and draw the table again."""
        for result in results:
            self.windows += 1
            self._latest[result.sensor] = result
            if result.incident and result.incident not in self._sensors_by_incident:
                self._sensors_by_incident[result.incident] = result.sensor
                self._print_alarm(result)
        self.update(self._table(), refresh=True)

    def summarise(self) -> None:
        """Print the totals."""
        drones = len(self._latest)
        print(f"\nSummary: {self.windows} windows from {drones} simulated drones went through Kafka and Faust.")
        alarmed = sorted(set(self._sensors_by_incident.values()))
        where = f", on {', '.join(alarmed)}" if alarmed else ""
        print(f"Incidents: {len(self._sensors_by_incident)}{where}.")

    def _print_alarm(self, result: Result) -> None:
        elapsed_s = time.monotonic() - self._began_at
        line = f"ALARM {result.sensor}, {elapsed_s:.0f} s after the start: {result.reason}"
        self.console.print(Text(line, "bold red"), soft_wrap=True)

    def _table(self) -> Table:
        """Cells are padded to their widest, so that the table does not jump."""
        table = Table("sensor", "throttle", "RMS m/s²", "score", "verdict", "alarm", title="Simulated fleet")
        for sensor, result in sorted(self._latest.items()):
            table.add_row(
                sensor,
                f"{result.conditions['throttle']:.0f}%",
                f"{max(result.rms_ms2):.2f}",
                _score_bar(result.score).ljust(len("0.00 ") + _MOST_BLOCKS),
                Text(result.verdict.ljust(len("unfamiliar")), _COLOURS.get(result.verdict, "")),
                "open" if result.alarm else "",
            )
        return table


def _score_bar(score: float | None) -> str:
    if score is None:
        return ""
    blocks = min(round(_BLOCKS_AT_LIMIT * score), _MOST_BLOCKS)
    return f"{score:4.2f} " + "█" * blocks

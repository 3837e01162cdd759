"""The demo's live table and its summary."""

import time
from collections.abc import Sequence

from rich.console import Console
from rich.live import Live
from rich.table import Table
from rich.text import Text

from judder.messages.results import Result

_COLOURS = {"normal": "green", "fault": "bold red", "changed": "yellow"}


class Board(Live):
    def __init__(self, began: float) -> None:
        super().__init__(console=Console(), auto_refresh=False)
        self.windows, self._began = 0, began
        self._latest: dict[str, Result] = {}
        self._alarms: dict[str, Result] = {}

    def show(self, results: Sequence[Result]) -> None:
        for result in results:
            self.windows += 1
            self._latest[result.sensor] = result
            if result.incident and result.incident not in self._alarms:
                self._alarms[result.incident] = result
                line = f"ALARM {result.sensor}, {time.monotonic() - self._began:.0f} s after the start: {result.reason}"
                self.console.print(Text(line, "bold red"), soft_wrap=True)
        table = Table("sensor", "throttle", "RMS m/s²", "score", "verdict", "alarm", title="Simulated fleet")
        for sensor, result in sorted(self._latest.items()):
            score = "" if result.score is None else f"{result.score:4.2f} " + "█" * min(round(4 * result.score), 12)
            table.add_row(
                sensor,
                f"{result.conditions['throttle']:.0f}%",
                f"{max(result.rms_ms2):.2f}",
                score.ljust(17),
                Text(result.verdict.ljust(10), _COLOURS.get(result.verdict, "")),
                "open" if result.alarm else "",
            )
        self.update(table, refresh=True)

    def summarise(self) -> None:
        alarmed = sorted({result.sensor for result in self._alarms.values()})
        print(
            f"\nSummary: {self.windows} windows from {len(self._latest)} simulated drones went through Kafka and Faust."
        )
        print(f"Incidents: {len(self._alarms)}" + (f", on {', '.join(alarmed)}." if alarmed else "."))

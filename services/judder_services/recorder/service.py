"""The recorder service: results, incidents and notices to InfluxDB, with every write confirmed."""

from collections.abc import Iterator, Sequence

from judder.errors import InputError
from judder.messages.results import Notice, decode_episode, decode_incident, decode_results
from judder_services.bus.interface import Output, Record
from judder_services.bus.service import Service
from judder_services.bus.topics import Topic
from judder_services.recorder.influx import Influx
from judder_services.recorder.points import incident_line, notice_line, result_line
from judder_services.runtime.settings import Settings

_WRITE_LINES = 5000


class RecorderService(Service):
    name, inputs = "recorder", (Topic.SCORES, Topic.INCIDENTS, Topic.NOTICES)

    def __init__(self, settings: Settings) -> None:
        if not settings.influx_url:
            raise InputError("the recorder needs JUDDER_INFLUX_URL")
        self._influx = Influx(settings.influx_url, settings)
        self._settings = settings

    def process(self, records: Sequence[Record]) -> Iterator[Output]:
        lines: list[tuple[Record, str]] = []
        for record in records:
            try:
                lines += [(record, line) for line in self._lines_of(record)]
            except InputError as error:
                yield self.reject(record, error)
        for start in range(0, len(lines), _WRITE_LINES):
            yield from self._write(lines[start : start + _WRITE_LINES])

    def _lines_of(self, record: Record) -> list[str]:
        data = record.value or b""
        if record.topic == Topic.SCORES.named(self._settings):
            return [result_line(result) for result in decode_results(data)]
        if record.topic == Topic.NOTICES.named(self._settings):
            return [notice_line(decode_episode(data, Notice))]
        return [incident_line(decode_incident(data))]

    def _write(self, lines: list[tuple[Record, str]]) -> Iterator[Output]:
        for refusal in self._influx.write([line for _, line in lines]):
            refused = [lines[place] for place in refusal.lines]
            text = "\n".join(line for _, line in refused)
            yield self.reject(refused[0][0], f"InfluxDB refuses {len(refused)} points: {refusal.reason}", text.encode())

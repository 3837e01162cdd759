"""The recorder service: results, incidents and notices to InfluxDB, with every write confirmed."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from typing_extensions import override

from judder.errors import InputError
from judder.messages.results import Notice, decode_episode, decode_incident, decode_results
from judder_services.bus.interface import Output, Record
from judder_services.bus.service import Service
from judder_services.bus.topics import Topic
from judder_services.recorder.influx import Influx
from judder_services.recorder.points import incident_line, notice_line, result_line
from judder_services.runtime.settings import Settings

_WRITE_LINES = 5000  # the size of batch that InfluxDB advises


class _Point(NamedTuple):
    line: str  # in InfluxDB's line protocol
    record: Record  # that it came from


class RecorderService(Service):
    """It keeps no state: a point that is written twice only overwrites itself."""

    name = "recorder"
    inputs = (Topic.SCORES, Topic.INCIDENTS, Topic.NOTICES)

    def __init__(self, settings: Settings) -> None:
        if not settings.influx_url:
            raise InputError("the recorder needs JUDDER_INFLUX_URL")
        self._influx = Influx(settings.influx_url, settings)
        self._settings = settings

    @override
    def process(self, records: Sequence[Record]) -> Iterator[Output]:
        points: list[_Point] = []
        for record in records:
            try:
                points += [_Point(line, record) for line in self._lines_of(record)]
            except InputError as error:
                yield self.reject(record, error)
        for start in range(0, len(points), _WRITE_LINES):
            yield from self._write(points[start : start + _WRITE_LINES])

    def _lines_of(self, record: Record) -> list[str]:
        data = record.value or b""
        if record.topic == Topic.SCORES.named(self._settings):
            return [result_line(result) for result in decode_results(data)]
        if record.topic == Topic.NOTICES.named(self._settings):
            return [notice_line(decode_episode(data, Notice))]
        return [incident_line(decode_incident(data))]

    def _write(self, points: Sequence[_Point]) -> Iterator[Output]:
        """Write the points, and yield a reject for those that InfluxDB will never take."""
        for refusal in self._influx.write([point.line for point in points]):
            refused = [points[index] for index in refusal.indexes]
            reason = f"InfluxDB refuses {len(refused)} points: {refusal.reason}"
            lines = "\n".join(point.line for point in refused)
            yield self.reject(refused[0].record, reason, lines.encode())

"""The recorder service: results, incidents and notices to InfluxDB, with every write confirmed."""

from collections.abc import Sequence

from influxdb_client.client.influxdb_client import InfluxDBClient
from influxdb_client.client.write_api import SYNCHRONOUS
from influxdb_client.rest import ApiException
from urllib3.exceptions import HTTPError

from judder.errors import InputError, UnavailableError
from judder.messages.results import Notice, decode_episode, decode_incident, decode_results
from judder_services.bus.service import Output, Record, Service
from judder_services.bus.topics import Topic
from judder_services.recorder.points import incident_line, notice_line, result_line
from judder_services.settings import Settings

_WRITE_LINES = 5000
_REFUSED_FOR_GOOD = (400, 413, 422)  # any other answer, a wrong token included, can be put right


class RecorderService(Service):
    name, inputs = "recorder", (Topic.SCORES, Topic.INCIDENTS, Topic.NOTICES)

    def __init__(self, settings: Settings) -> None:
        if not settings.influx_url:
            raise InputError("the recorder needs JUDDER_INFLUX_URL")
        token = settings.influx_token.get_secret_value()
        self._client = InfluxDBClient(settings.influx_url, token, org=settings.influx_org, timeout=10_000)
        self._writer, self._settings = self._client.write_api(SYNCHRONOUS), settings

    def process(self, records: Sequence[Record]) -> list[Output]:
        outputs: list[Output] = []
        lines: list[tuple[Record, str]] = []
        for record in records:
            try:
                lines += [(record, line) for line in self._lines_of(record)]
            except InputError as error:
                outputs.append(self.reject(record, error))
        for start in range(0, len(lines), _WRITE_LINES):
            outputs += self._write(lines[start : start + _WRITE_LINES])
        return outputs

    def _lines_of(self, record: Record) -> list[str]:
        data = record.value or b""
        if record.topic == Topic.SCORES.named(self._settings):
            return [result_line(result) for result in decode_results(data)]
        if record.topic == Topic.NOTICES.named(self._settings):
            return [notice_line(decode_episode(data, Notice))]
        return [incident_line(decode_incident(data))]

    def _write(self, lines: list[tuple[Record, str]]) -> list[Output]:
        """Halve a refused batch until the points at fault stand alone. Writing a point twice is harmless."""
        try:
            self._writer.write(self._settings.influx_bucket, record="\n".join(line for _, line in lines))
        except ApiException as error:
            if error.status not in _REFUSED_FOR_GOOD:
                raise UnavailableError(f"InfluxDB answers {error.status}: {error.message}") from error
            if len(lines) == 1:
                return [self.reject(lines[0][0], f"InfluxDB refuses a point: {error.message}", lines[0][1].encode())]
            return self._write(lines[: len(lines) // 2]) + self._write(lines[len(lines) // 2 :])
        except (HTTPError, OSError) as error:
            raise UnavailableError(f"cannot reach InfluxDB at {self._settings.influx_url}: {error}") from error
        return []

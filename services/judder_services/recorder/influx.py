"""Confirmed writes to InfluxDB, which tell a point that it will never take from trouble that can be mended."""

import re
from collections.abc import Iterator, Sequence
from http import HTTPStatus
from typing import NamedTuple

from influxdb_client.client.influxdb_client import InfluxDBClient
from influxdb_client.rest import ApiException
from influxdb_client.service.write_service import WriteService
from urllib3.exceptions import HTTPError

from judder.errors import UnavailableError
from judder.storage import without_credentials
from judder_services.runtime.settings import Settings

_TIMEOUT_MS = 10_000  # for one write, after which it is tried again from the checkpoint
# InfluxDB has no codes for its errors. A proxy, or a TLS port that is spoken to without TLS, answers 400 too, so only
# its words tell that the points are at fault.
_BAD_POINTS = (HTTPStatus.BAD_REQUEST, HTTPStatus.UNPROCESSABLE_ENTITY)
_ABOUT_POINTS = re.compile(r"partial write|retention|unable to parse|line protocol|type conflict", re.IGNORECASE)
_TOO_OLD = re.compile(
    r"partial write: (?:points beyond retention policy dropped=|dropped )(?P<count>[1-9]\d*)(?: points outside|$)"
)


class Refusal(NamedTuple):
    """Lines that can never be written."""

    indexes: Sequence[int]  # in what was to be written
    reason: str


class _Answer(NamedTuple):
    status: int
    text: str


class Influx:
    """A client of InfluxDB's v2 write path."""

    def __init__(self, url: str, settings: Settings) -> None:
        self._client = InfluxDBClient(url, settings.influx_token.get_secret_value(), timeout=_TIMEOUT_MS)
        self._service = WriteService(self._client.api_client)
        self._settings = settings
        self._name = f"InfluxDB at {without_credentials(url)}"

    def write(self, lines: Sequence[str]) -> Iterator[Refusal]:
        """Write lines, and yield those that it refuses. Any other trouble is an `UnavailableError`."""
        return self._write(lines, range(len(lines)))

    def _write(self, lines: Sequence[str], indexes: range) -> Iterator[Refusal]:
        """Halve a refused batch until the points at fault stand alone, unless InfluxDB has said which they are."""
        answer = self._post("\n".join(lines[index] for index in indexes))
        if answer.status == HTTPStatus.NO_CONTENT:
            return
        is_about_points = answer.status in _BAD_POINTS and _ABOUT_POINTS.search(answer.text)
        is_too_many = answer.status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE and len(indexes) > 1
        if not is_about_points and not is_too_many:
            raise UnavailableError(f"{self._name} answers {answer.status}: {answer.text[:300]}")
        if too_old := _TOO_OLD.search(answer.text):
            oldest_first = sorted(indexes, key=lambda index: _time_ns(lines[index]))
            yield Refusal(oldest_first[: int(too_old["count"])], answer.text)
        elif len(indexes) == 1:
            yield Refusal(indexes, answer.text)
        else:
            half = len(indexes) // 2
            yield from self._write(lines, indexes[:half])
            yield from self._write(lines, indexes[half:])

    def _post(self, body: str) -> _Answer:
        try:
            _, status, _ = self._service.post_write_with_http_info(
                self._settings.influx_org,
                self._settings.influx_bucket,
                body.encode(),
                precision="ns",
                content_type="text/plain; charset=utf-8",
            )
        except ApiException as error:
            return _Answer(error.status, str(error.message or error.reason))
        except (HTTPError, OSError) as error:
            raise UnavailableError(f"cannot reach {self._name}: {without_credentials(str(error))}") from None
        return _Answer(status, "that is not how InfluxDB confirms a write")  # shown for any success but 204


def _time_ns(line: str) -> int:
    """A line ends with its time."""
    return int(line.rsplit(" ", 1)[-1])

"""Confirmed writes to InfluxDB, which tell a point that it will never take from trouble that can be mended."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from influxdb_client.client.influxdb_client import InfluxDBClient
from influxdb_client.rest import ApiException
from influxdb_client.service.write_service import WriteService
from urllib3.exceptions import HTTPError

from judder.errors import UnavailableError
from judder.storage import without_credentials
from judder_services.runtime.settings import Settings

_WRITTEN = 204
_TOO_LARGE = 413
_BAD_POINTS = (400, 422)  # but a proxy, or a TLS port that is spoken to without TLS, answers 400 too
_ABOUT_POINTS = re.compile(r"partial write|retention|unable to parse|line protocol|type conflict", re.IGNORECASE)
_TOO_OLD = re.compile(
    r"partial write: (?:points beyond retention policy dropped=|dropped )([1-9]\d*)(?: points outside|$)"
)


class Refusal(NamedTuple):
    lines: Sequence[int]  # their places in what was to be written
    reason: str


class Influx:
    def __init__(self, url: str, settings: Settings) -> None:
        self._client = InfluxDBClient(url, settings.influx_token.get_secret_value(), timeout=10_000)
        self._service = WriteService(self._client.api_client)
        self._settings = settings
        self._where = f"InfluxDB at {without_credentials(url)}"

    def write(self, lines: Sequence[str]) -> Iterator[Refusal]:
        """Yield the lines that can never be written. Writing a point twice is harmless."""
        return self._write(lines, range(len(lines)))

    def _write(self, lines: Sequence[str], places: range) -> Iterator[Refusal]:
        """Halve a refused batch until the points at fault stand alone, unless InfluxDB has said which they are."""
        status, message = self._post("\n".join(lines[place] for place in places))
        if status == _WRITTEN:
            return
        is_about_points = status in _BAD_POINTS and _ABOUT_POINTS.search(message)
        if not is_about_points and not (status == _TOO_LARGE and len(places) > 1):
            raise UnavailableError(f"{self._where} answers {status}: {message[:300]}")
        if too_old := _TOO_OLD.search(message):
            oldest_first = sorted(places, key=lambda place: int(lines[place].rpartition(" ")[2]))
            yield Refusal(oldest_first[: int(too_old[1])], message)
        elif len(places) == 1:
            yield Refusal(places, message)
        else:
            yield from self._write(lines, places[: len(places) // 2])
            yield from self._write(lines, places[len(places) // 2 :])

    def _post(self, body: str) -> tuple[int, str]:
        try:
            _, status, _ = self._service.post_write_with_http_info(
                self._settings.influx_org,
                self._settings.influx_bucket,
                body.encode(),
                precision="ns",
                content_type="text/plain; charset=utf-8",
            )
        except ApiException as error:
            return error.status, str(error.message or error.reason)
        except (HTTPError, OSError) as error:
            raise UnavailableError(f"cannot reach {self._where}: {without_credentials(str(error))}") from None
        return status, "that is not how InfluxDB confirms a write"

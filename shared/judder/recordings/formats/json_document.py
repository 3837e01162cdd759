"""JSON: Edge Impulse's format, an array of samples or batches, a single batch, or JSON Lines."""

import codecs
import re
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from judder.errors import InputError, TooLargeError
from judder.recordings.formats.json_lines import open_lines, repaired
from judder.recordings.options import ReadOptions
from judder.recordings.stated_rate import rate_of_step
from judder.recordings.table import Heading, Table
from judder.recordings.text.blocks import BLOCK_BYTES, opened
from judder.recordings.waveforms import Waveform, table_of_waveforms
from judder.units import NS_PER_MS, NS_PER_S

_OBJECTS_ON_TWO_LINES = re.compile(rb"\}[ \t]*[\r\n]\s*\{")  # with no comma between them
_MOST_DOCUMENT_BYTES = 256 << 20  # it takes some ten times that in memory
_NO_UNIT = "N/A"  # as Edge Impulse writes it


class _Sensor(msgspec.Struct):
    name: str
    units: str = ""


class _Payload(msgspec.Struct):
    """Of Edge Impulse's data acquisition format."""

    interval_ms: float
    sensors: list[_Sensor]
    values: list[list[float | None] | float]
    device_name: str | None = None


def open_table(path: Path, options: ReadOptions) -> Table:
    """Read JSON Lines in blocks, and any other JSON whole."""
    with opened(path) as stream:
        start = stream.read(BLOCK_BYTES).removeprefix(codecs.BOM_UTF8).lstrip()
        if _OBJECTS_ON_TWO_LINES.search(start) and not start.startswith(b"["):
            return open_lines(path)
        data = bytearray(start)
        while block := stream.read(BLOCK_BYTES):
            data += block
            if len(data) > _MOST_DOCUMENT_BYTES:
                raise TooLargeError(
                    f"JSON is read whole, up to {_MOST_DOCUMENT_BYTES >> 20} MiB; save it as JSON Lines"
                )
    try:
        document = msgspec.json.decode(data)
    except msgspec.DecodeError:
        try:
            document = msgspec.json.decode(repaired(bytes(data)))
        except msgspec.DecodeError:
            if b"\n{" in data or b"\r{" in data:  # they are lines after all, of which some are broken
                return open_lines(path)
            raise

    if isinstance(document, dict) and "interval_ms" in _as_object(document.get("payload")):
        return _edge_impulse_table(msgspec.convert(document["payload"], _Payload, strict=False))
    lines = document if isinstance(document, list) else [document]
    return open_lines(pa.py_buffer(msgspec.json.Encoder().encode_lines(lines)))


def _as_object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _edge_impulse_table(payload: _Payload) -> Table:
    rows = [row if isinstance(row, list) else [row] for row in payload.values]
    for number, row in enumerate(rows, 1):
        if len(row) != len(payload.sensors):
            raise InputError(f"sample {number} has {len(row)} values for {len(payload.sensors)} sensors")
    if payload.interval_ms <= 0:
        raise InputError(f"interval_ms is {payload.interval_ms:g}, which gives no sample rate")
    rate_hz = rate_of_step(payload.interval_ms * NS_PER_MS / NS_PER_S)
    channels = np.array(rows, float).reshape(-1, len(payload.sensors)).T
    headings = [
        Heading(sensor.name, unit=None if sensor.units == _NO_UNIT else sensor.units, rate_hz=rate_hz)
        for sensor in payload.sensors
    ]
    table = table_of_waveforms(list(map(Waveform, headings, channels)))
    table.device_id = payload.device_name
    return table

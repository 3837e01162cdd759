"""Reads a text file in blocks of whole lines."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import pyarrow as pa

from judder.errors import InputError

BLOCK_BYTES = 8 << 20


class Block(NamedTuple):
    data: bytes  # UTF-8
    lines_before: int
    is_last: bool


def line_blocks(source: Any, encoding: str = "utf_8_sig", skip_lines: int = 0) -> Iterator[Block]:
    """`source` is a path, gzipped or not, or an Arrow buffer."""
    with pa.input_stream(source) as raw:
        stream = raw if encoding == "utf_8_sig" else pa.transcoding_input_stream(raw, encoding, "utf8")
        data, line = stream.read(BLOCK_BYTES).removeprefix(b"\xef\xbb\xbf"), skip_lines
        data = data[sum(map(len, data[: 1 << 18].splitlines(keepends=True)[:skip_lines])) :]
        while data:
            following = stream.read(BLOCK_BYTES)
            end = (data.rfind(b"\n") + 1 or data.rfind(b"\r") + 1) if following.strip() else len(data)
            if not end and len(data) > 4 * BLOCK_BYTES:
                raise InputError(f"line {line + 1} is longer than {4 * BLOCK_BYTES} bytes")
            if end:
                yield Block(data[:end], line, not following.strip())
            line, data = line + (data.count(b"\n") or data.count(b"\r")), data[end:] + following

"""Reads a text file in blocks of whole lines."""

import codecs
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

from judder.errors import InputError
from judder.recordings.text.cells import UTF8

BLOCK_BYTES = 8 << 20  # larger blocks parse faster, and take more memory
_LONGEST_LINE_BLOCKS = 4  # so that a file with no line ends cannot fill the memory
_MOST_SKIPPED_BYTES = 1 << 18  # skipped lines come from a file's first 64 KiB, which grow at most threefold as UTF-8
_GZIP_MARK = b"\x1f\x8b"  # with which such a file starts

TextSource: TypeAlias = Path | pa.Buffer  # a path may be that of a gzipped file


class Block(NamedTuple):
    """Whole lines of a file. Only the last block may end in a line that is cut short."""

    data: bytes  # UTF-8
    lines_before: int  # in the file, skipped ones included
    is_last: bool


@contextmanager
def opened(source: TextSource) -> Iterator[pa.NativeFile]:
    """Open a source as a stream of bytes, which are unpacked if they are gzipped."""
    if isinstance(source, pa.Buffer):
        yield pa.BufferReader(source)
        return
    with pa.OSFile(os.fsencode(source)) as file:  # as bytes, since Arrow refuses a name that is not UTF-8
        is_gzipped = file.read(len(_GZIP_MARK)) == _GZIP_MARK
        file.seek(0)
        yield pa.CompressedInputStream(file, "gzip") if is_gzipped else file


def line_blocks(source: TextSource, *, encoding: str = UTF8, skip_lines: int = 0) -> Iterator[Block]:
    """Yield the text after its first `skip_lines` lines. Raises an `InputError` for a line that does not end."""
    longest_line_bytes = _LONGEST_LINE_BLOCKS * BLOCK_BYTES
    with opened(source) as raw:
        stream = raw if encoding == UTF8 else pa.transcoding_input_stream(raw, encoding, "utf8")
        data = stream.read(BLOCK_BYTES).removeprefix(codecs.BOM_UTF8)
        data = _without_first_lines(data, skip_lines)
        lines_before = skip_lines
        while data:
            following = stream.read(BLOCK_BYTES)
            is_last = not following.strip()
            end = len(data) if is_last else _end_of_whole_lines(data)
            if end:
                yield Block(data[:end], lines_before, is_last)
            elif len(data) > longest_line_bytes:
                raise InputError(f"line {lines_before + 1} is longer than {longest_line_bytes} bytes")
            lines_before += _count_lines(data)
            data = data[end:] + following


def _without_first_lines(data: bytes, count: int) -> bytes:
    skipped = data[:_MOST_SKIPPED_BYTES].splitlines(keepends=True)[:count]
    return data[sum(map(len, skipped)) :]


def _line_end(data: bytes) -> bytes:
    """Return the byte that ends lines: a line feed or, in a text with none, the carriage return of an old Mac."""
    return b"\n" if b"\n" in data else b"\r"


def _count_lines(data: bytes) -> int:
    """Count the line ends. numpy does so several times faster than `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(_line_end(data))))


def _end_of_whole_lines(data: bytes) -> int:
    """Return the position after the last line end, or 0 if there is none."""
    return data.rfind(_line_end(data)) + 1


def split_block(block: Block, part_bytes: int) -> Iterator[Block]:
    """Cut a block into parts of whole lines, each of this size or a little more."""
    data = block.data
    line_end = _line_end(data)
    filled_bytes = len(data.rstrip())
    lines_before = block.lines_before
    start = 0
    while start < len(data):
        stop = data.find(line_end, start + part_bytes, filled_bytes) + 1 or len(data)
        yield Block(data[start:stop], lines_before, block.is_last and stop == len(data))
        lines_before += data.count(line_end, start, stop)
        start = stop

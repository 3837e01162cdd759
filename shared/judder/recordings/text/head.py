"""The start of a text file, without the times that a serial monitor puts before each line."""

import io
import re
from dataclasses import dataclass
from itertools import islice

from judder.recordings.table import HEAD_ROWS, Heading
from judder.recordings.text import cells
from judder.recordings.text.blocks import TextSource, opened

HEAD_BYTES = 1 << 16  # that are examined at most, however long the lines are
_NON_ASCII_BYTES = bytes(range(128, 256))  # of which a character that was cut in two may consist

# As in `09:54:52.032 -> `, `09:54:52.032 > ` and `[2027-01-31 09:54:52.032] `. Each line matches, if only with nothing.
MONITOR_PREFIX = re.compile(
    r"(?m)^(?:\[?(?:\d[\d/.-]{5,9}[ T])?(?P<time>\d\d?:\d\d:\d\d(?:[.:]\d+)?)(?:\]:?| ?-?>)[ \t]*)?"
)
# It is when a line arrived, so it counts only without --rate, and without a time that the device itself prints.
MONITOR_TIME = Heading("monitor time", meaning="monitor [s]", is_added=True)


@dataclass(frozen=True)
class Head:
    """The first lines of a text."""

    encoding: str
    lines: list[str]
    has_monitor_times: bool  # which `lines` no longer have


def read_head(source: TextSource) -> Head:
    """Raises an `InputError` if the source is not text."""
    with opened(source) as stream:
        data = stream.read(HEAD_BYTES)
    is_whole_file = len(data) < HEAD_BYTES
    encoding = cells.detect_encoding(data if is_whole_file else data.rstrip(_NON_ASCII_BYTES))
    text = io.StringIO(data.decode(encoding, "replace"), newline=None)
    lines = list(islice(text, HEAD_ROWS))
    if not is_whole_file and len(lines) > 1 and not lines[-1].endswith("\n"):
        lines.pop()

    bare_lines = [MONITOR_PREFIX.sub("", line, count=1) for line in lines]
    prefixed_lines = sum(bare != line for bare, line in zip(bare_lines, lines, strict=True))
    if prefixed_lines > sum(map(bool, map(str.strip, lines))) / 2:
        return Head(encoding, bare_lines, has_monitor_times=True)
    return Head(encoding, lines, has_monitor_times=False)

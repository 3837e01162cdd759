"""One partition's frames, waiting on local disk to be published. If it is lost, Kafka still has them."""

import os
import tempfile
import time
from array import array
from collections import defaultdict
from collections.abc import Iterator

from judder.messages.frames import Frame, decode_frame


class Spool:
    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._places: dict[str, array[int]] = defaultdict(lambda: array("q"))  # offset, position, size, offset, ...
        self.opened_at = self.added_at = time.monotonic()
        self.bytes, self.seconds = 0, 0.0

    def add(self, offset: int, frame: Frame, data: bytes) -> None:
        self._file.write(data)
        self._places[frame.sensor].extend((offset, self.bytes, len(data)))
        self.bytes, self.seconds = self.bytes + len(data), self.seconds + frame.length / frame.rate_hz
        self.added_at = time.monotonic()

    def by_sensor(self) -> list[Iterator[tuple[int, Frame]]]:
        self._file.flush()
        return [self._frames(places) for places in self._places.values()]

    def close(self) -> None:
        self._file.close()

    def _frames(self, places: "array[int]") -> Iterator[tuple[int, Frame]]:
        for offset, position, size in zip(places[::3], places[1::3], places[2::3], strict=True):
            yield offset, decode_frame(os.pread(self._file.fileno(), size, position))

"""One partition's frames, waiting on local disk to be published. If it is lost, Kafka still has them."""

import os
import tempfile
import time
from array import array
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from judder.messages.frames import Frame, decode_frame


def _integers() -> "array[int]":
    return array("q")


@dataclass
class _Index:
    """Where one sensor's frames are. Arrays take 24 bytes for a frame, a fraction of what tuples would."""

    offsets: "array[int]" = field(default_factory=_integers)  # in Kafka
    positions: "array[int]" = field(default_factory=_integers)  # in the file
    sizes: "array[int]" = field(default_factory=_integers)  # in bytes


class Spool:
    """A temporary file, which goes when it is closed or the process ends."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._indexes: dict[str, _Index] = defaultdict(_Index)  # by sensor
        self.opened_at = time.monotonic()
        self.added_at = self.opened_at
        self.size_bytes = 0
        self.recorded_s = 0.0  # of all its sensors together

    def add(self, offset: int, frame: Frame, data: bytes) -> None:
        """Keep a frame. `data` is the message that it was decoded from."""
        self._file.write(data)
        index = self._indexes[frame.sensor]
        index.offsets.append(offset)
        index.positions.append(self.size_bytes)
        index.sizes.append(len(data))
        self.size_bytes += len(data)
        self.recorded_s += frame.duration_s
        self.added_at = time.monotonic()

    def by_sensor(self) -> list[Iterator[tuple[int, Frame]]]:
        """Return for each sensor an iterator over its frames, each with its Kafka offset."""
        self._file.flush()
        return [self._read(index) for index in self._indexes.values()]

    def close(self) -> None:
        """Delete the file."""
        self._file.close()

    def _read(self, index: _Index) -> Iterator[tuple[int, Frame]]:
        for offset, position, size in zip(index.offsets, index.positions, index.sizes, strict=True):
            yield offset, decode_frame(os.pread(self._file.fileno(), size, position))

"""WAV. Whole-number samples are read as fractions of full scale."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import soundfile

from judder.recordings.options import ReadOptions
from judder.recordings.table import BLOCK_ROWS, Table


def open_table(path: Path, options: ReadOptions) -> Table:
    info = soundfile.info(path)

    def read(indices: Sequence[int]) -> Iterator[Sequence[Any]]:
        for block in soundfile.blocks(path, BLOCK_ROWS, always_2d=True):
            yield [block[:, index] for index in indices]

    names = list("xyz"[: info.channels]) if info.channels <= 3 else [f"channel{n + 1}" for n in range(info.channels)]
    return Table(names, read, rate_hz=info.samplerate)

"""WAV. Whole-number samples are read as fractions of full scale."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import soundfile

from judder.recordings.columns.names import AXES
from judder.recordings.options import ReadOptions
from judder.recordings.table import BLOCK_ROWS, ColumnBlock, Heading, Table


def open_table(path: Path, options: ReadOptions) -> Table:
    """Open a file. Up to three channels are the axes in order; more are called channel1, channel2 and so on."""
    name = os.fsencode(path)  # as bytes, since soundfile refuses a name that is not UTF-8
    info = soundfile.info(name)
    if info.channels <= len(AXES):
        names = list(AXES[: info.channels])
    else:
        names = [f"channel{number}" for number in range(1, info.channels + 1)]

    def read(indices: Sequence[int]) -> Iterator[ColumnBlock]:
        for block in soundfile.blocks(name, BLOCK_ROWS, always_2d=True):
            yield [block[:, index] for index in indices]

    return Table([Heading(channel, rate_hz=info.samplerate, is_signal=True) for channel in names], read)

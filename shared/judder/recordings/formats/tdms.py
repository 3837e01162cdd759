"""National Instruments TDMS."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from nptdms import TdmsFile
from nptdms.log import log_manager

from judder.errors import InputError
from judder.recordings.options import ReadOptions
from judder.recordings.table import BLOCK_ROWS, Table


def open_table(path: Path, options: ReadOptions) -> Table:
    log_manager.set_level(logging.ERROR)
    channels = [c for group in TdmsFile.read_metadata(path).groups() for c in group.channels() if len(c)]
    if not channels:
        raise InputError("there is no channel with data")
    grouped = len({channel.group_name for channel in channels}) > 1
    names = [
        f"{c.group_name}/" * grouped + c.name + (f" [{u}]" if (u := c.properties.get("unit_string")) else "")
        for c in channels
    ]
    steps_s = {channel.properties["wf_increment"] for channel in channels if channel.properties.get("wf_increment")}

    def read(indices: Sequence[int]) -> Iterator[Sequence[Any]]:
        with TdmsFile.open(path) as file:
            chosen = [file[channels[index].group_name][channels[index].name] for index in indices]
            length = min(map(len, chosen))
            for start in range(0, length, BLOCK_ROWS):
                yield [channel[start : min(length, start + BLOCK_ROWS)] for channel in chosen]

    return Table(names, read, rate_hz=round(1 / steps_s.pop(), 6) if len(steps_s) == 1 else None)

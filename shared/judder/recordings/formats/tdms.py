"""National Instruments TDMS."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

from nptdms import TdmsChannel, TdmsFile
from nptdms.log import log_manager

from judder.errors import InputError
from judder.recordings.options import ReadOptions
from judder.recordings.table import BLOCK_ROWS, ColumnBlock, Table

_RATE_DECIMALS = 6  # enough for any real rate, and few enough to undo the float error of 1 / step


def open_table(path: Path, options: ReadOptions) -> Table:
    """Open a file, with a column for each channel that has data. Reading ends with the shortest one chosen."""
    log_manager.set_level(logging.ERROR)  # npTDMS would print its warnings among judder's own messages
    channels: list[TdmsChannel] = []
    for group in TdmsFile.read_metadata(path).groups():
        channels += [channel for channel in group.channels() if len(channel)]
    if not channels:
        raise InputError("there is no channel with data")
    has_several_groups = len({channel.group_name for channel in channels}) > 1
    names = [_column_name(channel, with_group=has_several_groups) for channel in channels]

    def read(indices: Sequence[int]) -> Iterator[ColumnBlock]:
        wanted = [channels[index] for index in indices]
        with TdmsFile.open(path) as file:
            opened = [file[channel.group_name][channel.name] for channel in wanted]
            length = min(map(len, opened))
            for start in range(0, length, BLOCK_ROWS):
                stop = min(length, start + BLOCK_ROWS)
                yield [channel[start:stop] for channel in opened]

    return Table(names, read, rate_hz=_shared_rate_hz(channels))


def _column_name(channel: TdmsChannel, *, with_group: bool) -> str:
    name: str = f"{channel.group_name}/{channel.name}" if with_group else channel.name
    unit = channel.properties.get("unit_string")
    return f"{name} [{unit}]" if unit else name


def _shared_rate_hz(channels: list[TdmsChannel]) -> float | None:
    """Return the rate that the channels state, or None if they state none or several."""
    stated_steps_s = (channel.properties.get("wf_increment") for channel in channels)
    steps_s: set[float] = set(filter(None, stated_steps_s))
    if len(steps_s) != 1:
        return None
    (step_s,) = steps_s
    return round(1 / step_s, _RATE_DECIMALS)

"""National Instruments TDMS."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from nptdms import TdmsChannel, TdmsFile
from nptdms.log import log_manager

from judder.errors import InputError
from judder.recordings.options import ReadOptions
from judder.recordings.stated_rate import rate_of_step
from judder.recordings.table import Heading, Table
from judder.recordings.waveforms import Values, Waveform, table_of_waveforms

_UNSET_STEP_S = 1.0  # what LabVIEW writes for a channel that is no waveform


def open_table(path: Path, options: ReadOptions) -> Table:
    """Open a file, with a column for each channel that has data. Each group is another sensor."""
    log_manager.set_level(logging.ERROR)  # npTDMS would print its warnings among judder's own messages
    channels: list[TdmsChannel] = []
    for group in TdmsFile.read_metadata(path).groups():
        channels += [channel for channel in group.channels() if len(channel)]
    if not channels:
        raise InputError("there is no channel with data")
    has_several_groups = len({channel.group_name for channel in channels}) > 1
    waveforms = [
        Waveform(
            _heading(channel, with_group=has_several_groups), channel, channel.properties.get("wf_start_offset", 0)
        )
        for channel in channels
    ]

    @contextmanager
    def reopen() -> Iterator[Sequence[Values]]:
        with TdmsFile.open(path) as file:
            yield [file[channel.group_name][channel.name] for channel in channels]

    return table_of_waveforms(waveforms, reopen=reopen)


def _heading(channel: TdmsChannel, *, with_group: bool) -> Heading:
    step_s = channel.properties.get("wf_increment")
    return Heading(
        f"{channel.group_name}/{channel.name}" if with_group else channel.name,
        meaning=channel.name,
        unit=channel.properties.get("unit_string") or None,
        group=channel.group_name if with_group else "",
        rate_hz=rate_of_step(step_s) if step_s and step_s != _UNSET_STEP_S else None,
    )

"""Copies a recording with artificial anomalies in it, and writes a table of where they lie."""

from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from judder.errors import InputError
from judder.messages.frames import Frame
from judder.recordings import Recording
from judder.recordings.writing import write_recording
from judder.simulation.anomalies import inject, place
from judder_services.offline.csv_tables import save_table


@dataclass(frozen=True, kw_only=True)
class Injection:
    """Patches of noise that differ only in their times."""

    count: int
    from_s: float  # they lie between these two times, counted from the recording's first sample
    to_s: float  # may be past the recording's end
    length_s: float
    low_hz: float
    high_hz: float
    strength_db: float  # by how much each one raises its band


def read_unbroken(recording: Recording) -> Frame:
    """Read a whole recording into memory as one frame. Raises InputError if it has gaps."""
    frame = Frame.joined(list(recording))
    if recording.gaps:
        raise InputError(f"{recording.name} has gaps; anomalies can be put only into an unbroken recording")
    return frame


def table_path_of(path: Path) -> Path:
    """Return where the table of a recording's anomalies goes."""
    return path.with_suffix(".anomalies.csv")


def write_injected(frame: Frame, path: Path, injection: Injection, *, seed: int) -> Path:
    """Write the frame with anomalies at random times as a new recording, and return the path of their table.

    Raises InputError if the anomalies do not fit the frame's length or its rate.
    """
    rng = np.random.default_rng(seed)
    duration_s = frame.length / frame.rate_hz
    within_s = (injection.from_s, min(injection.to_s, duration_s))
    band_hz = (injection.low_hz, injection.high_hz)
    anomalies = place(rng, within_s, band_hz, injection.length_s, injection.strength_db, injection.count)
    write_recording(path, [inject(frame, anomalies, rng)])

    table_path = table_path_of(path)
    save_table(table_path, [{"path": path.name, "label": "injected", **asdict(anomaly)} for anomaly in anomalies])
    return table_path

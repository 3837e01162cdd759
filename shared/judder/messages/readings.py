"""The reading: one burst, or up to a minute of a stream, in physical units."""

import msgspec

from judder.messages.results import Impact, Verdict, Zone


class Lines(msgspec.Struct):
    """A spectrum from 0 Hz. `levels_db` has a list for each axis, in which a sine of amplitude 1 reads 0 dB."""

    bin_hz: float
    levels_db: list[list[float]]


class Figure(msgspec.Struct):
    """One indicator. None stands for what could not be measured."""

    unit: str
    total: float | None  # of all axes together
    by_axis: list[float | None]


class Reading(msgspec.Struct, kw_only=True):
    """Its figures are means over the windows in which a sound sensor saw the machine run.

    A reading that pauses is sent as it stands, and again under the same `sensor` and `start_ns` if it goes on.
    """

    sensor: str
    start_ns: int
    end_ns: int
    model: str | None
    axes: str
    windows: dict[Verdict, int]  # how many had each verdict
    score: float | None = None
    novelty: float | None = None
    conditions: dict[str, float] = {}
    shaft_hz: float | None = None
    indicators: dict[str, Figure] = {}
    velocity_mm_s: list[float] | None = None  # RMS, for each axis
    velocity_band_hz: tuple[float, float] | None = None
    zone: Zone | None = None
    impact: Impact | None = None  # the hardest
    spectrum: Lines | None = None  # m/s², over the whole band
    fine_spectrum: Lines | None = None  # m/s², up to 1 kHz, where `spectrum` is too coarse for the shaft
    envelope_spectrum: Lines | None = None  # in shares of the envelope's mean, up to 1 kHz; at 5 kHz or more
    late: bool = False  # from before the sensor's present, about which it says nothing
    replay: bool = False
    overwrite: bool = False
    v: int = 1

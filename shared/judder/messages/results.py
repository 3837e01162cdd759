"""What judder says: a result for each window, and an incident for faults that persist."""

import re
from typing import Any, Literal

import msgspec

from judder.errors import InputError
from judder.messages.frames import check_name
from judder.messages.packing import unpack
from judder.moments import ALL_TIME, Span

Verdict = Literal["normal", "changed", "fault", "idle", "unfamiliar", "sensor_fault", "no_model"]
JUDGED = ("normal", "changed", "fault")  # the verdicts that are about the machine


class Evidence(msgspec.Struct):
    """Why a window is a fault."""

    indicator: str
    axis: str
    band_hz: tuple[float, float]
    order: float | None  # in multiples of the shaft speed
    rise_db: float  # over the loudest healthy group
    cause: str | None

    def __str__(self) -> str:
        order = f" ({self.order:g}x)" if self.order and self.indicator != "1x" else ""
        where = f"on axis {self.axis} at {self.band_hz[0]:.0f} to {self.band_hz[1]:.0f} Hz{order}"
        return f"{self.indicator} {self.rise_db:.1f} dB over baseline {where}" + (
            f", likely {self.cause}" if self.cause else ""
        )


class Region(msgspec.Struct):
    """Where a cycle is off. Times count from its start."""

    from_s: float
    to_s: float
    band_hz: tuple[float, float]
    axis: str
    rise_db: float


class Diagnosis(msgspec.Struct):
    """A classifier's name for a fault, or `unknown`."""

    label: str
    confidence: float | None


class Result(msgspec.Struct, kw_only=True):
    """The lists have one figure for each letter of `axes`."""

    sensor: str
    start_ns: int
    end_ns: int
    score: float | None
    novelty: float | None
    verdict: Verdict
    alarm: bool = False
    model: str | None
    reason: str | None = None
    evidence: Evidence | None = None
    regions: tuple[Region, ...] = ()
    incident: str | None = None
    shaft_hz: float | None = None
    conditions: dict[str, float] = {}
    axes: str
    rms_ms2: list[float]
    peak_ms2: list[float]
    crest: list[float]
    velocity_mm_s: list[float] | None
    velocity_band_hz: tuple[float, float] | None
    octaves_ms2: dict[str, float] = {}  # RMS of all axes in the octave below each frequency, in Hz
    zone: Literal["A", "B", "C", "D"] | None = None
    lost_samples: int = 0
    replay: bool = False
    overwrite: bool = False
    v: int = 1

    def located(self, source: str, origin_ns: int) -> dict[str, Any]:
        """Return the fields with the window's place in a file, instead of its sensor and its Unix times."""
        fields = msgspec.structs.asdict(self)
        del fields["sensor"]
        start_s, end_s = (max(0, fields.pop(name) - origin_ns) / 1e9 for name in ("start_ns", "end_ns"))
        return {"start_s": round(start_s, 6), "end_s": round(end_s, 6), "source": source} | fields


class Bands(msgspec.Struct):
    """The level of each scalogram row on each axis, in dB re 1 m/s²."""

    axes: str
    hz: list[float]
    levels_db: list[list[float]]
    baseline_db: list[list[float]] | None


class Incident(msgspec.Struct, kw_only=True):
    """Sent as it opens and again, under the same id, as it closes."""

    id: str
    sensor: str
    state: Literal["open", "closed"]
    start_ns: int  # the first of the faulty windows
    opened_ns: int  # when they had persisted
    end_ns: int | None = None  # the last of them, once closed
    peak_score: float
    reason: str
    evidence: Evidence | None = None
    model: str | None
    bands: Bands | None = None  # as it opened
    diagnosis: Diagnosis | None = None
    replay: bool = False
    overwrite: bool = False
    v: int = 1

    @property
    def span(self) -> Span:
        return Span(self.start_ns, self.end_ns or ALL_TIME.end_ns)


encode_lines = msgspec.json.Encoder().encode_lines


def decode_results(data: bytes) -> list[Result]:
    return [unpack(line, Result, what="result", codec=msgspec.json) for line in data.splitlines()]


def decode_incident(data: bytes) -> Incident:
    incident = unpack(data, Incident, what="incident", codec=msgspec.json)
    if not re.fullmatch(rf"{re.escape(check_name(incident.sensor))}-\d{{1,19}}", incident.id):  # both name files
        raise InputError(f"{incident.id[:100]!r} is not the id of an incident of {incident.sensor}")
    return incident

"""What judder says: a result for each window, an incident for faults that last, and a notice for changes that do."""

import re
from typing import Literal, Self, TypeVar

import msgspec

from judder.errors import InputError
from judder.messages.checks import check_name
from judder.messages.packing import unpack
from judder.moments import ALL_TIME, Span

Verdict = Literal["normal", "changed", "fault", "idle", "unfamiliar", "sensor_fault", "no_model"]
JUDGED = ("normal", "changed", "fault")  # the verdicts that are about the machine
AlarmLevel = Literal["warning", "danger"]
Zone = Literal["A", "B", "C", "D"]  # of ISO 20816, from new to damaging


class Evidence(msgspec.Struct):
    """Why a window is a fault. `rise_db` is by how much this axis, in this band, lies over its usual level."""

    indicator: str
    axis: str
    band_hz: tuple[float, float]
    order: float | None  # of the band, or of the impacts, in multiples of the shaft speed
    rise_db: float
    cause: str | None
    impacts_hz: float | None = None  # how often impacts repeat

    def __str__(self) -> str:
        is_order_news = self.order and self.indicator != "1x"
        order = f" ({self.order:g}x)" if is_order_news else ""
        low_hz, high_hz = self.band_hz
        rise = f"{self.rise_db:.1f} dB over baseline on axis {self.axis} at {low_hz:.0f} to {high_hz:.0f} Hz"
        cause = f", likely {self.cause}" if self.cause else ""
        if self.impacts_hz:
            return f"{self.indicator} at {self.impacts_hz:.1f} Hz{order}, with vibration {rise}{cause}"
        return f"{self.indicator} {rise}{order}{cause}"


class Impact(msgspec.Struct):
    """One hard blow. Its peak is a lower bound if the sensor clipped."""

    after_s: float  # from the start of the window or the reading
    peak_ms2: float
    axis: str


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
    """What judder says of one window. The lists have one figure for each letter of `axes`."""

    sensor: str
    start_ns: int
    end_ns: int
    score: float | None  # how much worse the machine is, where 1 is the limit; None if it was not judged
    novelty: float | None  # how different it is, where 1 is the limit
    verdict: Verdict
    alarm: bool = False  # an incident is open
    model: str | None  # the bundle's id
    reason: str | None = None
    evidence: Evidence | None = None
    regions: tuple[Region, ...] = ()
    incident: str | None = None  # the open one's id
    level: AlarmLevel | None = None  # of the open incident
    notice: str | None = None  # the open one's id
    rising: bool = False  # over a limit for the second window, which is not yet long enough to be a fault
    too_short: bool = False  # too few seconds lie behind it to judge the shaft's orders
    impact: Impact | None = None
    shaft_hz: float | None = None
    conditions: dict[str, float] = {}
    axes: str
    rms_ms2: list[float]
    peak_ms2: list[float]
    crest: list[float]
    velocity_mm_s: list[float] | None
    velocity_band_hz: tuple[float, float] | None
    octaves_ms2: dict[str, float] = {}  # RMS of all axes in the octave below each frequency, in Hz
    zone: Zone | None = None
    lost_samples: int = 0
    glitches: int = 0  # single wild reads that were left out
    gravity_ratio: float | None = None  # against the baseline's, where it is far off
    late: bool = False  # from before the sensor's present, about which it says nothing
    replay: bool = False
    overwrite: bool = False
    v: int = 1


class Bands(msgspec.Struct):
    """The level of each scalogram row on each axis, in dB re 1 m/s²."""

    axes: str
    hz: list[float]  # (rows,)
    levels_db: list[list[float]]  # (axes, rows)
    baseline_db: list[list[float]] | None  # likewise; None if the detector keeps no such baseline


class Episode(msgspec.Struct, kw_only=True):
    """Something that lasts. It is sent as it opens and again, under the same id, as it changes and closes."""

    id: str
    sensor: str
    state: Literal["open", "closed"]
    start_ns: int  # the first window that showed it
    opened_ns: int  # when it had lasted
    end_ns: int | None = None  # the last window that showed it, once closed
    reason: str  # of its worst window
    model: str | None
    bands: Bands | None = None  # as it opened, or last grew worse
    revision: int = 0  # how often it was sent before
    late: bool = False  # from before the sensor's present, about which it says nothing
    replay: bool = False
    overwrite: bool = False
    v: int = 1

    def closed_at(self, end_ns: int) -> Self:
        """Return its last message. It cannot end before it began, even if the sensor's clock went back meanwhile."""
        end_ns = end_ns if end_ns > self.start_ns else self.opened_ns
        return msgspec.structs.replace(self, state="closed", end_ns=end_ns, revision=self.revision + 1)

    @property
    def span(self) -> Span:
        """From its first window to its last; while it is open, to the end of time."""
        return Span(self.start_ns, self.end_ns or ALL_TIME.end_ns)

    @property
    def progress(self) -> tuple[bool, int]:
        """Of two messages with one id, the later has the greater."""
        return self.state == "closed", self.revision


class Incident(Episode, kw_only=True, tag="incident"):
    """The machine is worse. `reason` and `evidence` are of its worst window, and `latest_*` of its latest fault."""

    level: AlarmLevel = "warning"  # the highest that it has reached
    peak_score: float
    evidence: Evidence | None = None
    latest_score: float | None = None
    latest_reason: str | None = None
    latest_evidence: Evidence | None = None
    diagnosis: Diagnosis | None = None


class Notice(Episode, kw_only=True, tag="notice"):
    """The machine is different, and no worse."""

    peak_novelty: float


class Start(msgspec.Struct, kw_only=True):
    """The scorer had no state for this sensor. Nothing else will close an incident or a notice from before."""

    sensor: str
    start_ns: int
    v: int = 1


AnyEpisode = TypeVar("AnyEpisode", Incident, Notice)
encode_lines = msgspec.json.Encoder().encode_lines


def decode_results(data: bytes) -> list[Result]:
    """Decode JSON Lines of results, or raise an `InputError`."""
    return [unpack(line, Result, what="result", codec=msgspec.json) for line in data.splitlines()]


def decode_episode(data: bytes, kind: type[AnyEpisode]) -> AnyEpisode:
    """Decode an incident or a notice, or raise an `InputError`. Its sensor and its id are safe as file names."""
    what = kind.__name__.lower()
    episode = unpack(data, kind, what=what, codec=msgspec.json)
    check_name(episode.sensor)
    if not re.fullmatch(rf"{re.escape(episode.sensor)}-\d{{1,19}}", episode.id):
        raise InputError(f"{episode.id[:100]!r} is not the id of any {what} of {episode.sensor}")
    return episode


def decode_incident(data: bytes) -> Incident:
    """Decode an incident, or raise an `InputError`."""
    return decode_episode(data, Incident)


def decode_start(data: bytes) -> Start:
    """Decode a sensor's start, or raise an `InputError`."""
    start = unpack(data, Start, what="start", codec=msgspec.json)
    check_name(start.sensor)
    return start

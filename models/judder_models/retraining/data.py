"""Sorts a sensor's archive into what a candidate is trained on, and what it is tested on."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from judder.archive import Archive
from judder.messages.results import Incident, Notice
from judder.moments import Span, format_moment
from judder.units import NS_PER_S
from judder_models.retraining.gates import raises_alarm
from judder_models.retraining.sampling import Chunk, sample_chunks
from judder_models.scoring.scorer import Model
from judder_models.training.corpus import TrainingSource

_CLEARANCE_S = 10.0  # either side of an incident that is not healthy, since a fault starts before it is noticed
_LEAD_IN_S = 3  # either side of an incident that is replayed, so that the scorer has a history when it starts
_MOST_INCIDENTS = 10  # of each kind, the latest; bounds the time that replaying them takes
_LONGEST_INCIDENT_S = 120  # that is read after an incident opened; likewise
_HELD_OUT_EVERY = 4  # chunks; trades the data to learn from against the data to test on
_FIRST_HELD_OUT = _HELD_OUT_EVERY // 2  # so that a held-out chunk lies between chunks that were learnt from
_LEAST_DAYS_AS_GROUPS = 3  # with two, holding one out would leave a single day to learn from


@dataclass(frozen=True, kw_only=True)
class History:
    """What the journal says of one sensor since its last maintenance."""

    sensor: str
    incidents: Sequence[Incident]
    marks: Mapping[str | None, str]  # the latest feedback on each incident, `real` or `false`, by its id
    notices: Sequence[Notice]  # whose time must not be learnt as normal


@dataclass(frozen=True, kw_only=True)
class RetrainingData:
    """A sensor's chunks, by what is known of them."""

    healthy: list[Chunk]  # in the order of time
    cleared: list[Chunk]  # incidents that a person has called false
    confirmed: list[Chunk]  # incidents that a person has called real
    unconfirmed: list[Chunk]  # other incidents, and chunks on which the current bundle would have opened one

    @property
    def held_out(self) -> list[Chunk]:
        """The healthy chunks that a candidate is tested on."""
        return self.healthy[_FIRST_HELD_OUT::_HELD_OUT_EVERY]

    def training_sources(self) -> list[TrainingSource]:
        """Return the cleared incidents, and each day's healthy chunks that are not held out.

        The cleared incidents are a group of their own. Within another, they would be left out as a disturbance.
        """
        days: dict[str, list[Chunk]] = defaultdict(list)
        for number, chunk in enumerate(self.healthy):
            if number % _HELD_OUT_EVERY != _FIRST_HELD_OUT:
                date, _ = format_moment(chunk.span.start_ns).split("T")
                days[date].append(chunk)
        has_groups = bool(self.cleared) or len(days) >= _LEAST_DAYS_AS_GROUPS
        named_chunks = {"cleared incidents": self.cleared, **days} if self.cleared else days
        sources = []
        for name, chunks in named_chunks.items():
            frames = [frame for chunk in chunks for frame in chunk.frames]
            sources.append(TrainingSource(name, frames.copy, group=name if has_groups else None))
        return sources


def gather_data(archive: Archive, history: History, span: Span, *, current: Model | None) -> RetrainingData:
    """Read the latest incidents, however old, and sample this span for healthy time."""
    cleared = _incident_chunks(archive, history, mark="false", lead_in_s=0)
    confirmed = _incident_chunks(archive, history, mark="real", lead_in_s=_LEAD_IN_S)
    unconfirmed = _incident_chunks(archive, history, mark=None, lead_in_s=_LEAD_IN_S)

    excluded = [incident.span.widened(_CLEARANCE_S) for incident in history.incidents]
    excluded += [notice.span for notice in history.notices]
    healthy = []
    for chunk in sample_chunks(archive, history.sensor, span):
        if any(map(chunk.span.overlaps, excluded)):
            continue
        # The journal may lack an incident: the scorer may not have been running, or may have had another bundle.
        if current and raises_alarm(current, chunk):
            unconfirmed.append(chunk)
        else:
            healthy.append(chunk)
    return RetrainingData(healthy=healthy, cleared=cleared, confirmed=confirmed, unconfirmed=unconfirmed)


def _incident_chunks(archive: Archive, history: History, *, mark: str | None, lead_in_s: float) -> list[Chunk]:
    """Return a chunk for each of the latest incidents with this feedback, if its frames are still archived."""
    marked = [incident for incident in history.incidents if history.marks.get(incident.id) == mark]
    chunks = []
    for incident in marked[-_MOST_INCIDENTS:]:
        end_ns = min(incident.span.end_ns, incident.opened_ns + _LONGEST_INCIDENT_S * NS_PER_S)
        span = Span(incident.start_ns, end_ns).widened(lead_in_s)
        if frames := list(archive.frames(history.sensor, span)):
            chunks.append(Chunk(frames))
    return chunks

"""The tests that a candidate bundle must pass. Each returns its objection, or None. docs/archive.md lists them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from judder.messages.results import JUDGED, Result
from judder.moments import format_moment
from judder_models.retraining.sampling import Chunk
from judder_models.scoring.scorer import Model, score_frames

_WORN_SCORE = 0.63  # a third of the way, in dB, from the healthy level at 0.5 to the limit at 1
_LEARNT_SHARE = 0.95  # of the reference's score; a candidate that scores lower has taken part of the wear as normal
_LATEST_PART = 4  # wear is judged on the last quarter of the healthy time, where it is furthest on
_MORE_FLAGGED_SHARE = 0.05  # of the windows; trades refusals by chance against a candidate that is a little noisier
_FLAGGED_VERDICTS = ("fault", "changed", "unfamiliar")


class _FalseAlarms(NamedTuple):
    """What a model says of healthy time."""

    incidents: int
    flagged_share: float  # of the windows


def raises_alarm(model: Model, chunk: Chunk) -> bool:
    """Say whether the model opens an incident on this chunk, from a fresh start."""
    return any(result.alarm for result in _replay(model, [chunk]))


def learnt_wear(candidate: Model, *, reference: Model, healthy: Sequence[Chunk]) -> str | None:
    """Object if the machine has got worse since the `reference` bundle, and the candidate takes that as normal.

    The reference is always the commissioning bundle, and not the current one, so that small steps cannot add up.
    """
    latest_chunks = max(1, len(healthy) // _LATEST_PART)
    latest = healthy[-latest_chunks:]
    reference_score = _median_score(reference, latest)
    candidate_score = _median_score(candidate, latest)
    if reference_score > _WORN_SCORE and candidate_score < _LEARNT_SHARE * reference_score:
        return (
            f"the machine now scores {reference_score:.2f} against its commissioning bundle {reference.id}, "
            "which the candidate would take as normal; record maintenance once it has been seen to"
        )
    return None


def missed_incident(
    candidate: Model, *, current: Model | None, confirmed: Sequence[Chunk], unconfirmed: Sequence[Chunk]
) -> str | None:
    """Object if the candidate misses an incident that is marked as real, or that the current bundle catches."""
    caught = [chunk for chunk in unconfirmed if current and raises_alarm(current, chunk)]
    for chunk in [*confirmed, *caught]:
        if not raises_alarm(candidate, chunk):
            return f"the candidate misses the incident of {format_moment(chunk.span.start_ns)}"
    return None


def more_false_alarms(candidate: Model, *, current: Model | None, held_out: Sequence[Chunk]) -> str | None:
    """Object if the candidate is noisier on held-out healthy time. With no current bundle, it may open no incident."""
    new = _false_alarms(candidate, held_out)
    old = _false_alarms(current, held_out) if current else _FalseAlarms(incidents=0, flagged_share=1.0)
    if new.incidents > old.incidents:
        return f"the candidate opens {new.incidents} incidents on held-out healthy time, against {old.incidents}"
    if new.flagged_share > old.flagged_share + _MORE_FLAGGED_SHARE:
        flagged = f"{new.flagged_share:.0%} of held-out healthy windows"
        return f"the candidate flags {flagged}, against {old.flagged_share:.0%}"
    return None


def _median_score(model: Model, chunks: Sequence[Chunk]) -> float:
    scores = [result.score or 0.0 for result in _replay(model, chunks) if result.verdict in JUDGED]
    return float(np.median(scores)) if scores else 0.0


def _false_alarms(model: Model, healthy: Sequence[Chunk]) -> _FalseAlarms:
    results = _replay(model, healthy)
    incident_ids = {result.incident for result in results if result.incident}
    flagged = [result for result in results if result.verdict in _FLAGGED_VERDICTS]
    return _FalseAlarms(len(incident_ids), flagged_share=len(flagged) / max(1, len(results)))


def _replay(model: Model, chunks: Sequence[Chunk]) -> list[Result]:
    """Score each chunk from a fresh start."""
    results = []
    for chunk in chunks:
        for scored in score_frames(chunk.frames, model):
            results += scored.results
    return results

"""The tests that a candidate must pass. Each returns its objection, or None."""

from collections.abc import Sequence

import numpy as np

from judder.messages.results import JUDGED, Result
from judder.moments import format_moment
from judder_models.retraining.sampling import Chunk
from judder_models.scoring.scorer import Model, score_frames

_WORN_SCORE = 0.63  # a third of the way from the baseline to its limit
_LEARNT_SHARE = 0.95
_MORE_FLAGGED = 0.05


def replay(model: Model, chunks: Sequence[Chunk]) -> list[Result]:
    """Score each chunk from a fresh start."""
    return [result for chunk in chunks for scored in score_frames(chunk.frames, model) for result in scored.results]


def alarms(model: Model, chunk: Chunk) -> bool:
    return any(result.alarm for result in replay(model, [chunk]))


def learnt_wear(reference: Model, candidate: Model, healthy: Sequence[Chunk]) -> str | None:
    """Always asks the commissioning bundle, so that small steps cannot add up."""
    latest = healthy[-max(1, len(healthy) // 4) :]
    then, now = _typical_score(reference, latest), _typical_score(candidate, latest)
    if then > _WORN_SCORE and now < _LEARNT_SHARE * then:
        worse = f"the machine now scores {then:.2f} against its commissioning bundle {reference.id}"
        return f"{worse}, which the candidate would take as normal; record maintenance once it has been seen to"
    return None


def _typical_score(model: Model, chunks: Sequence[Chunk]) -> float:
    judged = [result.score or 0.0 for result in replay(model, chunks) if result.verdict in JUDGED]
    return float(np.median(judged or [0.0]))


def misses(current: Model, candidate: Model, incidents: Sequence[Chunk], confirmed: Sequence[Chunk]) -> str | None:
    """The candidate must catch what the current bundle catches, and all that a person has called real."""
    for chunk in [*confirmed, *(chunk for chunk in incidents if alarms(current, chunk))]:
        if not alarms(candidate, chunk):
            return f"the candidate misses the incident of {format_moment(chunk.span.start_ns)}"
    return None


def cries_wolf(current: Model | None, candidate: Model, held_out: Sequence[Chunk]) -> str | None:
    (new_alarms, new_share), (old_alarms, old_share) = _noise(candidate, held_out), (0, 1.0)
    if current:
        old_alarms, old_share = _noise(current, held_out)
    if new_alarms > old_alarms:
        return f"the candidate opens {new_alarms} incidents on held-out healthy time, against {old_alarms}"
    if new_share > old_share + _MORE_FLAGGED:
        return f"the candidate flags {new_share:.0%} of held-out healthy windows, against {old_share:.0%}"
    return None


def _noise(model: Model, chunks: Sequence[Chunk]) -> tuple[int, float]:
    results = replay(model, chunks)
    flagged = sum(result.verdict in ("fault", "changed", "unfamiliar") for result in results)
    return len({result.incident for result in results} - {None}), flagged / max(1, len(results))

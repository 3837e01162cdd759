"""Scoring in memory."""

from collections import Counter

from msgspec.structs import replace

from judder.simulation import Damage
from judder_models.networks.optimisation import Schedule
from judder_models.scoring.scorer import score_frames
from judder_models.scoring.summary import Summary

QUICK = Schedule(epochs=1, steps=5)
WORN = Damage("imbalance", 0.3)


def run(model, *frames):
    """Return the results, and each message about an incident."""
    batches = list(score_frames(frames, model))
    return [r for batch in batches for r in batch.results], [i for batch in batches for i in batch.incidents]


def verdicts(model, *frames):
    return Counter(result.verdict for result in run(model, *frames)[0])


def last_incidents(incidents):
    """Return each incident as it was last sent."""
    return list({incident.id: incident for incident in incidents}.values())


def summary_of(model, *frames):
    summary = Summary()
    for frame in frames:
        summary.watch(frame)
    for scored in score_frames(frames, model):
        summary.add(scored.results, scored.incidents, scored.notices)
    return summary.conclude(frames[0].start_ns)


def bare(frame, **conditions):
    """Return the frame with only these conditions."""
    return replace(frame, conditions=conditions)

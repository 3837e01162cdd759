"""Training and scoring in memory."""

from collections import Counter
from typing import NamedTuple

from msgspec.structs import replace

from judder.simulation import Damage
from judder_models.networks.optimisation import Schedule
from judder_models.scoring.scorer import Model, score_frames
from judder_models.scoring.summary import Summary
from judder_models.training.corpus import TrainingSource
from judder_models.training.trainer import train

QUICK = Schedule(epochs=1, steps_per_epoch=5)  # enough for any test of the score, in which the network has no part
WORN = Damage("imbalance", 0.3)


class Run(NamedTuple):
    results: list
    incidents: list  # each message, so one incident may be here several times


def quick_model(*recordings, **options):
    """Train on recordings, each a list of frames."""
    return Model(train([TrainingSource("recording", frames.copy) for frames in recordings], schedule=QUICK, **options))


def run(model, *frames):
    scored = Run([], [])
    for batch in score_frames(frames, model):
        scored.results.extend(batch.results)
        scored.incidents.extend(batch.incidents)
    return scored


def verdicts(model, *frames):
    return Counter(result.verdict for result in run(model, *frames).results)


def last_incidents(incidents):
    """Return each incident as it was last sent."""
    return list({incident.id: incident for incident in incidents}.values())


def summary_of(model, *frames):
    summary = Summary()
    for frame in frames:
        summary.add_frame(frame)
    for scored in score_frames(frames, model):
        summary.add(scored.results, scored.incidents, scored.notices)
    return summary.conclude(frames[0].start_ns)


def with_conditions(frame, **conditions):
    """Return the frame with only these conditions."""
    return replace(frame, conditions=conditions)

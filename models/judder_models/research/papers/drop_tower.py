"""Table 2 of the drop-tower paper: cycles with one injected anomaly against cycles with none."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from judder.errors import InputError
from judder.messages.frames import Frame
from judder.messages.results import Result
from judder.simulation.anomalies import Anomaly, inject, place
from judder_models.bundle import Bundle
from judder_models.networks.optimisation import Progress, Schedule
from judder_models.research.evaluation.figures import Outcome
from judder_models.scoring.scorer import Model, score_frames
from judder_models.training.corpus import Material
from judder_models.training.trainer import train

_DETECTORS = ("cycles-mean", "cycles-max", "cycles-latent", "cycles")
_TEST_SHARE, _INJECTED = 0.27, 48


@dataclass(frozen=True)
class Injection:
    """Sizes are shares of a cycle's duration and of half the sample rate: 0.3 s and 250 Hz on the drop tower."""

    strength_db: float
    length: float = 0.06
    width: float = 0.05


def reproduce(
    healthy: Sequence[list[Frame]],
    faulty: Sequence[list[Frame]],
    injection: Injection,
    schedule: Schedule,
    progress: Progress | None = None,
) -> dict[str, list[dict[str, Any]]]:
    """Each item is a recording of one cycle."""
    rng = np.random.default_rng(schedule.seed)
    order, count = rng.permutation(len(healthy)), round(_TEST_SHARE * len(healthy))
    tested, trained = [healthy[i] for i in order[:count]], [healthy[i] for i in order[count:]]
    materials = [Material("cycles", lambda: (frame for n, cycle in enumerate(trained) for frame in _moved(cycle, n)))]
    rows, real = [], []
    for masking in False, True:
        parent = train(materials, detector="cycles", schedule=replace(schedule, masking=masking), progress=progress)
        if not masking:
            marked = [_marked(parent, tested[n % len(tested)], injection, rng) for n in range(_INJECTED)]
            clean = tested[_INJECTED:] if len(tested) > 2 * _INJECTED else tested
        for name in _DETECTORS if masking else _DETECTORS[:2]:
            model = Model(train(materials, detector=name, parent=parent))
            negatives, positives = (
                [_result(model, cycle) for cycle in cycles] for cycles in (clean, [c for c, _ in marked])
            )
            row = {"detector": name, "masking": masking} | _figures(negatives, positives)
            once = [_is_found_once(result, anomaly) for result, (_, anomaly) in zip(positives, marked, strict=True)]
            rows.append(row | {"located_as_one": float(np.mean(once)) if name == "cycles" else None})
            if faulty and masking:
                real.append({"detector": name} | _figures(negatives, [_result(model, cycle) for cycle in faulty]))
    title = f"Table 2: {len(marked)} anomalies of {injection.strength_db:g} dB and {len(clean)} clean cycles"
    return {title: rows} | ({f"{len(faulty)} cycles with real faults": real} if real else {})


def _moved(cycle: list[Frame], number: int) -> list[Frame]:
    """Give a recording a time of its own, so that it is not taken for a repeat of another."""
    shift_ns = number * 10**12 - cycle[0].start_ns
    return [
        Frame(f.sensor, f.start_ns + shift_ns, f.first_sample, f.rate_hz, f.axes, f.samples, f.conditions)
        for f in cycle
    ]


def _result(model: Model, cycle: list[Frame]) -> Result:
    results = [result for scored in score_frames(cycle, model) for result in scored.results]
    if not results:
        raise InputError("a recording holds no complete cycle: it must end in standby")
    return max(results, key=lambda result: result.end_ns - result.start_ns)


def _marked(
    bundle: Bundle, cycle: list[Frame], injection: Injection, rng: np.random.Generator
) -> tuple[list[Frame], Anomaly]:
    """Return the cycle with an anomaly anywhere in it, and that anomaly timed from the cycle's start."""
    found, whole = _result(Model(bundle), cycle), Frame.joined(cycle)
    start_s, seconds = (found.start_ns - whole.start_ns) / 1e9, (found.end_ns - found.start_ns) / 1e9
    width_hz = injection.width * whole.rate_hz / 2
    low_hz = rng.uniform(0.01 * whole.rate_hz, whole.rate_hz / 4 - width_hz)
    span_s = start_s + 0.03 * seconds, start_s + 0.97 * seconds
    (anomaly,) = place(rng, span_s, (low_hz, low_hz + width_hz), injection.length * seconds, injection.strength_db, 1)
    return [inject(whole, [anomaly], rng)], replace(
        anomaly, from_s=anomaly.from_s - start_s, to_s=anomaly.to_s - start_s
    )


def _is_found_once(result: Result, anomaly: Anomaly) -> bool:
    if len(result.regions) != 1:
        return False
    (region,) = result.regions
    in_time = region.from_s < anomaly.to_s and anomaly.from_s < region.to_s
    return in_time and region.band_hz[0] < anomaly.high_hz and anomaly.low_hz < region.band_hz[1]


def _figures(negatives: list[Result], positives: list[Result]) -> dict[str, Any]:
    flagged, faulty = (
        [r.verdict == "fault" for r in negatives + positives],
        [False] * len(negatives) + [True] * len(positives),
    )
    figures = Outcome("", [r.score or 0 for r in negatives + positives], flagged, faulty).figures()
    accuracy = float(np.mean(np.equal(flagged, faulty)))
    return {"accuracy": accuracy} | {name: getattr(figures, name) for name in ("precision", "recall", "f1", "auroc")}

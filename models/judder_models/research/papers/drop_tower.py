"""Table 2 of "Convolutional autoencoder based condition monitoring system for unique complex technical systems".

The protocol:
1. Divide the healthy cycles at random into training and test cycles.
2. Train the autoencoder twice: on the cycles as they are, and with time and frequency masking.
3. Add a patch of noise to each of 48 test cycles.
4. Report how well the mean error and the largest error tell those cycles from clean ones.

Three things are added to the paper's: the latent distance, judder's limit for each region, and, where there are any,
cycles with real faults.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
from sklearn.metrics import accuracy_score

from judder.errors import InputError
from judder.messages.frames import Frame
from judder.messages.results import Result
from judder.recordings import Entry
from judder.simulation.anomalies import Anomaly, inject, place
from judder.simulation.drop_tower import drop_tower_flight
from judder.units import NS_PER_S
from judder_models.networks.optimisation import Progress, Schedule
from judder_models.research.evaluation.metrics import metrics_of
from judder_models.research.papers.table import Table
from judder_models.scoring.scorer import Model, score_frames
from judder_models.training.corpus import TrainingSource
from judder_models.training.trainer import train

Cycle = list[Frame]  # a recording of one cycle, with standby before and after it

_PAPERS_DETECTORS = ("cycles-mean", "cycles-max")
_REGION_DETECTOR = "cycles"  # the only one that says where an anomaly lies
_ALL_DETECTORS = (*_PAPERS_DETECTORS, "cycles-latent", _REGION_DETECTOR)

_TEST_SHARE = 0.27  # the paper sets 10% of the cycles aside, and tests on 30% of the rest
_INJECTED_CYCLES = 48  # the paper's
_ANOMALY_DURATION_SHARE = 0.06  # of the cycle: 0.3 s on the drop tower
_ANOMALY_BANDWIDTH_SHARE = 0.05  # of half the sample rate: 250 Hz on the drop tower
_ANOMALY_TIME_SHARES = (0.03, 0.97)  # of the cycle; an anomaly keeps clear of its two ends
_ANOMALY_RATE_SHARES = (0.01, 0.25)  # of the sample rate: 100 to 2500 Hz on the drop tower, near the paper's range
_CYCLE_SPACING_NS = 1000 * NS_PER_S  # between the starts of training cycles; far longer than a cycle


class Cycles(NamedTuple):
    """The data for the protocol."""

    healthy: list[Cycle]
    faulty: list[Cycle]  # with real faults; may be empty

    @classmethod
    def simulated(cls, flights: int) -> "Cycles":
        """Return healthy flights of the simulated drop tower."""
        return cls(healthy=[[drop_tower_flight(seed)] for seed in range(flights)], faulty=[])

    @classmethod
    def read(cls, entries: Sequence[Entry], open_recording: Callable[[Path], Iterable[Frame]]) -> "Cycles":
        """Read the span of each entry into memory, as one cycle."""

        def read_cycle(entry: Entry) -> Cycle:
            return list(entry.clip(open_recording(entry.path)))

        return cls(
            healthy=[read_cycle(entry) for entry in entries if entry.is_healthy],
            faulty=[read_cycle(entry) for entry in entries if not entry.is_healthy],
        )


class InjectedRow(msgspec.Struct):
    """A row of Table 2. Its figures count cycles, and None is one that the cycles cannot give."""

    detector: str
    masking: bool
    accuracy: float
    precision: float | None
    recall: float | None
    f1: float | None
    auroc: float | None
    located_as_one: float | None  # the share of the anomalies that were reported as one region in the right place


class FaultRow(msgspec.Struct):
    """How well a detector tells faulty cycles from clean ones. None is a figure that the cycles cannot give."""

    detector: str
    accuracy: float
    precision: float | None
    recall: float | None
    f1: float | None
    auroc: float | None


class _InjectedCycle(NamedTuple):
    cycle: Cycle
    anomaly: Anomaly  # timed from the end of the standby, as a result's regions are


def reproduce(
    cycles: Cycles, schedule: Schedule, *, strength_db: float, progress: Progress | None = None
) -> list[Table]:
    """Return Table 2 and, if there are faulty cycles, a table for those. An anomaly raises its band by `strength_db`.

    Raises InputError if a test recording holds no complete cycle.
    """
    rng = np.random.default_rng(schedule.seed)
    shuffled = [cycles.healthy[number] for number in rng.permutation(len(cycles.healthy))]
    test_count = round(_TEST_SHARE * len(shuffled))
    test = shuffled[:test_count]
    training = [TrainingSource("cycles", lambda: _one_after_another(shuffled[test_count:]))]

    unmasked = train(training, detector=_REGION_DETECTOR, schedule=replace(schedule, masking=False), progress=progress)
    masked = train(training, detector=_REGION_DETECTOR, schedule=replace(schedule, masking=True), progress=progress)

    # Where test cycles are few, each one serves several times: with different anomalies, and clean.
    cycle_finder = Model(unmasked)
    injected = [_inject(test[n % len(test)], cycle_finder, strength_db, rng) for n in range(_INJECTED_CYCLES)]
    clean = test[_INJECTED_CYCLES:] if len(test) > 2 * _INJECTED_CYCLES else test

    injected_rows = []
    fault_rows = []
    for masking, parent, detectors in (False, unmasked, _PAPERS_DETECTORS), (True, masked, _ALL_DETECTORS):
        for detector in detectors:
            model = Model(train(training, detector=detector, parent=parent))
            on_clean = [_result_of(cycle, model) for cycle in clean]
            injected_rows.append(_injected_row(detector, model, on_clean, injected, masking=masking))
            if masking and cycles.faulty:
                on_faulty = [_result_of(cycle, model) for cycle in cycles.faulty]
                fault_rows.append(_fault_row(detector, on_clean, on_faulty))

    title = f"Table 2: {len(injected)} anomalies of {strength_db:g} dB and {len(clean)} clean cycles"
    tables = [Table(title, injected_rows)]
    if fault_rows:
        tables.append(Table(f"{len(cycles.faulty)} cycles with real faults", fault_rows))
    return tables


def _one_after_another(cycles: Sequence[Cycle]) -> Iterator[Frame]:
    """Give each cycle a time of its own, so that it is not taken for a repeat of another."""
    for number, cycle in enumerate(cycles):
        shift_ns = number * _CYCLE_SPACING_NS - cycle[0].start_ns
        for frame in cycle:
            yield msgspec.structs.replace(frame, start_ns=frame.start_ns + shift_ns)


def _result_of(cycle: Cycle, model: Model) -> Result:
    """Score a recording. If the model finds several cycles in it, the longest counts."""
    results = [result for scored in score_frames(cycle, model) for result in scored.results]
    if not results:
        raise InputError("a recording holds no complete cycle: it must end in standby")
    return max(results, key=lambda result: result.end_ns - result.start_ns)


def _inject(cycle: Cycle, cycle_finder: Model, strength_db: float, rng: np.random.Generator) -> _InjectedCycle:
    """Add one anomaly, at a random time and frequency, to the part of a recording that is not standby."""
    found = _result_of(cycle, cycle_finder)
    frame = Frame.joined(cycle)
    standby_s = (found.start_ns - frame.start_ns) / NS_PER_S
    cycle_s = (found.end_ns - found.start_ns) / NS_PER_S
    earliest_s, latest_s = (standby_s + share * cycle_s for share in _ANOMALY_TIME_SHARES)
    duration_s = _ANOMALY_DURATION_SHARE * cycle_s

    lowest_hz, highest_hz = (share * frame.rate_hz for share in _ANOMALY_RATE_SHARES)
    width_hz = _ANOMALY_BANDWIDTH_SHARE * frame.rate_hz / 2
    low_hz = rng.uniform(lowest_hz, highest_hz - width_hz)

    (anomaly,) = place(rng, (earliest_s, latest_s), (low_hz, low_hz + width_hz), duration_s, strength_db, 1)
    return _InjectedCycle(
        cycle=[inject(frame, [anomaly], rng)],
        anomaly=replace(anomaly, from_s=anomaly.from_s - standby_s, to_s=anomaly.to_s - standby_s),
    )


def _injected_row(
    detector: str, model: Model, on_clean: list[Result], injected: Sequence[_InjectedCycle], *, masking: bool
) -> InjectedRow:
    on_injected = [_result_of(item.cycle, model) for item in injected]
    located_as_one = None
    if detector == _REGION_DETECTOR:
        located = [_is_located(item.anomaly, result) for item, result in zip(injected, on_injected, strict=True)]
        located_as_one = float(np.mean(located))
    figures = _fault_row(detector, on_clean, on_injected)
    return InjectedRow(masking=masking, located_as_one=located_as_one, **msgspec.structs.asdict(figures))


def _is_located(anomaly: Anomaly, result: Result) -> bool:
    """Whether the result has exactly one region, and that overlaps the anomaly in time and in frequency."""
    if len(result.regions) != 1:
        return False
    (region,) = result.regions
    low_hz, high_hz = region.band_hz
    in_time = region.from_s < anomaly.to_s and anomaly.from_s < region.to_s
    in_frequency = low_hz < anomaly.high_hz and anomaly.low_hz < high_hz
    return in_time and in_frequency


def _fault_row(detector: str, on_clean: list[Result], on_faulty: list[Result]) -> FaultRow:
    results = on_clean + on_faulty
    faulty = [False] * len(on_clean) + [True] * len(on_faulty)
    flagged = [result.verdict == "fault" for result in results]
    metrics = metrics_of(scores=[result.score or 0.0 for result in results], flagged=flagged, faulty=faulty)
    return FaultRow(
        detector=detector,
        accuracy=float(accuracy_score(faulty, flagged)),
        precision=metrics.precision,
        recall=metrics.recall,
        f1=metrics.f1,
        auroc=metrics.auroc,
    )

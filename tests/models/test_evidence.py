"""What an incident says of a simulated gearmotor is true of it."""

import dataclasses

import numpy as np
import pytest
from scipy.signal import welch
from scipy.stats import spearmanr

from judder.messages.frames import Frame
from judder.moments import Span
from judder.simulation import DAY_S, Fault, Gearmotor, Wear
from judder_models.scoring.scorer import Model
from judder_models.training.corpus import TrainingSource
from judder_models.training.trainer import train
from tests.support import START_NS
from tests.support.scoring import QUICK, last_incidents, quick_model, run

RPM = 1480


def bursts(hours, fault=None, wear=None):
    motor = Gearmotor(seed=len(hours))
    motor.fault = fault
    motor.wear = wear
    return [motor.burst(hour * 3600, 1.0, rpm=RPM) for hour in hours]


@pytest.fixture(scope="module")
def healthy():
    return bursts(range(0, 90, 3))


@pytest.fixture(scope="module")
def motor_bundle(healthy):
    return train([TrainingSource("healthy", healthy.copy)], schedule=QUICK)


@pytest.fixture(scope="module")
def motor_model(motor_bundle):
    return Model(motor_bundle)


def band_db(frames, evidence):
    samples = np.array([frame.samples["xyz".index(evidence.axis)] for frame in frames])
    hz, density = welch(samples, frames[0].rate_hz, nperseg=samples.shape[1])
    low_hz, high_hz = evidence.band_hz
    in_band = (hz >= low_hz) & (hz <= high_hz)
    bin_hz = hz[1]
    return 10 * np.log10(density.mean(axis=0)[in_band].sum() * bin_hz)


@pytest.mark.parametrize("severity", [0.5, 1.5])
@pytest.mark.parametrize(
    ("kind", "cause", "order"),
    [
        ("imbalance", "imbalance", 1),
        ("misalignment", "misalignment or looseness", 2),
        ("outer-race", "a bearing or gear defect", 3.585),
        ("inner-race", "a bearing or gear defect", 5.415),
        ("damaged-tooth", None, 1),  # once in a turn, as a rub is too
    ],
)
def test_the_rise_is_that_of_the_band_named_and_the_cause_is_right(motor_model, healthy, kind, cause, order, severity):
    frames = bursts(range(100, 104), Fault(kind, severity))
    _, result, _ = sorted(run(motor_model, *frames).results[-3:], key=lambda result: result.score)
    evidence = result.evidence
    assert (evidence.cause, evidence.order) == (cause, pytest.approx(order, rel=0.03))
    window = frames[-1].during(Span(result.start_ns, result.end_ns))
    assert evidence.rise_db == pytest.approx(band_db([window], evidence) - band_db(healthy, evidence), abs=3)


def test_the_score_grows_with_wear_through_warning_to_danger(motor_model):
    life = bursts(range(100, 1000, 10), wear=Wear(onset_s=15 * DAY_S, failure_s=1000 * 3600))
    results, incidents = run(motor_model, *life)
    assert not any(result.alarm for result in results if result.start_ns - results[0].start_ns < 10 * DAY_S * 1e9)
    scores = [result.score for result in results if result.alarm]
    assert spearmanr(scores, range(len(scores))).statistic > 0.9
    *_, last = last_incidents(incidents)
    own = [incident for incident in incidents if incident.id == last.id]
    assert (own[0].level, last.level) == ("warning", "danger")
    assert last.evidence.rise_db > own[0].evidence.rise_db + 10


def test_a_baseline_that_lacks_an_indicator_has_no_limit_for_it(motor_bundle, motor_model):
    frames = bursts(range(100, 104), Fault("imbalance", 0.25))
    arrays = dict(motor_bundle.baseline)
    del arrays["limits.first_order"]
    assert run(motor_model, *frames).incidents
    assert not run(Model(dataclasses.replace(motor_bundle, baseline=arrays)), *frames).incidents


def test_a_hum_that_wanders_onto_an_order_is_no_fault_and_new_harmonics_beside_it_are():
    def humming(*hums_hz, seed):
        time_s = np.arange(30_000) / 1000
        lines = {25: 0.5, 50: 0.2} | dict.fromkeys(hums_hz, 20)
        wave = sum(size * np.sin(2 * np.pi * hz * time_s) for hz, size in lines.items())
        samples = wave + np.random.default_rng(seed).normal(0, 0.05, len(wave))
        return Frame("s", START_NS, 0, 1000.0, "x", np.float32([samples]), {"rpm": 1500.0})

    model = quick_model([humming(116, seed=0)])
    assert run(model, humming(100, seed=1)).incidents == []
    assert run(model, humming(100, 116, 75, seed=1)).incidents

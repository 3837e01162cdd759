from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

from judder.errors import InputError
from judder.recordings import Entry
from judder.simulation import Damage
from judder.simulation.anomalies import Anomaly, inject
from judder.simulation.drop_tower import drop_tower_flight
from judder.units import NS_PER_S
from judder_models.bundle import Bundle
from judder_models.detectors.catalogue import DEFAULT_DETECTOR, METHODS
from judder_models.networks.optimisation import Schedule
from judder_models.research.evaluation import rivals
from judder_models.research.evaluation.contenders import RMS_LIMIT, from_bundle
from judder_models.research.evaluation.figures import Outcome
from judder_models.research.evaluation.metrics import Metrics, metrics_of
from judder_models.research.evaluation.protocol import Split, plan_split
from judder_models.research.evaluation.training import train_contenders
from judder_models.scoring.scorer import score_frames
from judder_models.training.corpus import TrainingSource
from judder_models.training.trainer import train
from tests.support import flight

BRIEF = Schedule(epochs=1, steps_per_epoch=10)
CYCLE_DETECTORS = [name for name, method in METHODS.items() if method.judges_cycles]
AUTOENCODERS = [name for name in METHODS if name not in (DEFAULT_DETECTOR, *CYCLE_DETECTORS)]


def test_figures_of_a_worked_example(model):
    template = next(score_frames([flight(2)], model)).results[0]
    scores = [0.2, 0.4, 1.5, 0.6, 0.5, 2.0, 3.0, 4.0]
    results = [
        replace(
            template,
            start_ns=second * NS_PER_S,
            end_ns=(second + 1) * NS_PER_S,
            score=score,
            verdict="fault" if score > 1 else "normal",
            alarm=second in (2, 6, 7),
        )
        for second, score in enumerate(scores)
    ]
    outcome = Outcome("d")
    outcome.add(Entry(Path(), label="healthy", to_s=4), results, 0)
    outcome.add(Entry(Path(), label="cut", from_s=4), results, 0)
    figures = outcome.figures()
    assert figures.auroc == 14 / 16
    assert figures.precision == figures.recall == figures.f1 == 3 / 4
    assert figures.false_incidents_per_hour == 900
    assert figures.median_delay_s == 3
    assert figures.caught == figures.faulty_spans == 1


@pytest.mark.parametrize(
    ("flagged", "faulty", "expected"),
    [
        ([False, True], [False, False], Metrics(auroc=None, precision=0, recall=None, f1=None)),
        ([False, True], [True, True], Metrics(auroc=None, precision=1, recall=1 / 2, f1=2 / 3)),
        ([False, False], [False, True], Metrics(auroc=1, precision=None, recall=0, f1=0)),
    ],
)
def test_a_figure_that_the_cases_cannot_give_is_none(flagged, faulty, expected):
    assert metrics_of(scores=[0.1, 0.2], flagged=flagged, faulty=faulty) == expected


def test_all_faulty_recordings_and_every_third_healthy_group_are_tested():
    entries = [Entry(Path(str(n)), f"day {n // 2}", "healthy") for n in range(6)]
    entries.append(Entry(Path("bad"), "day 0", "cut"))
    assert plan_split(entries) == Split(training=entries[:4], test=entries[4:])


def test_no_sample_is_both_trained_and_tested_on(tmp_path):
    test = [Entry(tmp_path / "a.csv", from_s=10)]
    training = tmp_path / "training.csv"
    training.write_text("path,to_s\na.csv,10\n")
    assert plan_split(test, training).test == test
    training.write_text("path,to_s\na.csv,11\n")
    with pytest.raises(InputError, match="both trained and tested"):
        plan_split(test, training)


@pytest.fixture(scope="module")
def healthy_flights():
    return [TrainingSource(f"flight-{seed}", [flight(100, seed=seed, throttle=60)].copy) for seed in range(4)]


def assert_alarms_on_a_cut_and_not_without(contender):
    healthy = contender([flight(20, seed=7, throttle=60)])
    damaged = contender([flight(20, seed=7, throttle=60, damage=Damage("cut", 2))])
    assert np.median([result.score for result in healthy]) < 1
    assert not any(result.alarm for result in healthy)
    assert damaged[-1].alarm


@pytest.mark.parametrize("name", AUTOENCODERS)
def test_each_saved_autoencoder_alarms_on_a_fault_and_not_on_a_healthy_flight(name, healthy_flights, tmp_path):
    train(healthy_flights[:2], detector=name, schedule=BRIEF).save(tmp_path)
    assert_alarms_on_a_cut_and_not_without(from_bundle(Bundle.load(tmp_path)))


@pytest.fixture(scope="module")
def trained_rivals(healthy_flights):
    return train_contenders(rivals.NAMES, healthy_flights, BRIEF)


@pytest.mark.parametrize("name", [*rivals.NAMES, RMS_LIMIT])
def test_each_rival_alarms_on_a_fault_and_not_on_a_healthy_flight(name, trained_rivals):
    assert_alarms_on_a_cut_and_not_without(trained_rivals[name])


@pytest.fixture(scope="module")
def healthy_cycles():
    cycles = [drop_tower_flight(seed, start_ns=seed * 10 * NS_PER_S) for seed in range(30)]
    return [TrainingSource("tower", cycles.copy)]


@pytest.fixture(scope="module")
def cycle_network(healthy_cycles):
    return train(healthy_cycles, detector="cycles", schedule=Schedule(epochs=1, steps_per_epoch=20))


@pytest.mark.parametrize("name", CYCLE_DETECTORS)
def test_each_cycle_detector_flags_an_anomaly_and_not_the_same_cycle_without(name, healthy_cycles, cycle_network):
    contender = from_bundle(train(healthy_cycles, detector=name, parent=cycle_network))
    clean = drop_tower_flight(102)
    anomaly = Anomaly(from_s=2, to_s=5, low_hz=1000, high_hz=4000, strength_db=40)
    noisy = inject(clean, [anomaly], np.random.default_rng(0))
    assert [result.verdict for result in contender([clean])] == ["normal"]
    assert [result.verdict for result in contender([noisy])] == ["fault"]

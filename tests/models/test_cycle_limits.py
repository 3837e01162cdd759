"""A few healthy cycles give limits that new healthy cycles stay under."""

import numpy as np
import pytest

from judder.simulation.anomalies import Anomaly, inject
from judder.simulation.drop_tower import drop_tower_flight
from judder_models.detectors.cycle_limits import healthy_limit, region_limits
from judder_models.networks.optimisation import Schedule
from judder_models.scoring.scorer import Model, score_frames
from judder_models.training.corpus import TrainingSource
from judder_models.training.trainer import train


def trained_on(flights):
    return train(
        [TrainingSource("tower", flights.copy)], detector="cycles", schedule=Schedule(epochs=1, steps_per_epoch=20)
    )


def verdict(model, flight):
    (result,) = (result for scored in score_frames([flight], model) for result in scored.results)
    return result.verdict


def varied_flight(number, strength_db):
    """A healthy flight that rattles for a while, in a band and at a time of its own."""
    rng = np.random.default_rng(number)
    from_s = rng.uniform(1.5, 4.5)
    low_hz = rng.uniform(200, 3500)
    rattle = Anomaly(from_s, from_s + 1, low_hz, low_hz + 1000, strength_db * rng.lognormal(0, 0.2))
    return inject(drop_tower_flight(number, start_ns=number * 10**10), [rattle], rng)


@pytest.mark.parametrize("count", [9, 30, 300])
def test_one_new_score_in_a_hundred_is_over_the_limit_however_few_set_it(count):
    rng = np.random.default_rng(0)
    held_out = np.arange(count) % 3 == 0
    draws = rng.lognormal(0, 0.3, (400, count)) * np.where(held_out, 1, 0.5)
    limits = np.array([healthy_limit(scores, held_out) for scores in draws])
    assert 0.004 < np.mean(rng.lognormal(0, 0.3, (1000, 1)) > limits) < 0.014


def test_the_limits_allow_for_a_new_group_that_is_loud_in_a_new_place():
    rng = np.random.default_rng(0)
    groups = np.arange(30) // 6
    patches = 0.1 * rng.standard_normal((30, 1, 20, 100))
    for cycle, group in enumerate(groups):  # each unit is loud in a place of its own
        patches[cycle, 0, 10, 10 + 20 * group] += 2
    limits = region_limits(patches[:24], groups[:24] == 3, groups[:24], headroom=1)
    assert (patches[24:] < limits).all()


def test_a_dozen_cycles_that_vary_let_new_healthy_ones_pass_and_not_a_fault():
    model = Model(trained_on([varied_flight(number, 1) for number in range(12)]))
    verdicts = [verdict(model, varied_flight(number, 1)) for number in range(100, 120)]
    assert verdicts.count("fault") <= 2  # a quantile of the four held-out cycles flags half of them
    broken = inject(varied_flight(120, 1), [Anomaly(3, 3.3, 1800, 2100, 30)], np.random.default_rng(0))
    assert verdict(model, broken) == "fault"


@pytest.mark.parametrize(("strength_db", "warned"), [(0.1, False), (25, True)])
def test_training_says_when_cycles_do_not_repeat(strength_db, warned):
    bundle = trained_on([varied_flight(number, strength_db) for number in range(12)])
    assert any("too unlike each other" in warning for warning in bundle.card.trained_on.warnings) == warned

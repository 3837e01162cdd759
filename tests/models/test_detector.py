"""The default detector on simulated machines."""

import numpy as np
import pytest

from judder.messages.frames import Frame
from judder.simulation import Damage, Fault, FlightPlan, Leg, Quadcopter, flight_plan
from judder_models.scoring.scorer import Model
from judder_models.training.corpus import TrainingSource
from judder_models.training.trainer import train
from tests.support import START_NS, flight
from tests.support.scoring import QUICK, WORN, last_incidents, quick_model, run, verdicts, with_conditions


def rotor_speed_hz(throttle):
    return 35.5 + 0.445 * throttle


def spliced(frame, other, start_s, stop_s):
    span = slice(800 * start_s, 800 * stop_s)
    frame.samples[:, span] = other.samples[:, span]
    return frame


def test_healthy_running_with_throttle_changes_is_normal(model):
    counts = verdicts(model, flight(900, seed=99))
    assert counts["fault"] == 0
    assert counts["normal"] > 0.99 * counts.total()


def test_a_different_unit_is_changed_and_not_a_fault(model):
    counts = verdicts(model, flight(100, unit=3))
    assert counts["changed"] > 0.8 * counts.total()
    assert counts["fault"] == 0


def test_a_quieter_machine_is_changed_and_not_a_fault(model):
    frame = flight(60)
    frame.samples[:2] *= 0.5
    counts = verdicts(model, frame)
    assert counts["changed"] > counts.total() / 2
    assert counts["fault"] == 0


def test_a_slowly_growing_imbalance_is_one_incident_named_1x(model):
    results, incidents = run(model, flight(400, seed=3, damage=Damage("imbalance", 0.5, 100, 300)))
    (incident,) = last_incidents(incidents)
    assert 100 < (incident.start_ns - START_NS) / 1e9 < 200
    assert (incident.evidence.order, incident.evidence.cause) == (1, "imbalance")
    low_hz, high_hz = results[-1].evidence.band_hz
    assert low_hz < results[-1].shaft_hz < high_hz
    assert results[-1].shaft_hz == pytest.approx(rotor_speed_hz(results[-1].conditions["throttle"]), rel=0.05)
    assert results[-1].evidence.rise_db == pytest.approx(20 * np.log10(3.5), abs=1.5)


def test_a_broad_rise_gets_no_cause(model):
    frame = flight(30)
    frame.samples[1] += np.random.default_rng(0).normal(0, 2, frame.length)
    (incident,) = last_incidents(run(model, frame).incidents)
    assert (incident.evidence.indicator, incident.evidence.axis, incident.evidence.cause) == ("noise floor", "y", None)


def test_a_three_second_burst_is_an_incident_that_says_when_it_began(model):
    frame = spliced(flight(40, throttle=60), flight(40, throttle=60, damage=WORN), 10, 13)
    opened, *_, closed = run(model, frame).incidents
    assert (opened.start_ns - START_NS) / 1e9 == pytest.approx(9.5, abs=0.7)
    assert (closed.id, closed.evidence.order) == (opened.id, 1)


@pytest.mark.parametrize("throttle", [True, False])
def test_stops_and_starts_are_idle_and_leave_an_incident_open(model, throttle):
    def sorties(damage):
        frame = flight(60, throttle=np.repeat([0, 70, 0, 40, 0, 90], 8000), damage=damage)
        return frame if throttle else with_conditions(frame)

    assert verdicts(model, sorties(None)).keys() == {"idle", "normal"}
    results, incidents = run(model, sorties(WORN))
    assert [incident.state for incident in last_incidents(incidents)] == ["open"]
    parked = [result for result in results if 44 < (result.start_ns - START_NS) / 1e9 < 48]
    assert {(result.verdict, result.alarm) for result in parked} == {("idle", True)}


@pytest.mark.parametrize("throttle", [45, 70, 85])
def test_limits_extend_by_physics_beyond_the_baseline(adapt, throttle):
    model = Model(adapt(flight(60, seed=1, throttle=60)))
    assert verdicts(model, flight(20, throttle=throttle)).keys() == {"idle", "normal"}
    assert run(model, flight(20, throttle=throttle, damage=Damage("imbalance", 1.0))).incidents


def test_far_beyond_the_baseline_is_unfamiliar_unless_it_is_gross(adapt):
    model = Model(adapt(flight(60, seed=1, throttle=40)))
    assert verdicts(model, flight(20, throttle=100)).keys() == {"unfamiliar"}
    assert run(model, flight(20, throttle=100, damage=Damage("cut", 3))).incidents


def test_slower_input_is_judged_on_the_band_that_it_has(model):
    assert verdicts(model, flight(60, rate_hz=400.0)).keys() == {"idle", "normal"}
    assert run(model, flight(20, rate_hz=400.0, damage=WORN)).incidents[0].evidence.cause == "imbalance"
    assert verdicts(model, flight(20, rate_hz=100.0)).keys() <= {"idle", "unfamiliar"}


def test_motion_is_not_vibration(model):
    frame = flight(60)
    time_s = np.arange(frame.length) / frame.rate_hz
    frame.samples += 4 * np.sin(2 * np.pi * np.array([[0.7], [1.9], [3.1]]) * time_s).astype(np.float32)
    assert verdicts(model, frame).keys() == {"idle", "normal"}


def test_a_quadcopter_is_quiet_through_manoeuvres_and_not_with_a_chipped_propeller():
    def flown(seed, plan, fault=None):
        craft = Quadcopter(seed=seed)
        craft.fault = fault
        return list(craft.fly(plan))

    calm = [TrainingSource(str(n), flown(n, flight_plan(120, seed=n, aggressive=False)).copy, str(n)) for n in range(3)]
    model = Model(train(calm, schedule=QUICK))
    wild = FlightPlan((Leg("hover", 15), Leg("aggressive", 30, effort=1), Leg("turn", 15, effort=1)), payload=0.2)
    assert verdicts(model, *flown(9, wild))["fault"] == 0
    assert run(model, *flown(9, wild, Fault("chipped-propeller"))).incidents


def test_a_baseline_of_three_throttles_covers_those_between(adapt):
    model = Model(adapt(flight(90, seed=1, throttle=np.repeat([30, 60, 90], 24000))))
    assert verdicts(model, flight(200, seed=5))["normal"] > 290
    assert run(model, flight(30, throttle=45, damage=Damage("imbalance", 0.6))).incidents


@pytest.mark.parametrize("given", ["nothing", "rpm"])
def test_shaft_speed_comes_from_rpm_or_from_the_signal(adapt, given):
    def logged(frame):
        if given == "rpm":
            return with_conditions(frame, rpm=60 * rotor_speed_hz(frame.conditions["throttle"]))
        return with_conditions(frame)

    bundle = adapt(logged(flight(200, seed=1)))
    assert bundle.card.trained_on.conditions["shaft_hz"] == pytest.approx((49, 75), rel=0.05)
    assert run(Model(bundle), logged(flight(200, seed=2))).incidents == []
    assert run(Model(bundle), logged(flight(30, seed=2, damage=WORN))).incidents[0].evidence.cause == "imbalance"


def test_idle_time_does_not_count_as_running(adapt):
    trained = adapt(with_conditions(flight(200, throttle=np.repeat([0, 0, 0, 60], 40000)))).card.trained_on
    assert 60 < trained.training_windows + trained.held_out_windows < 78


def test_a_new_unit_gets_its_baseline_from_a_minute_and_shares_the_network(adapt, model):
    own = Model(adapt(flight(60, seed=1, unit=3)))
    assert own.network is model.network
    assert verdicts(own, flight(200, seed=5, unit=3))["normal"] > 290
    assert run(own, flight(30, unit=3, damage=WORN)).incidents


def test_a_knock_and_a_bad_minute_in_training_do_not_blind_it(adapt):
    frame = spliced(flight(300, seed=1), flight(300, seed=1, damage=Damage("cut", 0.5)), 100, 160)
    frame.samples[:, 200_000] += 150
    bundle = adapt(frame)
    assert "far louder" in bundle.card.trained_on.warnings[0]
    assert verdicts(Model(bundle), flight(120, seed=5, damage=WORN))["fault"] > 175


def test_louder_recordings_with_no_condition_are_not_taken_for_a_bad_minute():
    def hum(level, seed):
        samples = np.random.default_rng(seed).normal(0, level, (1, 12000))
        return Frame("s", START_NS, 0, 200.0, "x", samples.astype(np.float32))

    model = quick_model(*([hum(level, 0)] for level in (1, 1, 1, 3)))
    assert verdicts(model, hum(3, 1))["fault"] == 0
    assert verdicts(model, hum(12, 1)).keys() == {"fault"}


def test_training_warns_of_a_short_or_drifting_baseline(adapt):
    def warnings_of(frame):
        return adapt(frame).card.trained_on.warnings

    assert warnings_of(flight(100, seed=1)) == []
    assert "short" in warnings_of(flight(25, throttle=50))[0]
    assert "drifting" in warnings_of(flight(100, seed=1, throttle=60, damage=Damage("imbalance", 0.15, 0, 100)))[0]


def test_sensitivity_moves_the_limit(adapt):
    slight = flight(30, throttle=60, damage=Damage("imbalance", 0.055))
    healthy = flight(100, seed=1, throttle=60)
    assert not run(Model(adapt(healthy, sensitivity=1)), slight).incidents
    assert run(Model(adapt(healthy, sensitivity=2)), slight).incidents


def test_a_baseline_with_knocks_at_one_end_is_not_drifting(adapt):
    """What a knock leaves unmeasured is no level to rise from."""
    frame = flight(90, seed=1, throttle=60)
    for start in range(0, 24_000, 500):
        frame.samples[:, start : start + 8] += 60
    assert not any("drifting" in warning for warning in adapt(frame).card.trained_on.warnings)

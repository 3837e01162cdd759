"""The default detector on simulated machines."""

from collections import Counter

import numpy as np
import pytest
from msgspec.structs import replace

from judder.messages.frames import Frame
from judder.simulation import SENSOR_FAULTS, Damage, spoil
from judder.simulation.rotor import BEARING_ORDER
from judder_models.bundle import Bundle
from judder_models.detection.scorer import Model, score_frames
from judder_models.training.corpus import Material
from judder_models.training.loop import Schedule
from judder_models.training.trainer import train
from tests.support import START_NS, flight

QUICK = Schedule(epochs=1, steps=5)
WORN = Damage("imbalance", 0.3)


def run(model, *frames):
    batches = list(score_frames(frames, model))
    return [r for batch in batches for r in batch.results], [i for batch in batches for i in batch.incidents]


def verdicts(model, *frames):
    return Counter(result.verdict for result in run(model, *frames)[0])


def bare(frame, **conditions):
    return replace(frame, conditions=conditions)


def spliced(frame, other, start_s, stop_s):
    frame.samples[:, 800 * start_s : 800 * stop_s] = other.samples[:, 800 * start_s : 800 * stop_s]
    return frame


@pytest.fixture(scope="module")
def adapt(bundle):
    parent = Bundle.load(bundle)
    return lambda *frames, **options: train([Material("r", [f].copy) for f in frames], parent=parent, **options)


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
    assert verdicts(model, frame).most_common(1)[0][0] == "changed"


def test_a_slowly_growing_imbalance_is_one_incident_named_1x(model):
    results, (incident,) = run(model, flight(400, seed=3, damage=Damage("imbalance", 0.5, 100, 300)))
    assert 100 < (incident.start_ns - START_NS) / 1e9 < 200
    assert (incident.evidence.order, incident.evidence.cause) == (1, "imbalance")
    low_hz, high_hz = results[-1].evidence.band_hz
    assert low_hz < results[-1].shaft_hz < high_hz
    assert results[-1].shaft_hz == pytest.approx(35.5 + 0.445 * results[-1].conditions["throttle"], rel=0.05)
    assert results[-1].evidence.rise_db == pytest.approx(20 * np.log10(3.5), abs=1.5)


def test_a_broad_rise_gets_no_cause(model):
    frame = flight(30)
    frame.samples[1] += np.random.default_rng(0).normal(0, 2, frame.length)
    (incident,) = run(model, frame)[1]
    assert (incident.evidence.indicator, incident.evidence.axis, incident.evidence.cause) == ("noise floor", "y", None)


def test_a_three_second_burst_is_an_incident_that_says_when_it_began(model):
    opened, closed = run(model, spliced(flight(40, throttle=60), flight(40, throttle=60, damage=WORN), 10, 13))[1]
    assert (opened.start_ns - START_NS) / 1e9 == pytest.approx(9.5, abs=0.7)
    assert (closed.id, closed.evidence.order) == (opened.id, 1)


def test_knocks_are_no_fault(model):
    frame = flight(60)
    frame.samples[:, 4000::8000] += 100
    assert verdicts(model, frame)["fault"] == 0


@pytest.mark.parametrize("fault", SENSOR_FAULTS)
def test_each_sensor_fault_is_called_one(model, fault):
    assert verdicts(model, *spoil(flight(40, seed=4), fault)).keys() == {"sensor_fault"}


@pytest.mark.parametrize("fault", ["stuck-axis", "not-finite", "clipping"])
def test_a_dead_or_clipping_axis_hides_no_fault(model, fault):
    (incident,) = run(model, *spoil(flight(40, damage=Damage("cut")), fault))[1]
    assert "axis" in incident.reason.partition(";")[2]


@pytest.mark.parametrize("throttle", [True, False])
def test_stops_and_starts_are_idle_and_leave_an_incident_open(model, throttle):
    def sorties(damage):
        frame = flight(60, throttle=np.repeat([0, 70, 0, 40, 0, 90], 8000), damage=damage)
        return frame if throttle else bare(frame)

    assert verdicts(model, sorties(None)).keys() == {"idle", "normal"}
    results, incidents = run(model, sorties(WORN))
    assert [incident.state for incident in incidents] == ["open"]
    parked = [result for result in results if 44 < (result.start_ns - START_NS) / 1e9 < 48]
    assert {(result.verdict, result.alarm) for result in parked} == {("idle", True)}


@pytest.mark.parametrize("conditions", [{"throttle": 100}, {"throttle": 10}, {"rate_hz": 400.0}])
def test_what_the_baseline_does_not_cover_is_unfamiliar_unless_it_is_gross(model, conditions):
    assert verdicts(model, flight(20, **conditions)).keys() == {"idle", "unfamiliar"}
    if conditions != {"throttle": 10}:
        assert run(model, flight(20, damage=Damage("cut", 2), **conditions))[1]


def test_a_baseline_of_three_throttles_covers_those_between(adapt):
    model = Model(adapt(flight(90, seed=1, throttle=np.repeat([30, 60, 90], 24000))))
    assert verdicts(model, flight(200, seed=5))["normal"] > 290
    assert run(model, flight(30, throttle=45, damage=Damage("imbalance", 0.6)))[1]


@pytest.mark.parametrize("given", ["nothing", "rpm"])
def test_shaft_speed_comes_from_rpm_or_from_the_signal(adapt, given):
    def logged(frame):
        return bare(frame, rpm=60 * (35.5 + 0.445 * frame.conditions["throttle"])) if given == "rpm" else bare(frame)

    bundle = adapt(logged(flight(200, seed=1)))
    assert bundle.card.trained_on.conditions["shaft_hz"] == pytest.approx((49, 75), rel=0.05)
    assert run(Model(bundle), logged(flight(200, seed=2)))[1] == []
    assert run(Model(bundle), logged(flight(30, seed=2, damage=WORN)))[1][0].evidence.cause == "imbalance"


def test_idle_time_does_not_count_as_running(adapt):
    trained = adapt(bare(flight(200, throttle=np.repeat([0, 0, 0, 60], 40000)))).card.trained_on
    assert 60 < trained.training_windows + trained.held_out_windows < 78


def test_a_new_unit_gets_its_baseline_from_a_minute_and_shares_the_network(adapt, model):
    own = Model(adapt(flight(60, seed=1, unit=3)))
    assert own.network is model.network
    assert verdicts(own, flight(200, seed=5, unit=3))["normal"] > 290
    assert run(own, flight(30, unit=3, damage=WORN))[1]


def test_a_knock_and_a_bad_minute_in_training_do_not_blind_it(adapt):
    frame = spliced(flight(300, seed=1), flight(300, seed=1, damage=Damage("cut", 0.5)), 100, 160)
    frame.samples[:, 200_000] += 150
    bundle = adapt(frame)
    assert "far louder" in bundle.card.trained_on.warnings[0]
    assert verdicts(Model(bundle), flight(120, seed=5, damage=WORN))["fault"] > 175


def test_louder_recordings_with_no_condition_are_not_taken_for_a_bad_minute():
    def hum(level, seed):
        return Frame(
            "s", START_NS, 0, 200.0, "x", np.random.default_rng(seed).normal(0, level, (1, 12000)).astype("f4")
        )

    model = Model(train([Material("r", [hum(level, 0)].copy) for level in (1, 1, 1, 3)], schedule=QUICK))
    assert verdicts(model, hum(3, 1))["fault"] == 0
    assert verdicts(model, hum(12, 1)).keys() == {"fault"}


def test_training_warns_of_a_short_or_drifting_baseline(adapt):
    assert adapt(flight(200, seed=1)).card.trained_on.warnings == []
    assert "short" in adapt(flight(25, throttle=50)).card.trained_on.warnings[0]
    assert (
        "drifting" in adapt(flight(300, seed=1, damage=Damage("imbalance", 0.15, 0, 300))).card.trained_on.warnings[0]
    )


def test_sensitivity_moves_the_limit(adapt):
    slight = flight(30, throttle=60, damage=Damage("imbalance", 0.055))
    models = [Model(adapt(flight(100, seed=1, throttle=60), sensitivity=value)) for value in (1, 2)]
    assert [len(run(model, slight)[1]) for model in models] == [0, 1]


def test_zones_come_only_from_the_users_limits(adapt, model):
    frame = flight(5, throttle=60)
    result = run(model, frame)[0][-1]
    assert (result.zone, result.velocity_band_hz) == (None, (10, 400))
    limits = tuple(max(result.velocity_mm_s) * share for share in (0.5, 0.9, 1.1))
    assert run(Model(adapt(flight(60), zones_mm_s=limits)), frame)[0][-1].zone == "C"


def test_a_pitted_bearing_is_found_in_the_envelope():
    def bursts(seed, damage=None):
        frame = flight(12, seed=seed, throttle=60, rate_hz=12800.0, damage=damage)
        return [replace(burst, first_sample=0) for burst in frame.split(4096)][3:]

    model = Model(train([Material("r", bursts(1).copy)], schedule=QUICK))
    assert run(model, *bursts(2))[1] == []
    (incident,) = run(model, *bursts(2, Damage("bearing", 0.1)))[1]
    assert incident.evidence.cause == "a bearing or gear defect"
    assert incident.evidence.order == pytest.approx(BEARING_ORDER, abs=0.1)

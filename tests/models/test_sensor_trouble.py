"""A sensor's trouble neither blinds the detector nor is blamed on the machine. All data is simulated."""

import numpy as np
import pytest
from msgspec.structs import replace

from judder.simulation import (
    SENSOR_FAULTS,
    Damage,
    full_scale_reads,
    knock,
    lose_at_random,
    lose_regularly,
    spoil,
    zero_reads,
)
from judder_models.scoring.scorer import Model
from tests.support import flight
from tests.support.scoring import WORN, last_incidents, run, summary_of, verdicts

EVERY_SECOND = np.arange(1.3, 39)


@pytest.mark.parametrize("fault", SENSOR_FAULTS)
def test_each_sensor_fault_is_called_one(model, fault):
    results, incidents = run(model, *spoil(flight(40, seed=4), fault))
    assert {result.verdict for result in results[2:]} == {"sensor_fault"}
    assert {result.verdict for result in results[:2]} <= {"sensor_fault", "idle"}
    assert incidents == []


@pytest.mark.parametrize("fault", ["changed-range", "unsigned", "repeated-buffer", "fallen-off"])
@pytest.mark.parametrize("factor", [0.5, 4])
def test_a_sensor_fault_in_mid_stream_opens_no_incident(model, fault, factor):
    frame = flight(40, seed=4, throttle=60)
    results, incidents = run(model, frame.cut(0, 12_345), *spoil(frame.cut(12_345, 32_000), fault, factor=factor))
    assert {result.verdict for result in results[-25:]} == {"sensor_fault"}
    assert incidents == []


@pytest.mark.parametrize("samples", [100, 700, 1024, 3000])
def test_a_repeated_buffer_of_any_length_is_found(model, samples):
    frame = flight(43, throttle=60).cut(2400, 34_400)
    assert verdicts(model, *spoil(frame, "repeated-buffer", buffer_samples=samples))["sensor_fault"] > 50


@pytest.mark.parametrize("fault", ["stuck-axis", "not-finite", "clipping", "changed-range", "lost-samples", "gaps"])
def test_a_sensor_fault_hides_no_gross_fault(model, fault):
    (incident,) = last_incidents(run(model, *spoil(flight(40, damage=Damage("cut", 2)), fault)).incidents)
    _, sensor_problem = incident.reason.split("; ", maxsplit=1)
    assert sensor_problem


@pytest.mark.parametrize(
    "lose",
    [lambda frame: lose_regularly(frame, from_s=3, to_s=35), lambda frame: lose_at_random(frame, 0.1)],
    ids=["one in sixteen", "a tenth at random"],
)
def test_lost_samples_are_judged(model, lose):
    assert verdicts(model, *lose(flight(40, seed=4))).keys() == {"idle", "normal"}
    assert run(model, *lose(flight(40, seed=4, damage=WORN))).incidents


@pytest.mark.parametrize("glitch", [zero_reads, full_scale_reads])
def test_single_wild_reads_are_left_out_and_reported(model, glitch):
    frame = glitch(flight(40, seed=4), EVERY_SECOND)
    assert verdicts(model, frame).keys() == {"idle", "normal"}
    assert "wild reads" in summary_of(model, frame).reason
    assert run(model, glitch(flight(40, seed=4, damage=WORN), EVERY_SECOND)).incidents


@pytest.mark.parametrize("value_ms2", [0, 156])
def test_dense_wild_reads_open_no_incident(model, value_ms2):
    frame = flight(40, seed=4)
    frame.samples[:, np.random.default_rng(0).choice(np.arange(0, 32_000, 2), 600)] = value_ms2
    assert verdicts(model, frame)["fault"] == 0


def test_lost_buffers_that_are_filled_with_zeros_open_no_incident(model):
    frame = flight(40, seed=4)
    frame.samples[:, np.arange(32_000) % 800 >= 760] = 0
    assert verdicts(model, frame)["fault"] == 0


@pytest.mark.parametrize("times", [2, 3, 16])
def test_values_that_each_come_several_times_are_a_wrong_rate(model, times):
    frame = flight(24, seed=4, throttle=60)
    results, incidents = run(model, replace(frame, samples=np.repeat(frame.samples[:, ::times], times, axis=1)))
    assert (results[-1].reason, incidents) == (f"wrong rate: each value comes {times} times", [])


@pytest.mark.parametrize("samples", [16, 32, 128])
@pytest.mark.parametrize("start", range(8000, 8512, 128))
def test_a_buffer_that_starts_to_repeat_anywhere_in_a_window_opens_no_incident(model, samples, start):
    frame = flight(16, seed=4, throttle=60)
    repeated = spoil(frame.cut(start, 12_800), "repeated-buffer", buffer_samples=samples)
    assert run(model, frame.cut(0, start), *repeated).incidents == []


def test_a_coarse_quiet_sensor_neither_clips_nor_sticks_nor_drifts_into_a_change(adapt):
    def coarse(seconds, seed, damage=None, drift_ms2=0.0):
        frame = flight(seconds + 2, seed=seed, throttle=60, damage=damage).cut(1600, 800 * (seconds + 2))
        shaking = (frame.samples - frame.samples.mean(axis=1, keepdims=True)) * np.float32([[0.1], [0.1], [0.01]])
        felt = shaking + np.float32([[0], [0], [9.8 + drift_ms2]])
        return replace(frame, samples=np.round(felt / 0.2) * np.float32(0.2))

    model = Model(adapt(coarse(90, 1)))
    assert verdicts(model, coarse(40, 2)).keys() == {"normal"}
    assert verdicts(model, coarse(40, 2, drift_ms2=0.1)).keys() == {"normal"}
    assert run(model, coarse(40, 2, WORN)).incidents


@pytest.mark.parametrize("peak_ms2", [30, 150])
def test_knocks_are_no_fault(model, peak_ms2):
    frame = flight(60)
    for at_s in 5.1, 15.3, 16.4, 30.7, 59.0:
        frame = knock(frame, at_s, peak_ms2)
    assert verdicts(model, frame)["fault"] == 0


@pytest.mark.parametrize("at_s", [10.0, 10.2, 10.4])
@pytest.mark.parametrize("decay_s", [0.15, 0.4])
def test_a_knock_that_rings_on_a_soft_mount_opens_no_incident(model, at_s, decay_s):
    frame = flight(20, throttle=60)
    since_s = np.maximum(0, np.arange(16_000) / 800 - at_s)
    frame.samples[0] += 50 * np.exp(-since_s / decay_s) * np.sin(2 * np.pi * 40 * since_s)
    assert run(model, frame).incidents == []


def test_a_hard_impact_is_reported_once_with_its_time_and_peak(model):
    frame = knock(flight(30), 11.3, 150)
    results, incidents = run(model, frame)
    (result,) = [result for result in results if result.impact]
    assert (result.start_ns - frame.start_ns) / 1e9 + result.impact.after_s == pytest.approx(11.3, abs=0.02)
    assert result.impact.peak_ms2 == pytest.approx(150, rel=0.1)
    assert incidents == []
    assert summary_of(model, frame).reason.startswith("a hard impact at 11.3")

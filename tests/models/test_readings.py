"""Readings, velocity and zones, at the resolution that the physics needs. All data is simulated."""

import numpy as np
import pytest

from judder.messages.frames import Frame
from judder.simulation import Fault, Gearmotor
from judder_models import api
from tests.support import START_NS, flight
from tests.support.scoring import last_incidents, quick_model, run

ZONES = (2.8, 4.5, 7.1)


def shaft(mm_s, rpm, *, rate_hz=51200.0, seconds=6, given=True, seed=0):
    """A sensor on a machine with this velocity RMS at its first order, and a little noise."""
    radians_per_s = 2 * np.pi * rpm / 60
    times_s = np.arange(round(seconds * rate_hz)) / rate_hz
    amplitude_ms2 = np.sqrt(2) * mm_s / 1000 * radians_per_s
    wave = amplitude_ms2 * np.sin(radians_per_s * times_s)
    samples = 9.81 + wave + np.random.default_rng(seed).normal(0, 0.02, len(wave))
    return Frame("s", START_NS, 0, rate_hz, "x", np.float32([samples]), {"rpm": float(rpm)} if given else {})


def zoned(*frames):
    return quick_model(*([frame] for frame in frames), zones_mm_s=ZONES)


@pytest.mark.parametrize("rate_hz", [800.0, 12000.0, 51200.0])
@pytest.mark.parametrize(("rpm", "low_hz"), [(150, 2), (300, 2), (600, 2), (738, 10), (2950, 10)])
def test_velocity_is_right_at_any_rate_and_speed(rate_hz, rpm, low_hz):
    (reading,) = api.readings(None, shaft(11, rpm, rate_hz=rate_hz, seconds=8))
    assert reading["velocity_mm_s"] == pytest.approx([11], rel=0.03)
    assert reading["velocity_band_hz"] == (low_hz, min(1000, rate_hz / 2))
    assert reading["shaft_hz"] == pytest.approx(rpm / 60, rel=1e-3)
    assert reading["indicators"]["order_1x"]["total"] == pytest.approx(0.011 * 2 * np.pi * rpm / 60, rel=0.05)


def test_zones_c_and_d_are_incidents_whatever_the_baseline():
    model = zoned(shaft(8, 738, given=False))
    for mm_s, zone, levels in (4, "B", []), (6, "C", ["warning"]), (11, "D", ["danger"]):
        results, incidents = run(model, shaft(mm_s, 738, given=False, seed=1))
        assert {result.zone for result in results} == {None, zone}
        assert results[-1].velocity_mm_s == pytest.approx([mm_s], rel=0.03)
        assert [incident.level for incident in last_incidents(incidents)] == levels
    assert "11.0 mm/s on axis x is in zone D" in incidents[-1].reason


def test_a_zone_is_withheld_where_the_band_misses_the_shaft():
    bursts = [shaft(11, 738, seconds=0.2, seed=n) for n in range(30)]
    model = zoned(*bursts)
    (result,) = run(model, shaft(11, 738, seconds=0.2, seed=99)).results
    low_hz, _ = result.velocity_band_hz
    assert low_hz > 738 / 60
    assert result.zone is None


def test_zones_come_only_from_the_users_limits(model):
    result = run(model, flight(5, throttle=60)).results[-1]
    assert (result.zone, result.velocity_band_hz) == (None, (10, 400))


@pytest.mark.parametrize("rpm", [300, 600])
def test_a_given_rpm_is_kept_and_names_the_orders(rpm):
    model = quick_model([shaft(2, rpm, seconds=10)])
    results, incidents = run(model, shaft(8, rpm, seconds=10, seed=1))
    assert [result.shaft_hz for result in results] == pytest.approx([rpm / 60] * len(results), rel=0.025)
    evidence = results[-1].evidence
    assert incidents[-1].evidence.cause == "imbalance"
    assert (evidence.order, evidence.cause, evidence.rise_db) == (1, "imbalance", pytest.approx(12, abs=1))
    low_hz, high_hz = evidence.band_hz
    assert low_hz < rpm / 60 < high_hz


def test_a_slow_shaft_is_resolved_in_a_recording_that_lacks_the_baselines_rpm():
    results, incidents = run(zoned(shaft(2, 300, seconds=10)), shaft(16, 300, seconds=10, given=False, seed=1))
    assert results[-1].velocity_mm_s == pytest.approx([16], rel=0.03)
    assert incidents[-1].level == "danger"


def test_a_zone_is_withheld_where_the_strongest_motion_lies_below_the_band():
    slow = shaft(11, 300, rate_hz=800.0, seconds=30, given=False)
    assert {result.zone for result in run(zoned(slow), slow).results} == {None}


def test_a_reading_keeps_the_whole_envelope_spectrum():
    motor = Gearmotor()
    motor.fault = Fault("outer-race")
    (reading,) = api.readings(None, motor.run(4, rpm=1480))
    envelope = reading["envelope_spectrum"]
    levels_db = np.array(envelope["levels_db"][2])
    hz = np.arange(len(levels_db)) * envelope["bin_hz"]
    assert envelope["bin_hz"] < 0.8
    assert hz[-1] >= 1000
    for harmonic in 1, 2, 3:
        near = np.abs(hz / (harmonic * 3.585 * 1480 / 60) - 1) < 0.02
        assert levels_db[near].max() > np.median(levels_db) + 8


def test_a_reading_is_a_burst_or_up_to_a_minute():
    assert [round(r["end_s"] - r["start_s"]) for r in api.readings(None, flight(150))] == [60, 60, 32]
    motor = Gearmotor()
    readings = api.readings(None, [motor.burst(hour * 3600, 1.0, rpm=1480) for hour in range(3)])
    assert [reading["start_s"] for reading in readings] == [0, 3600, 7200]


def test_the_bands_of_a_reading_add_up_to_its_overall_level():
    noise = np.random.default_rng(0).normal(0, 2, (1, 40_000))
    (reading,) = api.readings(None, api.from_array(noise, rate_hz=2000))
    bands = [figure["total"] for name, figure in reading["indicators"].items() if name.startswith("band_")]
    assert np.linalg.norm(bands) == pytest.approx(2, rel=0.03)
    assert reading["indicators"]["overall"]["total"] == pytest.approx(2, rel=0.03)
    assert reading["indicators"]["kurtosis"] == {
        "unit": "1",
        "total": pytest.approx(3, abs=0.1),
        "by_axis": [pytest.approx(3, abs=0.1)],
    }

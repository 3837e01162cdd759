"""Faults get their names, and sound machines none. The signals are simulated, except where a test needs recordings."""

import json

import numpy as np
import pytest

from judder.machines.parts import Bearing, Parts
from judder.recordings import Recording
from judder.windowing.segmenter import Segmenter
from judder_models.checking.check import check
from judder_models.kinematics.examination import examine
from judder_models.kinematics.watch import Watch
from tests.support import DATA, needs_recordings, write_parquet
from tests.support.gearmotors import BEARING, PARTS, RATE_HZ, gearmotor

TIMES_S = np.arange(6 * RATE_HZ) / RATE_HZ
SHAFT_HZ = 24.6


def named(signal, parts=PARTS, seed=0):
    noisy = signal + np.random.default_rng(seed).normal(0, 0.3, len(TIMES_S))
    examination = examine(noisy[None].astype(np.float32), axes="x", rate_hz=RATE_HZ, rpm=1500, parts=parts)
    return [finding.fault for finding in examination.findings]


def orders(*velocities_mm_s):
    angular_hz = 2 * np.pi * SHAFT_HZ * np.arange(1, len(velocities_mm_s) + 1)[:, None]
    return np.sqrt(2) / 1000 * np.array(velocities_mm_s) @ (angular_hz * np.sin(angular_hz * TIMES_S))


def ringing(impacts_hz):
    since_s = TIMES_S % (1 / impacts_hz)
    return 8 * np.exp(-since_s / 0.002) * np.sin(2 * np.pi * 3100 * since_s)


@pytest.mark.parametrize("is_run_up", [False, True])
@pytest.mark.parametrize(
    ("fault", "names"),
    [
        (None, []),
        ("loose-mount", []),
        ("imbalance", ["imbalance"]),
        ("misalignment", ["misalignment"]),
        ("damaged-tooth", ["gear_mesh"]),
        ("outer-race", ["outer_race"]),
        ("inner-race", ["inner_race"]),
    ],
)
def test_a_gearmotors_fault_is_named(tmp_path, fault, names, is_run_up):
    rpm = np.linspace(900, 1550, len(TIMES_S)) if is_run_up else 1470
    frame = gearmotor(fault, unit=7, tachometer=is_run_up).run(6, rpm)
    done = check(Recording(write_parquet(tmp_path / "a.parquet", frame)), PARTS)
    assert [finding.fault for finding in done.findings if finding.fault != "vibration_level"] == names
    assert (done.verdict == "ok") == (not names)
    assert done.rpm == pytest.approx(np.mean(rpm), rel=0.015)  # a run-up's last part fills no window


@pytest.mark.parametrize(
    ("signal", "names"),
    [
        (orders(2, 1.5, 1.5, 1, 1.2, 1, 0.8), ["looseness"]),
        (orders(0.5, 0.4, 0.4, 0.3, 0.3, 0.3, 0.2), []),
        (orders(1) + ringing(2 * BEARING.bsf * SHAFT_HZ), ["rolling_element"]),
        (orders(1) + ringing(BEARING.ftf * SHAFT_HZ) * 3, ["cage"]),
        (orders(1) + ringing(4 * SHAFT_HZ), []),
        (orders(1) + ringing(4.3 * SHAFT_HZ), ["bearing_like"]),
        (orders(1) + 5 * ringing(1.1), []),
        (orders(1) + 3 * ringing(SHAFT_HZ / 5), []),
    ],
    ids=[
        "loose",
        "as loose but quiet",
        "ball",
        "cage",
        "in step with the shaft",
        "at no order of the bearing",
        "a press",
        "a slow gear",
    ],
)
def test_patterns_of_lines(signal, names):
    assert named(signal) == names


def test_blades_and_the_mains_are_no_faults():
    assert named(orders(0.5, 5), PARTS) == ["misalignment"]
    assert named(orders(0.5, 5), PARTS._replace(blades=2)) == []
    assert named(orders(1) + ringing(100), Parts()) == []
    assert named(orders(1) + ringing(107), Parts()) == ["bearing_like"]


@pytest.mark.parametrize("seed", range(10))
def test_noise_and_chance_knocks_get_no_name(seed):
    rng = np.random.default_rng(seed)
    knocks = np.convolve(rng.random(len(TIMES_S)) < 30 / RATE_HZ, ringing(1)[:200], "same")
    assert named(orders(1) + knocks, seed=seed) == named(orders(1) + knocks, Parts(), seed=seed) == []


def named_live(recording, parts):
    """All that ever stands while the recording streams."""
    segmenter = Segmenter()
    watch = Watch()
    faults = set()
    for raw in (raw for frame in recording for raw in segmenter.push(frame, None)):
        watch.describe(raw, parts)
        faults |= {finding.fault for finding in raw.window.machine.findings or []}
    return faults


@needs_recordings
@pytest.mark.parametrize("is_live", [False, True])
def test_public_race_defects_are_named_and_nothing_else(is_live):
    cases = json.loads((DATA / "cases.json").read_text())
    hits = []
    for case in (case for case in cases if case["group"] in ("race named", "healthy bearings")):
        _, path, _, rpm, _, bearing = case["run"].split()
        given = {name: float(order) for name, order in (pair.split("=") for pair in bearing.split(","))}
        parts = Parts(rpm=float(rpm), bearings=(Bearing(**given),))
        recording = Recording(DATA / path)
        faults = named_live(recording, parts) if is_live else {one.fault for one in check(recording, parts).findings}
        expected = set(case["expect"].get("names", []))
        assert faults <= expected, path
        hits += [faults == expected] * bool(expected)
    assert np.mean(hits) >= 0.9

"""`judder check`, on simulated machines and flight logs."""

import json
import subprocess
import sys

import numpy as np
import pytest
from msgspec.structs import replace

from judder.messages.frames import Frame
from judder.simulation import Damage, Fault
from judder_models import api
from tests.support import flight, judder, refusal, write_parquet
from tests.support.flight_logs import write_dataflash, write_ulog
from tests.support.gearmotors import MACHINES, gearmotor

BEARING = ("--rpm", 1500, "--bearing", "bpfo=3.585,bpfi=5.415")
EXIT_STATUS = {"ok": 0, "stop": 1, "inspect": 4, "unknown": 4}
TIMES_US = np.arange(10, 70, 0.04) * 1e6  # 25 Hz
IS_FLYING = (TIMES_US > 30e6) & (TIMES_US < 55e6)
HOVER = np.random.default_rng(0).normal([0, 0, -9.8], 0.3, (len(TIMES_US), 3))


def checked(*arguments, env=None):
    done = judder("check", *arguments, "--format", "jsonl", env=env, expect=(0, 1, 4))
    row = json.loads(done.stdout)
    assert done.returncode == EXIT_STATUS[row["verdict"]]
    return row


def summary(*arguments):
    row = checked(*arguments)
    return row["verdict"], [finding["fault"] for finding in row["findings"]]


@pytest.fixture
def write(tmp_path):
    return lambda frame, name="a.parquet": write_parquet(tmp_path / name, frame)


def test_options_and_a_machines_file_name_the_same_fault(write, tmp_path):
    path = write(gearmotor("outer-race", 0.5).run(3, 1480))
    (tmp_path / "machines.toml").write_text(MACHINES)
    by_file = checked(path, "--sensor", "mill-1", env={"JUDDER_MACHINES": str(tmp_path / "machines.toml")})
    (finding,) = by_file["findings"]
    assert (by_file["machine"], finding["fault"]) == ("mill", "outer_race")
    assert finding["text"].startswith("at the drive end, an outer-race defect in the bearing 6205")
    assert finding["lines_hz"][0] == pytest.approx(3.585 * 1480 / 60, rel=0.015)
    assert summary(path, *BEARING) == ("inspect", ["outer_race"])
    assert "a bearing-like line at 3.5" in judder("check", path, "--rpm", 1500, expect=4).stdout
    assert "no sensor pump" in refusal("check", path, "--machines", tmp_path / "machines.toml", "--sensor", "pump")


@pytest.mark.parametrize(
    ("zones", "verdict"), [("10,20,30", "ok"), ("0.01,0.02,30", "inspect"), ("0.01,0.02,0.03", "stop")]
)
def test_zones_give_a_verdict(write, zones, verdict):
    assert checked(write(gearmotor().run(3, 1480)), "--zones", zones)["verdict"] == verdict


def test_what_could_not_be_judged_is_never_ok(write):
    frame = gearmotor().run(3, 1480)
    assert summary(write(frame), *BEARING) == ("ok", [])
    assert summary(write(frame, "no-options.parquet")) == ("unknown", [])
    assert summary(write(frame.cut(0, 2000), "short.parquet"), *BEARING) == ("unknown", [])
    assert summary(write(gearmotor().run(3, 0), "stopped.parquet"), *BEARING) == ("unknown", [])
    hum = (
        np.random.default_rng(0).normal(0, 0.005, frame.samples.shape)
        + 0.05 * np.sin(2 * np.pi * 50 * np.arange(frame.length) / frame.rate_hz) ** 3
    )
    assert summary(
        write(replace(frame, samples=hum.astype(np.float32)), "hum.parquet"), *BEARING, "--zones", "1,2,3"
    ) == ("unknown", [])
    assert summary(write(replace(frame, conditions={"rpm": 0.0}), "tacho.parquet"), "--zones", "5,6,7") == (
        "unknown",
        [],
    )
    dead = replace(frame, samples=np.zeros_like(frame.samples))
    assert summary(write(dead, "dead.parquet"), *BEARING, "--zones", "1,2,3") == ("unknown", ["sensor"])


@pytest.mark.parametrize("value", [0.0, np.nan])
def test_a_dead_axis_and_a_fault_do_not_hide_each_other(write, value):
    frame = replace(gearmotor("imbalance", 2.0).run(4, 1480), conditions={"motor1": 50.0})
    frame.samples[1] = value
    verdict, faults = summary(write(frame), *BEARING, "--zones", "1,2,3")
    assert (verdict, set(faults)) == ("stop", {"vibration_level", "imbalance", "sensor"})


def test_a_clear_fault_at_the_end_of_a_long_recording_counts(write):
    motor = gearmotor()
    sound = motor.run(28, 1480)
    motor.fault = Fault("outer-race")
    assert summary(write(Frame.joined([sound, motor.run(7, 1480)])), *BEARING) == ("inspect", ["outer_race"])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--rpm", "nan"), "--rpm"),
        (("--bearing", "bpfx=3"), "bpfx"),
        (("--bearing", "bpfo=a"), "bpfo"),
        (("--sensor", "a"), "--machines"),
    ],
)
def test_a_bad_option_is_named(options, cause):
    assert cause in refusal("check", "a.csv", *options)


def test_an_unreadable_file_costs_the_others_nothing_and_names_stay_text(write, tmp_path):
    path = write(gearmotor().run(2, 1480), "<b>.parquet")
    done = judder("check", tmp_path / "none.csv", path, *BEARING, "--report", tmp_path / "a.html", expect=2)
    page = (tmp_path / "a.html").read_text()
    assert "<b>.parquet: ok" in done.stdout
    assert ("&lt;b&gt;.parquet" in page, "<b>" in page, "none.csv" in page) == (True, False, True)


def test_it_needs_no_torch_without_a_model(write):
    code = "import sys; sys.modules['torch'] = None; from judder_services.cli.app import main; main()"
    arguments = map(str, ("check", write(gearmotor().run(2, 1480)), *BEARING))
    assert subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True).returncode == 0


def px4_log(path, *, vibration=2.0, clips=0, flying=IS_FLYING, samples=HOVER, imbalance=0.0, **status):
    """It shakes far more on the ground, which must not count."""
    stamps = {"timestamp": TIMES_US.astype(int)}
    clipping = np.outer(np.cumsum(IS_FLYING) * clips // IS_FLYING.sum(), [0, 0, 1]) + 500
    status = {name: np.full(len(TIMES_US), value) for name, value in status.items()}
    topics = {
        "sensor_combined": stamps | {"accelerometer_m_s2": samples},
        "vehicle_land_detected": stamps | {"landed": (~flying).astype(int)},
        "vehicle_imu_status": stamps
        | status
        | {"accel_vibration_metric": np.where(IS_FLYING, vibration, 50.0), "accel_clipping": clipping},
        "failure_detector_status": stamps | {"imbalanced_prop_metric": np.full(len(TIMES_US), imbalance)},
    }
    return write_ulog(path, topics)


@pytest.mark.parametrize(
    ("log", "expected"),
    [
        ({}, ("ok", [])),
        ({"flying": np.zeros_like(IS_FLYING)}, ("unknown", [])),
        ({"vibration": 6.0}, ("inspect", ["vibration_level"])),
        ({"vibration": 11.0}, ("stop", ["vibration_level"])),
        ({"vibration": 0.03, "gyro_coning_vibration": 0.0}, ("inspect", ["vibration_level"])),
        ({"clips": 20}, ("ok", ["clipping"])),
        ({"clips": 400}, ("stop", ["clipping"])),
        ({"imbalance": 40.0}, ("inspect", ["imbalance"])),
    ],
)
def test_a_px4_flight_is_judged_by_its_time_in_the_air(tmp_path, log, expected):
    assert summary(px4_log(tmp_path / "a.ulg", **log)) == expected


@pytest.mark.parametrize(("peak_g", "verdict"), [(8, "inspect"), (25, "stop")])
@pytest.mark.parametrize("row", [1100, len(HOVER) - 8], ids=["in a window", "as the log ends"])
def test_an_impact(tmp_path, peak_g, verdict, row):
    samples = HOVER.copy()
    samples[row : row + 4, 2] += 9.8 * peak_g * np.array([1, -0.7, 0.4, -0.2])
    assert summary(px4_log(tmp_path / "a.ulg", samples=samples)) == (verdict, ["impact"])


@pytest.mark.parametrize("name", ["a.bin", "a.log"])
@pytest.mark.parametrize("counter", [{"IMU": 0, "Clip": 0}, {"Clip0": 0, "Clip1": 0}], ids=["new", "old"])
@pytest.mark.parametrize(("vibe", "verdict"), [(10.0, "ok"), (40.0, "inspect"), (70.0, "stop")])
def test_an_ardupilot_flight(tmp_path, name, counter, vibe, verdict):
    messages = [("EV", {"TimeUS": 30_000_000, "Id": 28}), ("EV", {"TimeUS": 55_000_000, "Id": 18})]
    for time_us, (x, y, z), is_flying in zip(TIMES_US.astype(int).tolist(), HOVER.tolist(), IS_FLYING, strict=True):
        messages.append(("IMU", {"TimeUS": time_us, "I": 0, "AccX": x, "AccY": y, "AccZ": z}))
        messages.append(
            ("VIBE", {"TimeUS": time_us, "VibeX": 1.0, "VibeY": vibe if is_flying else 0.1, "VibeZ": 1.0} | counter)
        )
    row = checked(write_dataflash(tmp_path / name, messages))
    assert (row["verdict"], row["flight_s"]) == (verdict, pytest.approx(25, abs=3))


def test_the_motor_that_works_harder_is_named_and_an_incident_means_stop(bundle, write, tmp_path):
    def hover(seed, commands, damage=None):
        frame = flight(40, seed=seed, throttle=60, damage=damage)
        motors = {f"motor{number}": float(command) for number, command in enumerate(commands, 1)}
        return write(replace(frame, conditions=frame.conditions | motors), f"{seed}.parquet")

    usual = np.linspace(45, 60, 12)
    model = ("--model", tmp_path / "unit")
    judder("train", hover(1, usual), "--from", bundle, "--out", tmp_path / "unit")
    assert summary(hover(2, usual * 1.2), *model) == ("ok", [])  # a payload
    row = checked(hover(3, usual * np.where(np.arange(12) == 10, 1.15, 1)), *model)
    assert (row["verdict"], [finding["motor"] for finding in row["findings"]]) == ("inspect", [11])
    assert summary(hover(4, usual, Damage("cut")), *model) == ("stop", ["rise"])


def test_score_names_a_fault_from_the_machines_file(write, tmp_path):
    api.train([gearmotor().run(12, 1480)], epochs=1).save(tmp_path / "bundle")
    (tmp_path / "machines.toml").write_text(MACHINES)
    options = ("--model", tmp_path / "bundle", "--machines", tmp_path / "machines.toml", "--sensor", "mill-1")
    done = judder("score", write(gearmotor("inner-race").run(5, 1480)), *options, "--format", "events", expect=1)
    incidents = [row for row in map(json.loads, done.stdout.splitlines()) if row["type"] == "incident"]
    assert incidents[-1]["fault"] == "inner_race"
    assert "an inner-race defect" in incidents[-1]["reason"]

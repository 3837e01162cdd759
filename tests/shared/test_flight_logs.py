"""Simulated flight logs mean what their firmware says."""

import numpy as np
import pytest

from judder.inspection.overview import inspect
from judder.messages.frames import Frame, decode_frame, encode_frame
from judder.recordings import ReadOptions, Recording
from judder_models import api
from tests.support.flight_logs import write_dataflash, write_ulog
from tests.support.tones import PUMP, ROWS, TIMES_S, assert_reads, tones

TIMES_US = (9e6 + TIMES_S * 1e6).round().astype(int)
SLOW_US = TIMES_US[::40]


def accelerations(name="IMU", instance=0, samples=PUMP):
    return [
        (name, {"TimeUS": time_us, "I": instance, "AccX": x, "AccY": y, "AccZ": z})
        for time_us, (x, y, z) in zip(TIMES_US.tolist(), samples.T.tolist(), strict=True)
    ]


def parameters(**values):
    return [("PARM", {"TimeUS": 1, "Name": name, "Value": float(value)}) for name, value in values.items()]


def slowly(name, times_us=SLOW_US, **fields):
    return [(name, {"TimeUS": time_us, **fields}) for time_us in times_us.tolist()]


def batch(instance, amplitude):
    counts = np.rint(100 * tones(95, amplitude, rate_hz=1000, rows=2048)).astype(int)
    header = {"TimeUS": 1, "N": instance, "type": 0, "instance": instance, "mul": 100, "SampleUS": 9_000_000}
    parts = [dict(zip("xyz", part.tolist(), strict=True)) for part in np.split(counts, 64, axis=1)]
    data = [("ISBD", {"TimeUS": 1, "N": instance, "seqno": number, **part}) for number, part in enumerate(parts)]
    return [("ISBH", header | {"smp_rate": 1000.0}), *data]


def conditions_of(path, row=ROWS // 2):
    return {name: round(float(values[row])) for name, values in Frame.joined(list(Recording(path))).conditions.items()}


@pytest.fixture(params=["a.bin", "a.log"])
def ardupilot(request, tmp_path):
    return lambda *parts: write_dataflash(tmp_path / request.param, [message for part in parts for message in part])


@pytest.mark.parametrize(
    ("given", "top_hz"),
    [({"INS_ACCEL_FILTER": 40}, 40), ({"INS_ACCEL_FILTER": 0}, 200), ({"INS_MPU6K_FILTER": 0}, 20), ({}, 20)],
)
def test_the_band_ends_at_the_firmwares_filter(ardupilot, given, top_hz):
    path = ardupilot(parameters(**given), accelerations())
    found = inspect(assert_reads(PUMP, path))
    assert found.velocity_band_hz == (10, top_hz)
    assert any(f"low-pass filter at {top_hz} Hz" in note for note in found.notes) == (top_hz < 200)
    (reading,) = api.readings(None, path)
    assert tuple(reading["velocity_band_hz"]) == (10, top_hz)


@pytest.mark.parametrize(
    ("option", "batches", "amplitude", "low_pass_hz"),
    [(0, [(0, 5)], 5, None), (2, [(0, 0.2)], 0.2, 20), (4, [(1, 0.2), (0, 5)], 5, None), (4, [(1, 0.2)], 0.2, 20)],
)
def test_batches_from_before_the_filter_are_preferred(ardupilot, option, batches, amplitude, low_pass_hz):
    settings = parameters(INS_ACCEL_FILTER=20, INS_LOG_BAT_OPT=option, INS_ACC_ID=77)
    path = ardupilot(settings, accelerations(), *(batch(*facts) for facts in batches))
    found = inspect(Recording(path, ReadOptions(imu=0)))
    assert (found.rate_hz, found.low_pass_hz) == (1000, low_pass_hz)
    assert found.lines[0].amplitude == pytest.approx(amplitude, rel=0.02)


def test_an_old_log_counts_in_milliseconds(ardupilot):
    old = [
        ("IMU", {"TimeMS": 5000 + 5 * row, "AccX": x, "AccY": y, "AccZ": z})
        for row, (x, y, z) in enumerate(PUMP.T.tolist())
    ]
    others = [
        ("MSG", {"Message": "ArduCopter V3.2.1"}),
        ("MSG", {"Message": "Frame: QUAD"}),
        ("CTUN", {"TimeMS": 5000, "ThrOut": 450}),
        ("RCOU", {"TimeMS": 5000, **{f"Chan{channel}": 1400 + 10 * channel for channel in range(1, 7)}}),
        ("GPS", {"Status": 3, "TimeMS": 86_418_000, "Week": 2000, "T": 6000}),
    ]
    path = ardupilot(others, old)
    assert inspect(assert_reads(PUMP, path, at_hz=200)).start_time == "2018-05-06T23:59:59Z"
    assert conditions_of(path) == {
        "throttle": 45,
        "motor1": 41,
        "motor2": 42,
        "motor3": 43,
        "motor4": 44,
        "low_pass_hz": 20,
    }


def test_a_quadplanes_motors_are_not_its_servos(ardupilot):
    functions = {f"SERVO{channel}_FUNCTION": function for channel, function in enumerate([4, 19, 70, 21, 34, 33], 1)}
    outputs = slowly("RCOU", C1=1500, C2=1900, C3=1000, C4=1500, C5=1700, C6=1300)
    speeds = [
        *slowly("ESC", Instance=4, RPM=6000.0),
        *slowly("ESC", Instance=5, RPM=5000.0),
        *slowly("ESC", Instance=2, RPM=900.0),
    ]
    identity = [
        ("MSG", {"TimeUS": 1, "Message": "CubeOrange 002B002C 3230510B 39343831"}),
        ("GPS", {"TimeUS": 8_000_000, "Status": 1, "GMS": 0, "GWk": 0}),
        ("GPS", {"TimeUS": 10_000_000, "Status": 3, "GMS": 19_000, "GWk": 2400}),
    ]
    settings = parameters(Q_ENABLE=1, Q_M_PWM_MIN=1100, Q_M_PWM_MAX=1900, INS_ACCEL_FILTER=0, **functions)
    lift = slowly("QTUN", SLOW_US[:30], ThO=0.4)
    path = ardupilot(settings, identity, outputs, speeds, lift, slowly("CTUN", ThO=0.0), accelerations())
    assert conditions_of(path) == {"throttle": 40, "motor1": 25, "motor2": 75, "rpm": 5500, "rpm1": 5000, "rpm2": 6000}
    assert conditions_of(path, row=-1)["throttle"] == 0
    found = inspect(Recording(path))
    assert (found.device, found.start_time) == ("002B002C3230510B39343831", "2026-01-04T00:00:00Z")


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"SERVO1_FUNCTION": 4, "SERVO2_FUNCTION": 19, "SERVO3_FUNCTION": 70}, {"throttle": 30}),
        ({"FRAME_CLASS": 6, "SERVO1_FUNCTION": 33, "SERVO2_FUNCTION": 34}, {}),
        ({"FRAME_CLASS": 7, "SERVO1_FUNCTION": 33, "SERVO2_FUNCTION": 39}, {"throttle": 50, "motor1": 50}),
        ({}, {}),
    ],
    ids=["plane", "helicopter", "tricopter", "unknown"],
)
def test_servo_outputs_give_no_throttle(ardupilot, settings, expected):
    outputs = slowly("RCOU", C1=1500, C2=1900, C3=1300, C4=1500)
    assert conditions_of(ardupilot(parameters(INS_ACCEL_FILTER=0, **settings), outputs, accelerations())) == expected


COMBINED = {"sensor_combined": {"timestamp": TIMES_US, "accelerometer_m_s2": PUMP.T}}


def each_slow_message(values):
    return np.tile(values, (len(SLOW_US), 1))


def test_twelve_px4_motors_with_their_speeds_fit_in_a_frame(tmp_path):
    escs = {}
    for place in range(12):  # wired the other way round
        escs[f"esc[{place}].esc_rpm"] = np.full(len(SLOW_US), 5000 + place)
        escs[f"esc[{place}].actuator_function"] = np.full(len(SLOW_US), 112 - place)
    topics = COMBINED | {
        "actuator_motors": {"timestamp": SLOW_US, "control": each_slow_message(0.40 + np.arange(12) / 50)},
        "esc_status": {"timestamp": SLOW_US, **escs},
        "sensor_gps": {
            "timestamp": SLOW_US,
            "time_utc_usec": np.where(SLOW_US > 10**7, SLOW_US + 1_800_000_000 * 10**6, 0),
        },
    }
    path = write_ulog(tmp_path / "a.ulg", topics, uuid="00060000aa")
    found = conditions_of(path)
    assert (found["throttle"], found["motor1"], found["motor12"], found["rpm1"], found["rpm12"]) == (
        51,
        40,
        62,
        5011,
        5000,
    )
    (frame,) = recording = Recording(path)
    assert (recording.device_id, recording.origin_ns) == ("00060000aa", 1_800_000_009 * 10**9)
    assert len(decode_frame(encode_frame(frame)).conditions) == 26


@pytest.mark.parametrize(("mav_type", "motors"), [(2, 4), (13, 6), (1, 0), (22, 0)])
def test_an_old_px4_logs_outputs_are_motors_only_on_a_multicopter(tmp_path, mav_type, motors):
    outputs = {"actuator_outputs": {"timestamp": SLOW_US, "output": each_slow_message([1600.0] * 8)}}
    found = conditions_of(write_ulog(tmp_path / "a.ulg", COMBINED | outputs, {"MAV_TYPE": mav_type}))
    assert found == dict.fromkeys(["throttle"][:motors] + [f"motor{number + 1}" for number in range(motors)], 60)


@pytest.mark.parametrize(("rate_hz", "poll_hz"), [(1587, 800), (1612, 800), (2000, 1430), (7950, 400), (1003, 1000)])
@pytest.mark.parametrize("lost_messages", [0, 30])
def test_a_polled_fifo_is_timed_by_its_count(tmp_path, rate_hz, poll_hz, lost_messages):
    polls_s = np.arange(1, 3001) / poll_hz + np.random.default_rng(0).uniform(0, 60e-6, 3000)
    ends = np.floor(polls_s * rate_hz).astype(int)
    starts = np.append(0, ends[:-1])
    counts = np.rint(1000 * np.sin(2 * np.pi * 137 * (starts[:, None] + np.arange(32)) / rate_hz)).astype(int)
    stamps_us = 1e6 * (5 + polls_s)
    fields = {
        "timestamp": stamps_us,
        "dt": np.full(3000, 625.0),
        "scale": np.full(3000, 0.001),
        "samples": ends - starts,
    }
    fields |= dict.fromkeys("xyz", counts)
    kept = {name: np.delete(values, range(1500, 1500 + lost_messages), axis=0) for name, values in fields.items()}
    found = inspect(Recording(write_ulog(tmp_path / "a.ulg", {"sensor_accel_fifo": kept})))
    assert (found.gaps, found.rate_hz) == (min(1, lost_messages), pytest.approx(rate_hz, rel=0.001))
    assert found.lines[0].hz == pytest.approx(137, rel=0.002)

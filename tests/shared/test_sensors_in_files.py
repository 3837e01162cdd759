"""Several sensors in one file are never merged, and a slow channel never takes the place of a fast one."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from nptdms import ChannelObject, TdmsWriter

from judder.errors import InputError
from tests.support.tones import FAN, PUMP, ROWS, TIMES_S, as_csv, assert_reads, read, tones


def in_turns(first, second, rows=1):
    """Alternate two equally long arrays along their last dimension, this many rows at a time."""
    parts = [np.reshape(part, (*np.shape(part)[:-1], -1, rows)) for part in (first, second)]
    return np.concatenate(parts, axis=-1).reshape(*parts[0].shape[:-2], -1)


def interleaved(key, names, *, rows=1, lag_s=0.0):
    keys = in_turns([names[0]] * ROWS, [names[1]] * ROWS, rows)
    return as_csv(f"t [s],{key},x,y,z", in_turns(TIMES_S, TIMES_S + lag_s, rows), keys, *in_turns(PUMP, FAN, rows))


@pytest.mark.parametrize(
    ("key", "names", "layout"),
    [
        ("device", ("pump", "fan"), {}),
        ("Sensor ID", (1, 12), {"lag_s": 1 / 800}),
        ("type", ("left", "right"), {"rows": 20}),
        ("Gerät", ("pump", "fan"), {"lag_s": 1 / 800}),
        ("k", (104, 105), {"lag_s": 1 / 800}),
        ("node", ("a", "b"), {"rows": ROWS}),
        ("sender", ("aa", "bb"), {"rows": 20}),
        ("where", ("drive", "rear"), {"rows": 500}),
        ("where", ("drive", "rear"), {"rows": ROWS}),
    ],
)
def test_rows_of_several_sensors_are_listed_and_can_be_picked(tmp_path, key, names, layout):
    path = tmp_path / "a.csv"
    with pytest.raises(InputError, match=f"column '{key}' says: '{names[0]}', '{names[1]}'; pick one with --select"):
        read(path, interleaved(key, names, **layout))
    assert_reads(PUMP, path, select=str(names[0]))
    assert_reads(FAN, path, select=str(names[1]).upper())
    with pytest.raises(InputError, match=f"no sensor '77'; the file has '{names[0]}', '{names[1]}'"):
        read(path, select="77")


def test_the_only_accelerometer_among_other_instruments_needs_no_choice(tmp_path):
    recording = assert_reads(FAN, tmp_path / "a.csv", interleaved("type", ("GYRO", "ACC")))
    assert "the rows of 'acc' are read" in recording.notes[-1]


def test_a_key_in_parquet(tmp_path):
    keys = pa.array(in_turns(["pump"] * ROWS, ["fan"] * ROWS)).dictionary_encode()
    columns = {"time_s": np.repeat(TIMES_S, 2), "device": keys, "x": in_turns(PUMP, FAN)[0]}
    pq.write_table(pa.table(columns), tmp_path / "a.parquet")
    assert_reads(FAN[:1], tmp_path / "a.parquet", select="fan")


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("device", ["pump"] * ROWS),
        ("id", range(ROWS)),
        ("seq", np.arange(ROWS) % 4),
        ("tacho", (PUMP[0] > 0).astype(int)),
        ("type", ["idle"] * 100 + ["running"] * (ROWS - 100)),
        ("sensor", FAN[0]),
    ],
)
def test_a_column_that_only_looks_like_a_key(tmp_path, name, values):
    assert_reads(PUMP, tmp_path / "a.csv", as_csv(f"t [s],{name},x,y,z", TIMES_S, values, *PUMP))


def test_all_rows_can_be_declared_one_sensors(tmp_path):
    assert_reads(PUMP, tmp_path / "a.csv", as_csv("t [s],ch,x,y,z", TIMES_S, np.arange(ROWS) % 2, *PUMP), select="all")


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("acc1_x,acc1_y,acc1_z,acc2_x,acc2_y,acc2_z", ("acc1", "acc2")),
        ("rotor x [g],rotor y [g],rotor z [g],motor x [g],motor y [g],motor z [g]", ("rotor", "motor")),
        ("x1,y1,z1,x2,y2,z2", ("1", "2")),
    ],
)
def test_sensors_side_by_side(tmp_path, header, names):
    path = tmp_path / "a.csv"
    with pytest.raises(InputError, match=f"several sensors or devices: '{min(names)}', '{max(names)}'"):
        read(path, as_csv(f"t [s],{header}", TIMES_S, *PUMP, *FAN))
    assert_reads(FAN, path, select=names[1], unit="m/s2")


def test_each_sensor_goes_by_its_own_time_column(tmp_path):
    text = as_csv("time [s],acc1_x,time [s],acc2_x", TIMES_S, PUMP[0], TIMES_S / 2, FAN[0])
    assert_reads(FAN[:1], tmp_path / "a.csv", text, select="acc2", at_hz=800)


@pytest.mark.parametrize("is_left_empty", [False, True])
def test_a_slower_sensors_columns_are_not_preferred(tmp_path, is_left_empty):
    slow = np.repeat(FAN[:, ::4], 4, axis=1).astype(object)
    if is_left_empty:
        slow[:, np.arange(ROWS) % 4 > 0] = ""
    text = as_csv("t [s],ax,ay,az,x [m/s2],y [m/s2],z [m/s2]", TIMES_S, *slow, *PUMP)
    assert_reads(PUMP, tmp_path / "a.csv", text)


def test_rows_that_were_written_for_a_gyroscope_are_left_out(tmp_path):
    times_s = in_turns(TIMES_S, TIMES_S + 0.0007)
    gyroscope = np.repeat(FAN, 2, axis=1)[:, 1:]
    text = as_csv("time [s],ax,ay,az,wx,wy,wz", times_s[:-1], *np.repeat(PUMP, 2, axis=1)[:, :-1], *gyroscope)
    assert_reads(PUMP, tmp_path / "a.csv", text)


def test_a_condition_on_only_some_rows_holds_in_between(tmp_path):
    rpm = ["" if row % 100 != 3 else 1000 + row for row in range(ROWS)]
    recording, _ = read(tmp_path / "a.csv", as_csv("t [s],x,rpm", TIMES_S, PUMP[0], rpm))
    (frame,) = recording
    assert frame.conditions["rpm"][[0, 102, 103, -1]].tolist() == [1003, 1003, 1103, 2903]


def write_tdms(path, channels):
    """Each channel is its group, its name, its values, its rate and its unit."""
    objects = [
        ChannelObject(group, name, values, {"wf_increment": 1 / rate_hz, "unit_string": unit})
        for group, name, values, rate_hz, unit in channels
    ]
    with TdmsWriter(path) as writer:
        writer.write_segment(objects)
    return path


def test_tdms_groups_are_sensors_and_a_slow_channel_is_a_condition(tmp_path):
    fast = tones(61, 4, rate_hz=1000, rows=5000)
    channels = [("pump", f"Accel {axis}", row, 400, "m/s^2") for axis, row in zip("XYZ", PUMP, strict=True)]
    channels += [("fan", "ai0", fast[0], 1000, "m/s^2"), ("drive", "Speed", 1000 + 10 * np.arange(50.0), 10, "rpm")]
    path = write_tdms(tmp_path / "a.tdms", channels)
    with pytest.raises(InputError, match="several sensors or devices: 'fan/ai0', 'pump/accel'"):
        read(path)
    assert_reads(fast[:1], path, select="fan", at_hz=1000)
    (frame,) = assert_reads(PUMP, path, select="pump")
    np.testing.assert_allclose(frame.conditions["rpm"][:1900], 1000 + 100 * TIMES_S[:1900])


def test_axes_at_different_rates_are_refused(tmp_path):
    path = write_tdms(tmp_path / "a.tdms", [("g", "x", PUMP[0], 400, "g"), ("g", "y", PUMP[1, ::2].copy(), 200, "g")])
    with pytest.raises(InputError, match=r"'x' \(2000 samples at 400 Hz\) and 'y' \(1000 samples at 200 Hz\) were not"):
        read(path)
    assert_reads(PUMP[:1], path, columns="x=x", unit="m/s2")


def test_a_message_shows_the_likely_columns_among_many(tmp_path):
    names = [f"pressure{number}" for number in range(40)] + ["acc_front", "acc_rear"]
    with pytest.raises(InputError, match=r"columns 'acc_front', 'acc_rear', .* and 30 more names an axis"):
        read(tmp_path / "a.csv", as_csv(",".join(names), *[PUMP[0, :20]] * 42))


@pytest.mark.parametrize("bits", [10, 12, 16, 32])
def test_counts_that_were_logged_as_unsigned(tmp_path, bits):
    counts = np.rint(PUMP * [[25], [25], [-25]]).astype(int)
    recording = assert_reads(counts, tmp_path / "a.csv", as_csv("t [s],x,y,z", TIMES_S, *counts % 2**bits))
    assert f"unsigned {bits}-bit" in recording.notes[-1]


@pytest.mark.parametrize(("middle", "gain"), [(512, 40), (2048, 180), (32768, 3000)])
def test_a_converters_counts_around_its_middle_stay(tmp_path, middle, gain):
    counts = middle + np.rint(PUMP * gain).astype(int)
    assert_reads(counts, tmp_path / "a.csv", as_csv("t [s],x,y,z", TIMES_S, *counts))


def test_a_given_unit_overrules_gravity(tmp_path):
    text = as_csv("t [s],x [m/s2],y [m/s2],z [m/s2]", TIMES_S, *PUMP / 10)
    assert "gravity reads 0.98" in assert_reads(PUMP * 0.980665, tmp_path / "a.csv", text).notes[0]
    assert_reads(PUMP / 10, tmp_path / "a.csv", unit="m/s2")


@pytest.mark.parametrize("unit", ["mm/s", "deg/s", "µm", "uT"])
def test_another_quantity_is_not_read_as_acceleration(tmp_path, unit):
    text = as_csv(f"t [s],X ({unit}),Y ({unit})", TIMES_S, *PUMP[:2])
    with pytest.raises(InputError, match="names an axis of acceleration"):
        read(tmp_path / "a.csv", text)
    with pytest.raises(InputError, match="which is no acceleration"):
        read(tmp_path / "a.csv", columns="t,x,y")


@pytest.mark.parametrize(
    "text",
    [
        as_csv("t [s],x,unit", TIMES_S, PUMP[0], ["g"] * ROWS),
        as_csv("Device,VB-300\nUnits,g\n\nt [s],x", TIMES_S, PUMP[0]),
        as_csv("# Sample rate: 0.4 kHz\n# Unit = g\nimu_ax", PUMP[0]),
    ],
    ids=["a column", "a preamble", "remarks"],
)
def test_a_unit_or_a_rate_that_is_stated_beside_the_table(tmp_path, text):
    assert_reads(PUMP[:1] * 9.80665, tmp_path / "a.csv", text)


@pytest.mark.parametrize(
    "times",
    [[f"{53 + row // 200}.{row % 200 * 5}" for row in range(ROWS)], 46_000.5 + np.arange(ROWS) / 200 / 86_400],
    ids=["unpadded milliseconds", "days"],
)
def test_times_that_only_look_like_seconds(tmp_path, times):
    assert assert_reads(PUMP, tmp_path / "a.csv", as_csv("time,x,y,z", times, *PUMP), at_hz=200).gaps == 0


def test_sensors_that_take_turns_with_no_key_are_refused(tmp_path):
    with pytest.raises(InputError, match="each timestamp has 2 rows that differ as several sensors"):
        read(tmp_path / "a.csv", as_csv("t [s],x,y,z", np.repeat(TIMES_S, 2), *in_turns(PUMP, FAN)))
    fast = tones(170)
    assert_reads(fast, tmp_path / "a.csv", as_csv("t [s],x,y,z", np.repeat(TIMES_S[::2], 2), *fast))

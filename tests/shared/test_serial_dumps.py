"""What a microcontroller prints, with the noise of a serial line."""

import numpy as np
import pytest

from judder.errors import InputError
from judder.inspection.overview import inspect
from judder.recordings.text import blocks
from tests.support.tones import FAN, PUMP, RATE_HZ, ROWS, TIMES_S, assert_reads, read

TIMED = "{t},{x},{y},{z}"
FORMS = {
    "equals": "millis = {t}, x = {x}, y = {y}, z = {z}",
    "plotter": "x:{x} y:{y} z:{z}",
    "tabs": "X:\t{x}\tY:\t{y}\tZ:\t{z}",
    "bars": "AcX = {x} | AcY = {y} | AcZ = {z} | Tmp = 21.5 | GyX = {g}",
    "a unit at the end": "X: {x}  Y: {y}  Z: {z}  m/s^2 ",
    "one label": "Accel: {x}, {y}, {z}",
    "two instruments": "Accel X: {x} Y: {y} Z: {z} Gyro X: {g} Y: {g} Z: {g}",
    "paragraphs": "Acceleration X: {x}, Y: {y}, Z: {z} m/s^2\nRotation X: {g}, Y: {g}, Z: {g} rad/s\nTemp: 25 degC\n",
    "titles": "Gyroscope:\n X = {g}\n Y = {g}\n Z = {g}\nAccelerometer:\n X = {x}\n Y = {y}\n Z = {z}\n",
    "titles over bare values": "-- accel --\n{x}, {y}, {z}\n-- gyro --\n{g}, {g}, {g}",
    "a line for each axis": "x={x}\ny={y}\nz={z}",
}
PREFIXES = ["{} -> ", "{} > ", "[{}] ", "[2026-05-06 {}] "]


def printed(form, prefix=""):
    """Return the text of each sample. A monitor stamps what has arrived every 32 ms."""
    lines = []
    for time_s, (x, y, z), g in zip(TIMES_S, PUMP.T, FAN[0], strict=True):
        arrived = f"09:54:{10 + time_s // 0.032 * 0.032:06.3f}"
        text = form.format(t=600_000 + time_s * 1000, x=x, y=y, z=z, g=g)
        lines.append("\n".join(prefix.format(arrived) + line for line in text.split("\n")))
    return lines


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_lines_that_name_their_values(tmp_path, form):
    text = "\r\n".join(["Booting v1.2", "MPU6050 found", *printed(form)])
    assert_reads(PUMP, tmp_path / "dump.txt", text, **{} if "millis" in form else {"rate_hz": RATE_HZ})


@pytest.mark.parametrize("prefix", PREFIXES)
@pytest.mark.parametrize(
    ("form", "columns"), [("{x},{y},{z}", "x,y,z"), ("{x} {y} {z}", "x,y,z"), ("x={x} y={y} z={z}", None)]
)
def test_a_monitors_time_is_no_column_but_gives_the_rate(tmp_path, prefix, form, columns):
    text = "\n".join([prefix.format("09:54:09.000") + "ready", *printed(form, prefix)])
    assert_reads(PUMP, tmp_path / "dump.txt", text, columns=columns)


def test_the_devices_own_time_is_preferred_to_the_monitors(tmp_path):
    text = "\n".join(["09:54:09.000 -> millis,x,y,z", *printed(TIMED, "{} -> ")])
    assert assert_reads(PUMP, tmp_path / "dump.txt", text).origin_ns == 600 * 10**9


# Each takes two lines, and returns what is left of them, and how many of their samples that spoils.
DAMAGE = {
    "garbled": lambda one, two: ([one[:-3] + "⸮" + one[-2:], two], 1),
    "a stray quote": lambda one, two: (['"' + one, two], 1),
    "cut": lambda one, two: ([one.rpartition(",")[0], two], 1),
    "its start lost": lambda one, two: ([one.partition(",")[2], two], 1),
    "joined": lambda one, two: ([one + two], 2),
    "cut and joined": lambda one, two: ([one.rpartition(",")[0] + "," + two], 2),
}


@pytest.mark.parametrize("block", [1 << 21, 3000])
@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
@pytest.mark.parametrize(
    ("form", "options"),
    [
        (TIMED, {"columns": "t,x,y,z", "time_unit": "ms"}),
        ("{x},{y},{z}", {"columns": "x,y,z", "rate_hz": RATE_HZ}),
        ("x = {x}, y = {y}, z = {z}", {"rate_hz": RATE_HZ}),
    ],
    ids=["timed", "untimed", "labelled"],
)
def test_a_broken_line_is_skipped_and_counted_and_moves_no_other_sample(
    tmp_path, monkeypatch, form, options, damage, block
):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", block)
    lines = printed(form)
    is_kept = np.ones(ROWS, bool)
    for row in reversed(range(30, ROWS, 50)):
        lines[row : row + 2], spoilt = damage(*lines[row : row + 2])
        is_kept[row : row + spoilt] = False
    recording = assert_reads(PUMP[:, is_kept], tmp_path / "dump.txt", "\n".join(lines), **options)
    counters = np.concatenate([frame.first_sample + np.arange(frame.length) for frame in recording])
    np.testing.assert_array_equal(counters, np.flatnonzero(is_kept))
    assert any(note.startswith("40 lines are garbled, cut or joined, and skipped; line 31") for note in recording.notes)
    assert inspect(recording).lines[0].hz == pytest.approx(37, abs=0.05)


def test_more_broken_lines_than_the_stated_share_are_refused(tmp_path):
    lines = [line + "⸮" * (row % 15 == 14) for row, line in enumerate(printed(TIMED))]
    with pytest.raises(
        InputError, match="133 of 2000 lines are garbled, cut or joined, and only 5% may be; line 16 has"
    ):
        read(tmp_path / "dump.txt", "\n".join(["ms,x,y,z", *lines]))


def test_a_garbled_time_or_device_costs_the_file_nothing(tmp_path):
    lines = [f"10:00:{time_s:07.4f},pump,{x}" for time_s, x in zip(TIMES_S, PUMP[0], strict=True)]
    lines[700] = lines[700].replace(":00:", ":00:⸮")
    lines[900] = lines[900].replace("pump", "pu⸮p")
    assert_reads(np.delete(PUMP[:1], 900, axis=1), tmp_path / "dump.txt", "\n".join(["time,device,x", *lines]))


def test_a_garbled_line_of_json(tmp_path):
    lines = [f'{{"time_s": {time_s}, "x": {x}}}' for time_s, x in zip(TIMES_S, PUMP[0], strict=True)]
    lines[700] = lines[700][:15] + lines[701]
    del lines[701]
    assert_reads(np.delete(PUMP[:1], [700, 701], axis=1), tmp_path / "dump.txt", "\n".join(lines))

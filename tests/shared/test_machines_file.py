import re

import pytest

from judder.errors import InputError
from judder.machines.file import read_machines
from tests.support import ROOT

(EXAMPLE,) = re.findall(r"```toml\n(.*?)```", (ROOT / "docs/machines.md").read_text(), re.DOTALL)


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "machines.toml").write_bytes(text.encode(encoding))
        return read_machines(tmp_path / "machines.toml")

    return read


@pytest.mark.parametrize(("newline", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig")])
def test_the_manuals_example(read, newline, encoding):
    machines = read(EXAMPLE.replace("\n", newline), encoding)
    pump = machines.parts_of("pump-1-de")
    assert (pump.machine, pump.place, pump.rpm, pump.zones_mm_s) == ("pump-1", "the drive end", 1480, (1.4, 2.8, 4.5))
    assert [bearing.name for bearing in pump.bearings] == ["front"]
    assert [machines.parts_of(sensor).machine for sensor in ("fan-7-in", "fan-7-out", "drone-3")] == [
        "fan-7",
        "fan-7",
        "drone-3",
    ]
    assert machines.parts_of("drone-3").is_aircraft
    assert [machines.parts_of(sensor) for sensor in ("fan-7", "pump-1", "mill-in")] == [None] * 3


def test_the_geometry_of_a_6205_gives_its_published_orders(read):
    machines = read("[machines.a]\nbearings.b = { balls = 9, ball_mm = 7.94, pitch_mm = 39.04 }")
    (bearing,) = machines.parts_of("a").bearings
    assert bearing[:4] == pytest.approx((3.585, 5.415, 2.357, 0.398), abs=1e-3)


def test_a_full_id_comes_before_a_pattern(read):
    machines = read('[machines."a*"]\nrpm = 1\n[machines.ab]\nrpm = 2')
    assert (machines.parts_of("aa").rpm, machines.parts_of("ab").rpm) == (1, 2)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("rmp = 1480", "machine a: .*unknown field `rmp`"),
        ("rpm = nan", "machine a: .*`rpm`"),
        ("rpm = 1,480", "line 2"),
        ("zones = [4, 3, 7]", "machine a: zones must be"),
        ("iso_group = 2", "machine a: .*foundation"),
        ("bearings.b = { bpfo = 88.4 }", "machine a: bearing b: .*not Hz"),
        ("bearings.b = { bpfo = 5.4, bpfi = 3.6 }", "machine a: bearing b: .*swapped"),
        ("bearings.b = { balls = 9 }", "machine a: bearing b: .*pitch_mm"),
        ("sensors.s = { bearings = ['b'] }", "machine a: sensor s: .*no bearing called b"),
        ("sensors.s = {}\n[machines.b]\nsensors.s = {}", "machine b: sensor s is already on a"),
        ("[machines.'b*']\nsensors.s = {}", r"machine b\*: sensor s: .*\{machine\}"),
    ],
)
def test_a_mistake_is_named_with_its_place(read, line, cause):
    with pytest.raises(InputError, match=f"machines.toml: .*{cause}"):
        read(f"[machines.a]\n{line}")

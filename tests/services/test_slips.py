"""A slip on the command line loses nothing."""

import json
import os

import pytest

from judder.recordings.writing import write_recording
from judder.simulation import Damage
from tests.shared.test_formats import WRITERS
from tests.support import flight, judder, refusal, write_parquet


@pytest.fixture
def recording(tmp_path):
    return write_parquet(tmp_path / "a.parquet", flight(20))


def test_a_report_replaces_only_a_report(bundle, recording, tmp_path):
    content = recording.read_bytes()
    for command in ("score", recording, "--model", bundle), ("replay", "--archive", tmp_path):
        assert "not an HTML page" in refusal(*command, "--report", recording)
    assert recording.read_bytes() == content
    for _ in range(2):
        judder("score", recording, "--model", bundle, "--report", tmp_path / "report.html")


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("score {a} --model {bundle} --report {tmp}/none/r.html", "there is no folder"),
        ("train {a} --out {a}/bundle", "is a file"),
        ("train {a} --out {tmp}/other", "not part of a bundle"),
        ("classifier --manifest {a} --model {bundle} --out {a}", "is a file"),
        ("evaluate --manifest {a} --out {a}", "is a file"),
        ("cycles {a} --out {a}", "exists already"),
        ("simulate rotor --out {a}", "exists already"),
        ("simulate rotor --out {tmp}/none/b.parquet", "there is no folder"),
        ("inject {a} --band 50,90 --out {tmp}/b.parquet", "b.anomalies.csv exists already"),
        ("augment {a} --out {tmp}/b.parquet", "b.segments.csv exists already"),
    ],
)
def test_an_output_is_checked_before_the_work(bundle, recording, tmp_path, command, cause):
    (tmp_path / "other").mkdir()
    for name in "other/network.safetensors", "b.anomalies.csv", "b.segments.csv":
        (tmp_path / name).write_text("mine")
    recording.write_text("not read before the output is checked")
    before = sorted(tmp_path.rglob("*"))
    assert cause in refusal(*command.format(a=recording, bundle=bundle, tmp=tmp_path).split())
    assert sorted(tmp_path.rglob("*")) == before


def test_an_empty_folder_costs_the_other_arguments_nothing(bundle, recording, tmp_path):
    empty = tmp_path / "empty"
    empty.mkdir()
    done = judder("score", empty, recording, "--model", bundle, expect=2)
    assert "holds no recording" in done.stderr
    assert "fine" in done.stdout
    judder(
        "train", empty, write_parquet(tmp_path / "b.parquet", flight(60)), "--from", bundle, "--out", tmp_path / "new"
    )
    assert "holds no recording" in refusal("train", empty, "--out", tmp_path / "new")


def test_names_that_are_not_utf8(bundle, tmp_path):
    folder = tmp_path / os.fsdecode(b"caf\xe9")
    folder.mkdir()
    write_recording(folder / os.fsdecode(b"\xfc.parquet"), [flight(60)])
    judder("train", folder, "--from", bundle, "--out", folder / "bundle")
    done = judder("score", folder, "--model", folder / "bundle", "--format", "jsonl", "--report", folder / "r.html")
    assert json.loads(done.stdout.splitlines()[0])["source"].endswith(r"caf\xe9/\xfc.parquet")
    for name, write in WRITERS.items():
        write(tmp_path / name)
        (tmp_path / name).rename(folder / name)
        assert json.loads(judder("inspect", folder / name, "--format", "json").stdout)["samples"] == 2048


def test_a_baseline_for_a_slightly_slower_sensor_keeps_the_network(bundle, tmp_path):
    slower = write_parquet(tmp_path / "slower.parquet", flight(90, rate_hz=720.0))
    assert "profile: 720 Hz" in judder("train", slower, "--from", bundle, "--out", tmp_path / "new").stdout
    assert (tmp_path / "new/network.safetensors").read_bytes() == (bundle / "network.safetensors").read_bytes()
    for damage, status in (None, 0), (Damage("imbalance"), 1):
        today = write_parquet(tmp_path / f"{status}.parquet", flight(20, seed=5, rate_hz=720.0, damage=damage))
        judder("score", today, "--model", tmp_path / "new", expect=status)

"""Evaluation and the papers' methods through the command line, on little simulated data."""

import json

import pytest

from judder.recordings import Recording, read_manifest
from judder.simulation import Damage
from judder.simulation.drop_tower import drop_tower_flight
from judder.units import NS_PER_S
from judder_models import api
from tests.support import flight, judder, refusal, write_parquet


def as_json(*arguments):
    return json.loads(judder(*arguments, "--format", "json").stdout)


def tables(*arguments):
    return [table["rows"] for table in as_json("reproduce", *arguments)]


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    """A manifest of three healthy flights, 0 to 2, and three with a cut blade, 3 to 5."""
    folder = tmp_path_factory.mktemp("labelled")
    lines = ["path,label"]
    for number, label in enumerate(["healthy"] * 3 + ["cut"] * 3):
        damage = Damage("cut") if label == "cut" else None
        write_parquet(folder / f"{number}.parquet", flight(50, seed=number, damage=damage))
        lines.append(f"{number}.parquet,{label}")
    (folder / "list.csv").write_text("\n".join(lines))
    return folder / "list.csv"


def test_augment_gives_a_recording_and_a_table_that_is_a_manifest(labelled, bundle, tmp_path):
    ordered = tmp_path / "ordered.parquet"
    judder("augment", "--manifest", labelled, "--out", ordered)
    entries = read_manifest(tmp_path / "ordered.segments.csv")
    assert entries[0].label == "healthy"
    assert entries[-1].label == "cut"
    results = api.score(bundle, ordered)
    assert not results[5]["alarm"]
    assert results[-1]["alarm"]
    assert "must be a new file" in refusal("augment", "--manifest", labelled, "--out", ordered)


def test_augment_can_give_each_axis_a_file(labelled, tmp_path):
    judder("augment", "--manifest", labelled, "--out", tmp_path / "apart.parquet", "--separate-axes")
    assert Recording(tmp_path / "apart-y.parquet").axes == "y"


def test_evaluate_gives_a_table_json_and_plots(tmp_path):
    write_parquet(tmp_path / "a.parquet", flight(70, seed=1))
    write_parquet(tmp_path / "b.parquet", flight(70, seed=2))
    write_parquet(tmp_path / "c.parquet", flight(70, seed=3, damage=Damage("imbalance", 0.3, onset_s=20)))
    manifest = tmp_path / "list.csv"
    manifest.write_text("path,label,from_s\na.parquet,healthy\nb.parquet,healthy\nc.parquet,imbalance,20\n")

    table = judder("evaluate", "--manifest", manifest, "--epochs", 1, "--out", tmp_path / "out").stdout
    assert [line.split()[0] for line in table.splitlines()] == ["detector", "default", "rms-limit"]
    default, rms_limit = json.loads((tmp_path / "out/figures.json").read_text())
    assert default["recall"] > 0.9 > rms_limit["recall"]
    assert default["false_incidents_per_hour"] == 0
    assert 0 < default["median_delay_s"] < 6
    for picture in "roc.png", "scores.png":
        assert (tmp_path / "out" / picture).read_bytes().startswith(b"\x89PNG")


def test_evaluate_takes_a_trained_bundle(labelled, bundle):
    rows = as_json("evaluate", "--manifest", labelled, "--model", bundle)
    assert [row["detector"] for row in rows] == [str(bundle), "rms-limit"]


def test_evaluate_takes_the_papers_detectors(labelled):
    names = ["uav-paper", "isolation-forest", "one-class-svm"]
    detectors = [f"--detector={name}" for name in names]
    rows = as_json("evaluate", "--manifest", labelled, *detectors, "--epochs=1")
    assert [row["detector"] for row in rows] == [*names, "rms-limit"]
    assert min(row["auroc"] for row in rows) > 0.8


def test_evaluate_needs_labels(tmp_path):
    manifest = tmp_path / "list.csv"
    manifest.write_text("path\na.parquet\n")
    assert "no label" in refusal("evaluate", "--manifest", manifest)


def test_the_uav_tables(labelled):
    by_severity, ablation, _, by_label = tables("uav", "--manifest", labelled, "--epochs", 1)
    assert len(by_severity) == 8
    assert len(ablation) == 3
    assert list(by_label[0]) == ["detector", "precision", "recall", "f1", "auroc", "misses", "misses_at_0.99"]
    assert list(by_severity[0]) == [*by_label[0], "paper"]
    f1_by_detector = {row["detector"]: row["f1"] for row in by_label}
    assert f1_by_detector["default, fault"] == 1


def test_the_selective_embedding_tables(labelled):
    options = "--window=512", "--epochs=2", "--seeds=1"
    by_domain, confusion, by_run, _ = tables("selective-embedding", "--manifest", labelled, *options)
    assert [row["loading"] for row in by_domain] == ["x", "y", "z", "parallel", "selective", "selective, all axes vote"]
    assert list(by_domain[0]) == [*by_run[0], "paper"]
    assert by_run[-1]["f1"] > 0.9
    assert confusion[0]["as cut"] + confusion[0]["as healthy"] == 3 * 78  # each window is tested once


def test_a_classifier_names_the_fault_in_a_summary(labelled, bundle, tmp_path):
    judder("classifier", "--manifest", labelled, "--model", bundle, "--out", tmp_path, "--window=1024", "--epochs=8")
    summary = judder("score", "--model", tmp_path, labelled.parent / "5.parquet", expect=1).stdout
    assert "classified as cut" in summary


@pytest.fixture(scope="module")
def tower(tmp_path_factory):
    """A folder with a bundle for cycles, a clean flight, and another flight with an injected anomaly."""
    folder = tmp_path_factory.mktemp("tower")
    flights = [drop_tower_flight(n, start_ns=n * 10 * NS_PER_S, free_s=2.0 if n == 3 else None) for n in range(41)]
    # Training reads a whole file for each of its cycles, so one long file would be slow.
    files = [write_parquet(folder / f"from-{n}.parquet", *flights[n : n + 3]) for n in range(0, len(flights), 3)]
    listed = judder("cycles", *files, "--where", "free_fall_s>3", "--out", folder / "long.csv")
    assert "40 of 41" in listed.stderr

    options = "--detector=cycles", "--epochs=1", "--search=1"
    trained = judder("train", "--manifest", folder / "long.csv", *options, "--out", folder / "model")
    assert "each cycle" in trained.stdout

    judder("simulate", "drop-tower", "--seconds", 10, "--seed", 6, "--out", folder / "clean.parquet")
    judder("simulate", "drop-tower", "--seconds", 10, "--seed", 5, "--out", folder / "new.parquet")
    anomaly = "--band=1800,2100", "--strength=15", "--within=2,5"
    judder("inject", folder / "new.parquet", *anomaly, "--out", folder / "injected.parquet")
    return folder


def test_an_injected_anomaly_is_found_where_its_table_says(tower):
    (truth,) = read_manifest(tower / "injected.anomalies.csv")
    clean, injected = api.score(tower / "model", tower / "clean.parquet", tower / "injected.parquet")
    assert clean["verdict"] == "normal"
    assert injected["verdict"] == "fault"
    (region,) = injected["regions"]
    assert injected["start_s"] + region["from_s"] == pytest.approx(truth.from_s, abs=0.15)
    assert region["band_hz"] == pytest.approx([1800, 2100], abs=160)


def test_a_report_on_a_cycle_shows_its_spectrogram(tower, tmp_path):
    report = tmp_path / "report.html"
    judder("score", "--model", tower / "model", tower / "injected.parquet", "--report", report, expect=4)
    assert "Spectrogram and its reconstruction" in report.read_text()


def test_a_live_cycle_gets_the_score_of_its_file(tower, cluster):
    for service in "features", "scorer":
        cluster.serve(service, "--model", tower / "model", wait=False)
    cluster.run("play", tower / "clean.parquet", tower / "injected.parquet", "--sensor", "tower", "--speed", 0)
    clean, injected = cluster.results("tower", 2)
    (from_file,) = api.score(tower / "model", tower / "injected.parquet")
    assert clean["score"] < 1
    assert injected["score"] == pytest.approx(from_file["score"], rel=1e-3)


def test_the_drop_tower_table():
    (rows,) = tables("drop-tower", "--flights", 30, "--epochs", 1, "--strength", 20)
    assert rows[-1]["detector"] == "cycles"
    assert rows[-1]["masking"]
    assert rows[-1]["f1"] > 0.9
    assert rows[-1]["precision"] == 1  # so no clean cycle is flagged

"""The papers' methods through the command line, on little simulated data."""

import json

import pytest
import torch

from judder.recordings import Recording, read_manifest
from judder.simulation import Damage
from judder.simulation.drop_tower import drop_tower_flight
from judder_models.bundle import Bundle
from judder_models.networks.cycle_autoencoder import mask
from judder_models.networks.optimisation import Schedule
from judder_models.scoring.scorer import Model, score_frames
from judder_models.training.corpus import Material
from judder_models.training.trainer import train
from tests.support import flight, judder, refusal, scored, write_parquet


def tables(*arguments):
    return [table["rows"] for table in json.loads(judder("reproduce", *arguments, "--format", "json").stdout)]


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("labelled"), ["path,label"]
    for n, damage in enumerate([None, None, None, Damage("cut"), Damage("cut"), Damage("cut")]):
        write_parquet(folder / f"{n}.parquet", flight(50, seed=n, damage=damage))
        rows.append(f"{n}.parquet,{'cut' if damage else 'healthy'}")
    (folder / "list.csv").write_text("\n".join(rows))
    return folder / "list.csv"


@pytest.mark.parametrize("name", ["cnn-bigru-ssm-ae", "cnn-ae", "cnn-bigru-ae", "lstm-ae"])
def test_each_autoencoder_can_be_trained_saved_and_scored(name, tmp_path):
    train([Material("r", [flight(60)].copy)], detector=name, schedule=Schedule(epochs=1, steps=10)).save(tmp_path)
    assert next(score_frames([flight(20, damage=Damage("cut", 2))], Model(Bundle.load(tmp_path)))).incidents


def test_augment_gives_a_recording_and_a_table_that_is_a_manifest(labelled, bundle, tmp_path):
    judder("augment", "--manifest", labelled, "--out", tmp_path / "ordered.parquet")
    entries, results = read_manifest(tmp_path / "ordered.segments.csv"), scored(bundle, tmp_path / "ordered.parquet")
    assert (entries[0].label, entries[-1].label) == ("healthy", "cut")
    assert (results[5]["alarm"], results[-1]["alarm"]) == (False, True)
    assert "must be a new file" in refusal("augment", "--manifest", labelled, "--out", tmp_path / "ordered.parquet")
    judder("augment", "--manifest", labelled, "--out", tmp_path / "apart.parquet", "--separate-axes")
    assert Recording(tmp_path / "apart-y.parquet").axes == "y"


def test_evaluate_takes_the_papers_detectors(labelled):
    names = ["uav-paper", "isolation-forest", "one-class-svm"]
    rows = json.loads(
        judder(
            "evaluate", "--manifest", labelled, *(f"--detector={n}" for n in names), "--epochs=1", "--format=json"
        ).stdout
    )
    assert [row["detector"] for row in rows] == [*names, "rms-limit"]
    assert min(row["auroc"] for row in rows) > 0.8


def test_the_uav_tables(labelled):
    by_severity, ablation, _, by_label = tables("uav", "--manifest", labelled, "--epochs", 1)
    assert (len(by_severity), len(ablation)) == (8, 3)
    assert {row["detector"]: row["f1"] for row in by_label}["default, fault"] == 1


def test_the_classifier_and_its_tables(labelled, bundle, tmp_path):
    by_domain, confusion, by_run, _ = tables(
        "selective-embedding", "--manifest", labelled, "--window=512", "--epochs=2", "--seeds=1"
    )
    assert [row["loading"] for row in by_domain][:5] == ["x", "y", "z", "parallel", "selective"]
    assert (by_run[-1]["f1"] > 0.9, confusion[0]["as cut"] + confusion[0]["as healthy"]) == (True, 3 * 78)
    judder("classifier", "--manifest", labelled, "--model", bundle, "--out", tmp_path, "--window=1024", "--epochs=8")
    assert "classified as cut" in judder("score", "--model", tmp_path, labelled.parent / "5.parquet", expect=1).stdout


def test_masking_hides_one_band_and_one_stretch_of_time():
    torch.manual_seed(1)
    images = torch.rand(2, 1, 64, 100)
    hidden = (mask(images) != images)[:, 0]
    rows, columns = hidden[0].all(dim=1), hidden[0].all(dim=0)
    assert (0 < rows.sum() <= 10, 0 < columns.sum() <= 15, hidden[1].any()) == (True, True, False)
    assert hidden[0].equal(rows[:, None] | columns)


def test_cycle_mode_from_catalogue_to_a_live_result(cluster, tmp_path):
    flights = [drop_tower_flight(n, start_ns=n * 10**10, free_s=2.0 if n == 3 else None) for n in range(41)]
    day, model = write_parquet(tmp_path / "day.parquet", *flights), tmp_path / "model"
    assert "40 of 41" in judder("cycles", day, "--where", "free_fall_s>3", "--out", tmp_path / "long.csv").stderr
    assert (
        "each cycle"
        in judder(
            "train",
            "--manifest",
            tmp_path / "long.csv",
            "--detector=cycles",
            "--epochs=3",
            "--search=1",
            "--out",
            model,
        ).stdout
    )

    judder("simulate", "drop-tower", "--seconds", 10, "--seed", 5, "--out", tmp_path / "new.parquet")
    options = "--band", "1800,2100", "--strength", 15, "--within", "2,5", "--out", tmp_path / "marked.parquet"
    judder("inject", tmp_path / "new.parquet", *options)
    (result,), (truth,) = scored(model, tmp_path / "marked.parquet"), read_manifest(tmp_path / "marked.anomalies.csv")
    (region,) = result["regions"]
    assert (result["verdict"], result["start_s"] + region["from_s"]) == ("fault", pytest.approx(truth.from_s, abs=0.15))
    assert region["band_hz"] == pytest.approx([1800, 2100], abs=160)
    judder("score", "--model", model, tmp_path / "marked.parquet", "--report", tmp_path / "report.html", expect=4)
    assert "Spectrogram and its reconstruction" in (tmp_path / "report.html").read_text()

    for service in "features", "scorer":
        cluster.serve(service, "--model", model, wait=False)
    judder("simulate", "drop-tower", "--seconds", 10, "--seed", 6, "--out", tmp_path / "clean.parquet")
    cluster.run("play", tmp_path / "clean.parquet", tmp_path / "marked.parquet", "--sensor", "tower", "--speed", 0)
    clean, marked = cluster.results("tower", 2)
    assert (clean["score"] < 1, marked["score"]) == (True, pytest.approx(result["score"], rel=1e-3))


def test_the_drop_tower_table():
    (rows,) = tables("drop-tower", "--flights", 30, "--epochs", 1, "--strength", 20)
    assert [(row["detector"], row["masking"]) for row in rows][-1] == ("cycles", True)
    assert rows[-1]["f1"] > 0.9

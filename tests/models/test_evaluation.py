import json
from pathlib import Path

import pytest
from msgspec.structs import replace

from judder.errors import InputError
from judder.recordings import Entry
from judder.simulation import Damage
from judder_models.research.evaluation.figures import Outcome
from judder_models.research.evaluation.protocol import check_apart, split
from judder_models.scoring.scorer import score_frames
from tests.support import flight, judder, refusal, write_parquet


def test_figures_of_a_worked_example(model):
    template = next(score_frames([flight(2)], model)).results[0]
    scores, alarms = [0.2, 0.4, 1.5, 0.6, 0.5, 2.0, 3.0, 4.0], [0, 0, 1, 0, 0, 0, 1, 1]
    results = [
        replace(
            template,
            start_ns=i * 10**9,
            end_ns=(i + 1) * 10**9,
            score=s,
            verdict="fault" if s > 1 else "normal",
            alarm=bool(a),
        )
        for i, (s, a) in enumerate(zip(scores, alarms, strict=True))
    ]
    outcome = Outcome("d")
    outcome.add(Entry(Path(), label="healthy", to_s=4), results, 0)
    outcome.add(Entry(Path(), label="cut", from_s=4), results, 0)
    figures = outcome.figures()
    assert (figures.auroc, figures.precision, figures.recall, figures.f1) == (14 / 16, 0.75, 0.75, 0.75)
    assert (figures.false_incidents_per_hour, figures.median_delay_s, figures.caught) == (900, 3, 1)


def test_no_recording_is_both_trained_and_tested_on():
    entries = [Entry(Path(str(n)), f"day {n // 2}", "healthy") for n in range(6)] + [Entry(Path("bad"), "day 0", "cut")]
    assert split(entries) == (entries[:4], entries[4:])
    check_apart([Entry(Path("a"), to_s=10)], [Entry(Path("a"), from_s=10)])
    with pytest.raises(InputError, match="both trained and tested"):
        check_apart([Entry(Path("a"), to_s=11)], [Entry(Path("a"), from_s=10)])


def test_evaluate_gives_a_table_json_and_plots(tmp_path, bundle):
    for name, seed, damage in ("a", 1, None), ("b", 2, None), ("c", 3, Damage("imbalance", 0.3, onset_s=20)):
        write_parquet(tmp_path / f"{name}.parquet", flight(70, seed=seed, damage=damage))
    manifest = tmp_path / "list.csv"
    manifest.write_text("path,label,from_s\na.parquet,healthy\nb.parquet,healthy\nc.parquet,imbalance,20\n")
    done = judder("evaluate", "--manifest", manifest, "--epochs", 1, "--out", tmp_path / "out")
    ours, plain = json.loads((tmp_path / "out/figures.json").read_text())
    assert [line.split()[0] for line in done.stdout.splitlines()] == ["detector", "default", "rms-limit"]
    assert ours["recall"] > 0.9 > plain["recall"]
    assert ours["false_incidents_per_hour"] == 0 < ours["median_delay_s"] < 6
    assert (tmp_path / "out/roc.png").read_bytes().startswith(b"\x89PNG")
    assert (
        len(json.loads(judder("evaluate", "--manifest", manifest, "--model", bundle, "--format", "json").stdout)) == 2
    )
    manifest.write_text("path\na.parquet\n")
    assert "no label" in refusal("evaluate", "--manifest", manifest)

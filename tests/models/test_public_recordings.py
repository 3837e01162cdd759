"""Floors under the figures of docs/detection.md. They leave room for another processor's rounding in training."""

import numpy as np
import pytest
from scipy.signal import welch

from judder.recordings import Recording
from judder_models.scoring.scorer import Model
from judder_models.training.corpus import TrainingSource
from judder_models.training.trainer import train
from tests.support import DATA, needs_recordings
from tests.support.scoring import QUICK, last_incidents, run
from tests.support.tasks import Fold, grade, mean_of

pytestmark = needs_recordings
FLOORS = {
    "propeller-own": {"auroc": 0.97, "recall": 0.74, "novelty_auroc": 0.99, "noticed": 0.93},
    "propeller-unseen": {"auroc": 0.85, "recall": 0.53},
    "fan-own": {"novelty_auroc": 0.98, "noticed": 0.85},
    "flights-unseen": {"auroc": 0.99, "recall": 0.98},
    "bearings": {"auroc": 0.99, "recall": 0.95},
    "cooler-fan": {"recall": 0.7},
}
CEILINGS = {"false": 0.01, "noticed_false": 0.05, "false_alarms": 0, "blind": 0.02}
HIGHER_CEILINGS = {
    "propeller-unseen": {"false": 0.02, "noticed_false": 0.1, "false_alarms": 0.03},
    "bearings": {"noticed_false": 0.2},
}


@pytest.mark.parametrize("task", FLOORS)
def test_the_headline_figures_hold(task):
    grades = []
    for fold in map(Fold.read, sorted((DATA / "tasks" / task).iterdir())):
        model = Model(train(fold.sources))
        grades.append(grade(fold, lambda frames, model=model: run(model, *frames).results))
    figures = mean_of(grades)._asdict()
    assert {name: figures[name] for name, floor in FLOORS[task].items() if figures[name] < floor} == {}
    ceilings = CEILINGS | HIGHER_CEILINGS.get(task, {})
    assert {name: figures[name] for name, ceiling in ceilings.items() if figures[name] > ceiling} == {}


def band_db(frames, band_hz):
    hz, density = welch(np.hstack([frame.samples[0] for frame in frames]), frames[0].rate_hz, nperseg=8192)
    return 10 * np.log10(density[(hz >= band_hz[0]) & (hz <= band_hz[1])].sum())


def test_the_evidence_on_seeded_bearing_faults_is_true():
    folder = DATA / "recordings/cwru"
    healthy = list(Recording(folder / "normal-load0.parquet"))
    model = Model(train([TrainingSource("normal", healthy.copy)], schedule=QUICK))
    causes = []
    for path in sorted(folder.glob("[bio]*.parquet")):
        frames = list(Recording(path))
        for evidence in [incident.evidence for incident in last_incidents(run(model, *frames).incidents)]:
            true_db = band_db(frames, evidence.band_hz) - band_db(healthy, evidence.band_hz)
            assert evidence.rise_db == pytest.approx(true_db, abs=3), path.name
            causes.append(evidence.cause)
    assert set(causes) <= {None, "a bearing or gear defect"}
    assert len(causes) >= 22
    assert causes.count("a bearing or gear defect") >= 12

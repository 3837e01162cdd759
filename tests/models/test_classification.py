from pathlib import Path

import numpy as np
import pytest

from judder.messages.frames import Frame
from judder.recordings import Entry
from judder.simulation import Damage
from judder_models.bundle import Bundle
from judder_models.diagnosis.classifier import attach
from judder_models.diagnosis.examples import gather, views
from judder_models.networks.optimisation import Schedule
from judder_models.research.papers.selective_embedding import splits
from judder_models.scoring.scorer import Model, score_frames
from tests.support import flight

KNOWN = {"healthy": None, "tape": Damage("imbalance", 0.4), "loose": Damage("looseness", 1.0)}


def test_no_sample_is_shared_between_splits(model):
    count = 20_000
    ramps = [
        Frame("s", 0, 0, 800.0, "xyz", np.tile(np.arange(count, dtype="f4") + n * count, (3, 1))) for n in range(8)
    ]
    for ramp in ramps:
        ramp.samples[:, ::1000] = 0  # each window's first sample, against which the others show their position
    examples = gather(
        [(Entry(Path(str(n)), label="ab"[n % 2]), [ramp]) for n, ramp in enumerate(ramps)], model.profile, 1000
    )
    positions = np.rint(examples.windows[:, 0, 1:] - examples.windows[:, 0, :1]).astype(int)
    assert len(np.unique(positions)) == positions.size == 8 * 20 * 999
    for folds in examples.domains, examples.runs:
        assert np.sum([test for *_, test in splits(folds)], axis=0).tolist() == [1] * 160
        assert all((np.sum(parts, axis=0) == 1).all() for parts in splits(folds))
    assert all(len(set(examples.runs[positions[:, 0] // count == n])) == 1 for n in range(8))


def test_selective_embedding_leaves_windows_unchanged():
    windows = np.random.default_rng(0).normal(size=(5, 3, 64)).astype(np.float32)
    np.testing.assert_array_equal(views(windows, "selective", "xyz")[:, :, 0], windows)
    np.testing.assert_array_equal(views(windows, "selective", "xyz", [True, False, True])[:, :, 0], windows[:, [0, 2]])
    assert not views(windows, "y", "xyz", [True, False, True]).any()


@pytest.fixture(scope="module")
def naming(bundle, tmp_path_factory):
    plain = Bundle.load(bundle)
    recordings = [(Entry(Path(label), label=label), [flight(100, throttle=60, damage=d)]) for label, d in KNOWN.items()]
    taught = attach(plain, gather(recordings, plain.card.profile, 1024), "selective", Schedule(epochs=12))
    taught.save(folder := tmp_path_factory.mktemp("naming"))
    return Model(Bundle.load(folder))


@pytest.mark.parametrize(
    ("damage", "label"),
    [(KNOWN["tape"], "tape"), (KNOWN["loose"], "loose"), (Damage("bearing"), "unknown"), (Damage("cut"), "unknown")],
)
def test_an_incident_gets_its_name_or_is_called_unknown(naming, damage, label):
    (incident,) = next(score_frames([flight(20, seed=7, throttle=60, damage=damage)], naming)).incidents
    assert incident.diagnosis.label == label
    assert label == "unknown" or incident.diagnosis.confidence > 0.6

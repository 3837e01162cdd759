from pathlib import Path

import numpy as np
import pytest

from judder.messages.frames import Frame
from judder.recordings import Entry
from judder.simulation import Damage
from judder_models.bundle import Bundle
from judder_models.diagnosis.classifier import attach
from judder_models.diagnosis.examples import gather_examples, views_of
from judder_models.networks.optimisation import Schedule
from judder_models.research.papers.selective_embedding import splits
from judder_models.scoring.scorer import Model, score_frames
from tests.support import flight

KNOWN = {"healthy": None, "tape": Damage("imbalance", 0.4), "loose": Damage("looseness", 1.0)}


def numbered_recording(number, *, length, window_samples):
    """Each sample is its own serial number, except that each window starts with 0, which reveals the mean."""
    serial_numbers = number * length + np.arange(length, dtype=np.float32)
    serial_numbers[::window_samples] = 0
    frame = Frame("s", 0, 0, 800.0, "xyz", np.tile(serial_numbers, (3, 1)))
    return Entry(Path(str(number)), label="ab"[number % 2]), [frame]


def serial_numbers_of(examples):
    x = examples.windows[:, 0]
    return np.rint(x[:, 1:] - x[:, :1]).astype(int)


def test_no_sample_is_shared_between_splits(model):
    length = 20_000
    recordings = [numbered_recording(number, length=length, window_samples=1000) for number in range(8)]
    examples = gather_examples(recordings, model.profile, 1000)
    serial_numbers = serial_numbers_of(examples)
    assert len(np.unique(serial_numbers)) == serial_numbers.size == 8 * 20 * 999

    for folds in examples.domains, examples.run_folds:
        times_tested = np.sum([split.test for split in splits(folds)], axis=0)
        assert times_tested.tolist() == [1] * 160
        for split in splits(folds):
            assert np.sum([split.training, split.validation, split.test], axis=0).tolist() == [1] * 160

    recording_numbers = serial_numbers[:, 0] // length
    for number in range(8):
        assert len(set(examples.run_folds[recording_numbers == number])) == 1


def test_a_long_recording_gives_an_even_sample_of_its_windows(model):
    recordings = [numbered_recording(number, length=30_000, window_samples=100) for number in range(2)]
    examples = gather_examples(recordings, model.profile, 100)
    starts = serial_numbers_of(examples)[examples.classes == 0, 0] - 1
    assert starts.tolist() == list(range(0, 30_000, 200))


def test_selective_embedding_leaves_windows_unchanged():
    windows = np.random.default_rng(0).normal(size=(5, 3, 64)).astype(np.float32)
    np.testing.assert_array_equal(views_of(windows, "selective", "xyz")[:, :, 0], windows)
    np.testing.assert_array_equal(
        views_of(windows, "selective", "xyz", [True, False, True])[:, :, 0], windows[:, [0, 2]]
    )
    assert not views_of(windows, "y", "xyz", [True, False, True]).any()


@pytest.fixture(scope="module")
def with_classifier(bundle, tmp_path_factory):
    plain = Bundle.load(bundle)
    recordings = [
        (Entry(Path(label), label=label), [flight(100, throttle=60, damage=damage)]) for label, damage in KNOWN.items()
    ]
    examples = gather_examples(recordings, plain.card.profile, 1024)
    folder = tmp_path_factory.mktemp("with-classifier")
    attach(plain, examples, "selective", Schedule(epochs=12)).save(folder)
    return Model(Bundle.load(folder))


@pytest.mark.parametrize(
    ("damage", "label"),
    [(KNOWN["tape"], "tape"), (KNOWN["loose"], "loose"), (Damage("bearing"), "unknown"), (Damage("cut"), "unknown")],
)
def test_an_incident_gets_its_name_or_is_called_unknown(with_classifier, damage, label):
    (incident,) = next(score_frames([flight(20, seed=7, throttle=60, damage=damage)], with_classifier)).incidents
    assert incident.diagnosis.label == label
    if label != "unknown":
        assert incident.diagnosis.confidence > 0.6

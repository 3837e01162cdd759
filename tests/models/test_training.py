import shutil
from itertools import product

import numpy as np
import pytest
import safetensors.numpy
import torch
from msgspec.structs import replace

from judder.errors import DamagedDataError, InputError, TooLittleDataError
from judder.moments import Span
from judder.simulation import spoil
from judder.windowing.profile import Profile
from judder_models.bundle import Bundle
from judder_models.networks.optimisation import Schedule, optimise
from judder_models.training import corpus
from judder_models.training.corpus import TrainingSource, collect
from judder_models.training.trainer import train
from tests.support import flight

PROFILE = Profile.for_rate(800.0, "xyz")


def spans_of(windows):
    return [Span(item.window.start_ns, item.window.end_ns) for item in windows.features]


def test_the_seed_decides_the_bundle():
    sources = [TrainingSource("flight", [flight(40)].copy)]
    ids = [train(sources, schedule=Schedule(epochs=1, steps_per_epoch=3, seed=seed)).card.id for seed in (1, 1, 2)]
    assert ids[0] == ids[1] != ids[2]


def test_training_stops_early_and_keeps_the_best_weights():
    network = torch.nn.Linear(1, 1, bias=False)
    epochs = []
    torch.nn.init.zeros_(network.weight)

    def loss(target):
        return (network.weight - target).abs().sum()

    schedule = Schedule(epochs=1000, steps_per_epoch=10, learning_rate=0.01, patience=2)
    optimise(network, loss, iter(lambda: 5.0, None), [0.3], schedule, lambda epoch, *_: epochs.append(epoch))
    assert (epochs[-1], network.weight.item()) == (5, pytest.approx(0.3, abs=0.01))


def test_held_out_time_shares_no_sample_with_training():
    windows = collect([TrainingSource("flight", [flight(120)].copy)], PROFILE, 0)
    held_out = windows.division().held_out
    held_out_spans = spans_of(windows.where(held_out))
    training_spans = spans_of(windows.where(windows.apart_from(held_out)))
    assert len(held_out_spans) > 30
    assert len(training_spans) > 30
    assert not any(one.overlaps(other) for one, other in product(held_out_spans, training_spans))


def test_a_window_stands_for_the_time_that_its_sensor_really_takes():
    """Three windows in a burst every twenty minutes; and two flights with a night between them."""
    frame = flight(2.56, throttle=50)
    bursts = [replace(frame, start_ns=frame.start_ns + n * 1200 * 10**9) for n in range(30)]
    assert collect([TrainingSource("bursts", bursts.copy)], PROFILE, 0).seconds_per_window() == pytest.approx(
        400, rel=0.05
    )
    flights = [TrainingSource(str(n), [replace(flight(60), start_ns=n * 86_400 * 10**9)].copy) for n in range(2)]
    assert collect(flights, PROFILE, 0).seconds_per_window() == pytest.approx(0.64, rel=0.05)


def test_groups_are_held_out_whole():
    windows = collect([TrainingSource(str(n), [flight(10)].copy, group) for n, group in enumerate("abab")], PROFILE, 0)
    np.testing.assert_array_equal(windows.division().folds, windows.source_numbers % 2)


def test_a_long_recording_is_sampled_evenly_in_bounded_memory(monkeypatch):
    monkeypatch.setattr(corpus, "_KEPT_RUNS", 10)
    windows = collect([TrainingSource("flight", [flight(600)].copy)], PROFILE, 0)
    indices = np.array([item.window.index for item in windows.features])
    assert len(indices) <= 160 < windows.sources[0].windows / 5
    assert indices.min() < 300 < 600 < indices.max()
    assert [item.window.follows for item in windows.features][1:] == (np.diff(indices) == 1).tolist()


def test_too_short_a_recording_is_refused():
    with pytest.raises(TooLittleDataError, match="at least 9"):
        train([TrainingSource("flight", [flight(3)].copy)])


def test_a_recording_of_a_broken_sensor_is_refused_with_its_problem():
    with pytest.raises(TooLittleDataError, match="z is flat"):
        train([TrainingSource("flight", spoil(flight(30), "stuck-axis").copy)])


def test_a_loaded_baseline_is_written_back_unchanged(bundle, model):
    stored = Bundle.load(bundle).baseline
    del stored["rms_limit_ms2"]
    written = model.detector.baseline.as_arrays(model.profile) | model.sensor_baseline.as_arrays()
    assert safetensors.numpy.save(written) == safetensors.numpy.save(stored)


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("network.safetensors", lambda data: data[:-1] + bytes([data[-1] ^ 1]), "checksum"),
        ("baseline.safetensors", lambda data: data[:20], "checksum"),
        ("bundle.json", lambda data: data[:50], "truncated"),
        ("bundle.json", lambda data: data.replace(b"800.0", b"900.0"), "changed after training"),
    ],
)
def test_a_damaged_bundle_is_refused(bundle, tmp_path, name, damage, cause):
    copy = shutil.copytree(bundle, tmp_path / "copy")
    (copy / name).write_bytes(damage((copy / name).read_bytes()))
    with pytest.raises(DamagedDataError, match=cause):
        Bundle.load(copy)


def test_a_bundle_that_lacks_a_file_is_refused(bundle, tmp_path):
    copy = shutil.copytree(bundle, tmp_path / "copy")
    (copy / "baseline.safetensors").unlink()
    with pytest.raises(DamagedDataError, match=r"baseline\.safetensors is missing"):
        Bundle.load(copy)


def test_a_bundle_of_a_later_release_is_refused(bundle, tmp_path):
    card = shutil.copytree(bundle, tmp_path / "copy") / "bundle.json"
    card.write_bytes(card.read_bytes().replace(b'"v": 2', b'"v": 7'))
    with pytest.raises(InputError, match="version 7"):
        Bundle.load(card.parent)

import shutil

import numpy as np
import pytest
import torch
from msgspec.structs import replace

from judder.errors import InputError
from judder.simulation import spoil
from judder.windowing.profile import Profile
from judder_models.bundle import Bundle
from judder_models.networks.optimisation import Schedule, optimise
from judder_models.training import corpus
from judder_models.training.corpus import Material, collect
from judder_models.training.trainer import train
from tests.support import flight

PROFILE = Profile.for_rate(800.0, "xyz")


def test_the_seed_decides_the_bundle():
    materials = [Material("flight", [flight(40)].copy)]
    ids = [train(materials, schedule=Schedule(epochs=1, steps=3, seed=seed)).card.id for seed in (1, 1, 2)]
    assert ids[0] == ids[1] != ids[2]


def test_training_stops_early_and_keeps_the_best_weights():
    network, epochs = torch.nn.Linear(1, 1, bias=False), []
    torch.nn.init.zeros_(network.weight)

    def loss(target):
        return (network.weight - target).abs().sum()

    schedule = Schedule(epochs=1000, steps=10, learning_rate=0.01, patience=2)
    optimise(network, loss, iter(lambda: 5.0, None), [0.3], schedule, lambda epoch, *_: epochs.append(epoch))
    assert (epochs[-1], network.weight.item()) == (5, pytest.approx(0.3, abs=0.01))


def test_held_out_time_shares_no_sample_with_training():
    windows = collect([Material("flight", [flight(120)].copy)], PROFILE, 0)
    held_out = windows.division().held_out
    held, training = (windows.where(mask).features for mask in (held_out, windows.apart_from(held_out)))
    assert min(len(held), len(training)) > 30
    assert all(
        a.window.end_ns <= b.window.start_ns or b.window.end_ns <= a.window.start_ns for a in held for b in training
    )


def test_a_window_stands_for_the_time_that_its_sensor_really_takes():
    """Three windows in a burst every twenty minutes; and two flights with a night between them."""
    frame = flight(2.56, throttle=50)
    bursts = [replace(frame, start_ns=frame.start_ns + n * 1200 * 10**9) for n in range(30)]
    assert collect([Material("bursts", bursts.copy)], PROFILE, 0).seconds_per_window() == pytest.approx(400, rel=0.05)
    flights = [Material(str(n), [replace(flight(60), start_ns=n * 86_400 * 10**9)].copy) for n in range(2)]
    assert collect(flights, PROFILE, 0).seconds_per_window() == pytest.approx(0.64, rel=0.05)


def test_groups_are_held_out_whole():
    windows = collect([Material(str(n), [flight(10)].copy, group) for n, group in enumerate("abab")], PROFILE, 0)
    np.testing.assert_array_equal(windows.division().folds, windows.source_numbers % 2)


def test_a_long_recording_is_sampled_evenly_in_bounded_memory(monkeypatch):
    monkeypatch.setattr(corpus, "_KEPT_RUNS", 10)
    windows = collect([Material("flight", [flight(600)].copy)], PROFILE, 0)
    indices = np.array([item.window.index for item in windows.features])
    assert len(indices) <= 160 < windows.sources[0].windows / 5
    assert indices.min() < 300 < 600 < indices.max()
    assert [item.window.follows for item in windows.features][1:] == (np.diff(indices) == 1).tolist()


@pytest.mark.parametrize(
    ("frames", "cause"), [([flight(3)], "at least 9"), (spoil(flight(30), "stuck-axis"), "z is flat")]
)
def test_data_that_cannot_make_a_baseline_is_refused(frames, cause):
    with pytest.raises(InputError, match=cause):
        train([Material("flight", frames.copy)])


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("network.safetensors", lambda data: data[:-1] + bytes([data[-1] ^ 1]), "checksum"),
        ("baseline.safetensors", lambda data: data[:20], "checksum"),
        ("bundle.json", lambda data: data[:50], "truncated"),
        ("bundle.json", lambda data: data.replace(b"800.0", b"900.0"), "changed after training"),
        ("bundle.json", lambda data: data.replace(b'"v": 2', b'"v": 7'), "version 7"),
    ],
)
def test_a_damaged_bundle_is_refused(bundle, tmp_path, name, damage, cause):
    copy = shutil.copytree(bundle, tmp_path / "copy")
    (copy / name).write_bytes(damage((copy / name).read_bytes()))
    with pytest.raises(InputError, match=cause):
        Bundle.load(copy)

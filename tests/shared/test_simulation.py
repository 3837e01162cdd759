import numpy as np
import pytest

from judder.dsp import spectrogram
from judder.simulation import Damage, Rotor
from judder.simulation.rotor import LSB_MS2
from tests.support import flight


def lines(frame):
    """The x axis' spectrum after spin-up, in bins of 1 Hz."""
    return np.sqrt((spectrogram(frame.samples[0, 1600:], segment_samples=800) ** 2).mean(axis=1))


def test_the_shaft_line_follows_throttle_and_grows_with_speed():
    slow = lines(flight(10, throttle=50, damage=Damage("imbalance")))
    fast = lines(flight(10, throttle=100, damage=Damage("imbalance")))
    assert slow.argmax() == pytest.approx(58, abs=2)
    assert fast.argmax() == pytest.approx(80, abs=3)
    assert fast.max() > 1.5 * slow.max()


def test_imbalance_raises_the_first_order_and_a_cut_raises_the_floor_too():
    healthy = lines(flight(10, throttle=60))
    unbalanced = lines(flight(10, throttle=60, damage=Damage("imbalance")))
    cut = lines(flight(10, throttle=60, damage=Damage("cut")))
    assert unbalanced[55:70].max() > 5 * healthy[55:70].max()
    assert np.median(unbalanced) < 1.1 * np.median(healthy) < np.median(cut) / 3


def test_damage_grows_from_its_onset():
    healthy = flight(30, throttle=60).samples
    failing = flight(30, throttle=60, damage=Damage("scratch", onset_s=10, growth_s=20)).samples
    np.testing.assert_array_equal(failing[:, :8000], healthy[:, :8000])
    assert failing[0, 8000:12000].std() < failing[0, 14000:18000].std() < failing[0, 20000:].std()


def test_a_run_is_quantised_and_independent_of_how_it_is_cut():
    rotor = Rotor(3)
    parts = np.concatenate([rotor.run(1, 50).samples for _ in range(4)], axis=1)
    whole = Rotor(3).run(4, 50).samples
    np.testing.assert_array_equal(whole, parts)
    np.testing.assert_allclose(whole / LSB_MS2, np.round(whole / LSB_MS2), atol=1e-3)
    assert not np.array_equal(whole, Rotor(4).run(4, 50).samples)

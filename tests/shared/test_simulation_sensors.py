"""Coarse sensors, lost samples, lasting sensor faults and passing glitches."""

import numpy as np
import pytest

from judder.errors import InputError
from judder.messages.frames import Frame
from judder.simulation import (
    COARSE,
    MEMS,
    Accelerometer,
    FlightPlan,
    Leg,
    Quadcopter,
    full_scale_reads,
    knock,
    lose_at_random,
    lose_regularly,
    spoil,
    zero_reads,
)


def recorded(leg="hover", **options):
    return next(Quadcopter(**options).fly(FlightPlan((Leg(leg, 10),))))


def lost(frame, parts):
    """The indices of the samples that the parts lack. Those that they hold must be unchanged."""
    kept = np.concatenate([part.first_sample + np.arange(part.length) for part in parts])
    np.testing.assert_array_equal(Frame.joined(parts).samples, frame.samples[:, kept])
    return np.setdiff1d(np.arange(frame.length), kept)


def test_a_coarse_sensor_reads_in_eighths_of_a_g():
    assert np.diff(np.unique(recorded(accelerometer=COARSE).samples)).min() == pytest.approx(9.80665 / 8, rel=1e-4)


def test_a_narrow_range_clips():
    narrow = Accelerometer(range_g=1)
    assert recorded(accelerometer=narrow).samples.max() == pytest.approx(narrow.highest_ms2)


def test_a_sensor_at_rest_has_the_noise_of_its_data_sheet():
    assert recorded("off").samples.std(axis=1) == pytest.approx(300e-6 * 9.80665 * 400**0.5, rel=0.03)


def test_samples_are_lost_at_random_in_the_given_share():
    frame = recorded()
    assert len(lost(frame, lose_at_random(frame, 0.05))) == pytest.approx(400, abs=60)
    assert lose_at_random(frame, 1) == []


def test_a_busy_logger_loses_one_sample_in_sixteen():
    frame = recorded()
    np.testing.assert_array_equal(lost(frame, lose_regularly(frame, from_s=2, to_s=5)), np.arange(1615, 4000, 16))


@pytest.mark.parametrize("fault", ["changed-range", "unsigned", "repeated-buffer", "fallen-off"])
def test_a_sensor_fault_leaves_the_conditions_and_the_original_alone(fault):
    frame = recorded()
    (spoilt,) = spoil(frame, fault)
    np.testing.assert_array_equal(frame.samples, recorded().samples)
    np.testing.assert_array_equal(spoilt.conditions["throttle"], frame.conditions["throttle"])
    assert spoilt.samples.dtype == np.float32


@pytest.mark.parametrize("factor", [2, 4, 0.5])
def test_a_changed_range_scales_everything(factor):
    frame = recorded()
    (spoilt,) = spoil(frame, "changed-range", factor=factor)
    np.testing.assert_array_equal(spoilt.samples, factor * frame.samples)


def test_unsigned_counts_are_the_same_sixteen_bits():
    frame = recorded()
    counts = np.rint(frame.samples / MEMS.step_ms2).astype(np.int16)
    (spoilt,) = spoil(frame, "unsigned")
    np.testing.assert_array_equal(np.rint(spoilt.samples / MEMS.step_ms2), counts.view(np.uint16))


def test_a_repeated_buffer_repeats():
    frame = recorded()
    (spoilt,) = spoil(frame, "repeated-buffer")
    np.testing.assert_array_equal(spoilt.samples, np.tile(frame.samples[:, :32], 250))


def test_a_fallen_sensor_feels_only_gravity_and_its_noise():
    (fallen,) = spoil(recorded(), "fallen-off")
    assert fallen.samples.mean(axis=1) == pytest.approx([0, 0, 9.81], abs=0.01)
    assert fallen.samples.std(axis=1) == pytest.approx(recorded("off").samples.std(axis=1), rel=0.05)


@pytest.mark.parametrize(("glitch", "value"), [(zero_reads, 0), (full_scale_reads, MEMS.highest_ms2)])
def test_a_bad_read_changes_one_sample(glitch, value):
    frame = recorded()
    samples = glitch(frame, [1, 2.5]).samples
    assert np.flatnonzero((samples != frame.samples).any(axis=0)).tolist() == [800, 2000]
    assert samples[:, [800, 2000]] == pytest.approx(value)
    with pytest.raises(InputError, match="within the 10 s"):
        glitch(frame, 10)


def test_a_knock_has_its_peak_and_rings_away():
    frame = recorded()
    added = np.abs(knock(frame, 2, 80).samples - frame.samples)
    assert not added[:, :1600].any()
    assert added.max() == pytest.approx(80)
    assert added[:, 1620:1640].max() > 10
    assert added[:, 2000:].max() < 0.001

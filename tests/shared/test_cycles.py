import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from judder.cycles.shape import learn_shape
from judder.dsp import spectrogram
from judder.dsp.glitches import mend_glitches
from judder.errors import InputError, TooLittleDataError
from judder.inspection.cycles import catalogue, condition
from judder.messages.frames import Frame
from judder.simulation.anomalies import Anomaly, inject
from judder.simulation.drop_tower import drop_tower_flight
from tests.support import flight

DAY = Frame.joined([drop_tower_flight(n, free_s=free_s) for n, free_s in enumerate((4.0, 2.0, 4.2))])
SHAPE = learn_shape([DAY])
ROWS = list(catalogue([DAY], SHAPE))


def test_cycles_are_found_with_their_phases_and_without_standby():
    assert [row["start_s"] for row in ROWS] == pytest.approx([1, 8, 13], abs=0.03)
    assert [row["duration_s"] for row in ROWS] == pytest.approx([5, 3, 5.2], abs=0.15)
    assert [row["free_fall_s"] for row in ROWS] == pytest.approx([4, 2, 4.2], abs=0.15)
    assert [phase.split()[0] for phase in ROWS[0]["phases"].split(", ")] == ["heavier", "free-fall", "heavier"]


@settings(max_examples=15)
@given(st.integers(150, 30_000))
@example(150)
def test_the_size_of_frames_changes_no_cycle(samples):
    assert list(catalogue(DAY.split(samples), SHAPE)) == ROWS


def test_filters():
    assert [condition("free_fall_s > 3.5")(row) for row in ROWS] == [True, False, True]
    with pytest.raises(InputError, match="duration_s"):
        condition("__import__('os')")


def test_a_spike_is_mended_and_neither_starts_a_cycle_nor_touches_the_rest():
    spiked = replace(DAY, samples=DAY.samples.copy())
    spiked.samples[0, [3000, 30_000]] += 200
    rows = list(catalogue([spiked], SHAPE))
    assert [row["start_s"] for row in rows] == [row["start_s"] for row in ROWS]
    assert [row["spikes"] - clean["spikes"] for row, clean in zip(rows, ROWS, strict=True)] == [1, 0, 0]
    assert rows[0]["peak_ms2"] == ROWS[0]["peak_ms2"]
    assert mend_glitches(flight(10).samples) == 0


def test_steady_running_has_no_cycles():
    with pytest.raises(InputError, match="both standby and movement"):
        learn_shape([flight(30, throttle=50).cut(2000, 24_000)])


def test_a_moment_is_too_little_to_learn_from():
    with pytest.raises(TooLittleDataError):
        learn_shape([DAY.cut(0, 100)])


def test_an_injected_anomaly_has_its_band_time_and_strength():
    rng = np.random.default_rng(0)
    noise = Frame("s", 0, 0, 1000.0, "x", rng.normal(size=(1, 30_000)).astype(np.float32))
    marked = inject(noise, [Anomaly(10, 20, 200, 300, 12)], rng).samples
    np.testing.assert_array_equal(marked[:, :10_000], noise.samples[:, :10_000])

    def band_power(samples):
        return np.square(spectrogram(samples[0, 11_000:19_000], segment_samples=100)).mean(axis=1)

    rise_db = 10 * np.log10(band_power(marked) / band_power(noise.samples))
    assert rise_db[22:29].mean() == pytest.approx(12, abs=1)
    assert np.abs(rise_db[2:17]).max() < 0.1

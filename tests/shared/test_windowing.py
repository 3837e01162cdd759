import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import Struct
from msgspec.structs import replace

from judder.errors import InputError
from judder.messages.frames import Frame
from judder.messages.packing import pack, unpack
from judder.window_figures import Level
from judder.windowing.features import features_of
from judder.windowing.profile import Profile
from judder.windowing.profile_fitting import derive_profile
from judder.windowing.segmenter import Segmenter
from tests.support import START_NS, flight

PROFILE = Profile.for_rate(800.0, "xyz")
WHOLE = flight(10, throttle=np.linspace(20, 80, 8000))


def cuts_of(frames):
    segmenter = Segmenter()
    return [cut[:2] for frame in frames for cut in segmenter.push(frame, PROFILE)]


def starts_of(frames):
    return [(window.start_ns - START_NS) * 800 // 10**9 for window, _ in cuts_of(frames)]


def assert_same(cuts, expected):
    assert [window for window, _ in cuts] == [window for window, _ in expected]
    np.testing.assert_array_equal([samples for _, samples in cuts], [samples for _, samples in expected])


def tone(hz, rate_hz, seconds=4, amplitude=2.0):
    wave = amplitude * np.sin(2 * np.pi * hz * np.arange(round(seconds * rate_hz)) / rate_hz)
    return Frame("s", START_NS, 0, rate_hz, "xyz", np.float32([wave, 0.5 * wave, wave + 9.81]))


def test_windows_are_1024_samples_every_512_with_their_mean_conditions():
    cuts = cuts_of([WHOLE])
    assert starts_of([WHOLE]) == list(range(0, 8000 - 1023, 512))
    np.testing.assert_array_equal(cuts[3][1], WHOLE.samples[:, 1536:2560])
    assert cuts[3][0].conditions["throttle"] == pytest.approx(WHOLE.conditions["throttle"][1536:2560].mean())


@given(st.lists(st.tuples(st.integers(1, 1500), st.integers(0, 2000), st.booleans()), min_size=1))
def test_frame_sizes_overlaps_repeats_and_saved_state_change_nothing(steps):
    class Saved(Struct):
        v: int
        segmenter: Segmenter

    segmenter = Segmenter()
    cuts = []
    at = 0
    for size, overlap, repeated in [*steps, (8000, 0, False)]:
        if at < WHOLE.length:
            for frame in [WHOLE.cut(max(0, at - overlap), at + size)] * (1 + repeated):
                cuts += [cut[:2] for cut in segmenter.push(frame, PROFILE)]
            segmenter = unpack(pack(Saved(1, segmenter)), Saved, what="state").segmenter
            at = at + size
    assert_same(cuts, cuts_of([WHOLE]))


def test_a_short_loss_is_bridged_and_reported():
    cuts = cuts_of([WHOLE.cut(0, 1100), WHOLE.cut(1132, 2600)])
    assert [window.lost_samples for window, _ in cuts] == [0, 32, 32, 0]
    np.testing.assert_array_equal(cuts[3][1], WHOLE.samples[:, 1536:2560])


def test_no_window_spans_a_real_gap_and_alignment_holds_after_it():
    assert starts_of([WHOLE.cut(0, 1600), WHOLE.cut(1633, 3700)]) == [0, 512, 2048, 2560]


def test_a_restarted_counter_starts_a_new_stretch_and_late_repeats_of_the_old_one_are_dropped():
    before = list(WHOLE.cut(0, 2048).split(512))
    after = list(replace(WHOLE.cut(3000, 5048), first_sample=0).split(512))
    assert starts_of([*before, after[0], *before, *after[1:]]) == [0, 512, 1024, 3000, 3512, 4024]


def test_a_restart_is_recognised_when_its_first_frame_is_lost():
    rebooted = replace(WHOLE.cut(4000, 6000), first_sample=0)
    assert starts_of([WHOLE.cut(0, 1100), rebooted.cut(100, 2000)]) == [0, 4512]


def test_each_burst_gives_its_own_window():
    bursts = [replace(WHOLE.cut(start, start + 1024), first_sample=0) for start in (0, 2000, 5000)]
    assert starts_of(bursts + bursts) == [0, 2000, 5000]
    assert not any(window.follows for window, _ in cuts_of(bursts))


def test_drift_jitter_and_a_clock_step_are_neither_gaps_nor_a_wrong_rate():
    frames = list(flight(40).split(400))
    rng = np.random.default_rng(0)
    for i, frame in enumerate(frames):
        frame.start_ns += int(i * 5e6 + rng.uniform(0, 1e8)) + (i > 30) * 60 * 10**9
    cuts = cuts_of(frames)
    assert len(cuts) == 61
    assert not any(window.timed_rate_hz for window, _ in cuts)


@pytest.mark.parametrize("rate_hz", [1000.0, 1600.0, 25600.0])
def test_faster_input_gives_the_features_of_the_profiles_rate(rate_hz):
    fast = tone(100, rate_hz)
    fast.samples += tone(470, rate_hz).samples
    ours, native = (next(features_of([frame], PROFILE))[1] for frame in (fast, tone(100, 800.0)))
    assert (ours.window.start_ns, ours.window.end_ns) == (native.window.start_ns, native.window.end_ns)
    difference = ours.image.astype(int) - native.image
    assert np.abs(difference[..., 4:-4]).max() <= 1
    assert ours.levels[0, Level.RMS] == pytest.approx(2.0, rel=0.01)  # levels keep what resampling takes away


def test_levels_of_a_sine():
    levels = next(features_of([tone(50, 800.0)], PROFILE))[0].levels[2]
    expected = 9.81, 2 / np.sqrt(2), 2, 1000 * np.sqrt(2) / (2 * np.pi * 50)
    figures = [Level.MEAN, Level.RMS, Level.PEAK, Level.VELOCITY_RMS]
    np.testing.assert_allclose(levels[figures], expected, rtol=0.002)


def test_axes_are_matched_by_name():
    turned = replace(WHOLE, axes="zxy", samples=WHOLE.samples[[2, 0, 1]])
    images = [next(features_of([frame], PROFILE))[0].image for frame in (WHOLE, turned)]
    np.testing.assert_array_equal(*images)


@pytest.mark.parametrize(("rate_hz", "samples"), [(100.0, 128), (200.0, 256), (800.0, 1024), (25600.0, 8192)])
def test_the_profile_follows_the_rate(rate_hz, samples):
    profile = derive_profile([tone(30, rate_hz), tone(30, 2 * rate_hz)])
    assert (profile.rate_hz, profile.window_samples, profile.hop_samples) == (rate_hz, samples, samples // 2)


def test_the_profile_fits_bursts_and_refuses_scraps():
    assert derive_profile([tone(500, 25600.0, 0.1)] * 5).window_samples == 2560
    with pytest.raises(InputError, match="stretches of 16 samples"):
        derive_profile([tone(100, 800.0, 0.02)] * 5)

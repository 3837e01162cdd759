"""A 100 Hz tone stays at 100 Hz, whatever the logger's clock did."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from judder.errors import InputError, TooLittleDataError
from judder.inspection.overview import inspect
from judder.recordings import ReadOptions, Recording
from judder.recordings.formats import parquet
from judder.recordings.timing.clock import Clock
from judder.recordings.timing.rows import TimedRows
from judder.windowing.features import features_of
from judder.windowing.profile import Profile
from tests.support.loggers import random_log

ROWS = 16_000
EVEN = np.arange(ROWS) * 1_250_000
TONE_BIN = 128  # 100 Hz, in windows of 1024 samples at 800 Hz
RNG = np.random.default_rng(0)


def log(tmp_path, stamps_ns, true_ns=EVEN, **options):
    tmp_path.mkdir(exist_ok=True)
    tone = np.sin(2 * np.pi * 100 * true_ns / 1e9)
    pq.write_table(pa.table({"time_ns": np.asarray(stamps_ns, np.int64), "x": tone}), tmp_path / "log.parquet")
    return Recording(tmp_path / "log.parquet", ReadOptions(**options))


def changed(row, stamp_ns):
    stamps = EVEN.copy()
    stamps[row] = stamp_ns
    return stamps


def assert_tone(recording):
    features = [item for batch in features_of(recording, Profile.for_rate(800.0, "x")) for item in batch]
    assert len(features) > 5
    assert {int(item.spectrum.amplitudes.argmax()) for item in features} == {TONE_BIN}
    assert not any(item.window.timed_rate_hz for item in features)


UNBROKEN = {
    "read out in threes": EVEN - np.arange(ROWS) % 3 * 1_125_000,
    "jitter": EVEN + RNG.normal(0, 150_000, ROWS),
    "steps that run backwards": EVEN + RNG.normal(0, 2_000_000, ROWS),
    "whole milliseconds": EVEN // 10**6 * 10**6,
    "whole seconds": EVEN // 10**9 * 10**9,
    "stamped in batches": EVEN[np.arange(ROWS) // 32 * 32],
    "a stamp in the future": changed(5000, 2**60),
    "a stamp of zero": changed(5000, 0),
    "a corrupt first stamp": changed(0, 2**55),
    "a corrupt last stamp": changed(-1, 2**55),
}


@pytest.mark.parametrize("block", [1 << 16, 1000])
@pytest.mark.parametrize("stamps", UNBROKEN.values(), ids=UNBROKEN)
def test_a_poor_clock_makes_no_gap(tmp_path, monkeypatch, stamps, block):
    monkeypatch.setattr(parquet, "BLOCK_ROWS", block)
    recording = log(tmp_path, stamps)
    assert_tone(recording)
    assert (recording.rows, recording.gaps, recording.rate_hz) == (ROWS, 0, pytest.approx(800, rel=0.002))
    assert recording.duration_ns() == pytest.approx(20e9, rel=0.01)


@pytest.mark.parametrize("block", [1 << 16, 1000])
@pytest.mark.parametrize(
    ("lost", "gaps"),
    [(np.arange(ROWS) % 10 == 5, 1600), (np.arange(ROWS) // 1000 == 3, 1), (np.arange(ROWS) % 2000 >= 1100, 7)],
    ids=["every tenth", "a dropout", "bursts"],
)
def test_lost_samples_are_counted_and_do_not_bend_the_rate(tmp_path, monkeypatch, lost, gaps, block):
    monkeypatch.setattr(parquet, "BLOCK_ROWS", block)
    recording = log(tmp_path, EVEN[~lost], EVEN[~lost])
    assert_tone(recording)
    assert (recording.gaps, recording.rate_hz) == (gaps, 800)


def test_time_goes_on_when_the_loggers_clock_is_set_back(tmp_path):
    recording = log(tmp_path, EVEN % 10**10)
    assert (recording.duration_ns(), recording.gaps) == (20 * 10**9, 1)


def test_timestamps_correct_a_slightly_wrong_rate_and_contradict_a_badly_wrong_one(tmp_path):
    recording = log(tmp_path, EVEN, rate_hz=820)
    assert_tone(recording)
    assert "820 Hz" in recording.notes[0]
    with pytest.raises(InputError, match="1000 Hz, but the timestamps give 800 Hz"):
        list(log(tmp_path, EVEN, rate_hz=1000))


def test_two_rows_are_too_few_for_a_rate(tmp_path):
    with pytest.raises(TooLittleDataError, match="parquet: 2 rows are too few"):
        list(log(tmp_path, EVEN[:2], EVEN[:2]))


def test_a_row_logged_twice_is_dropped_and_a_stamp_used_twice_is_kept(tmp_path):
    twice = np.sort(np.concatenate([EVEN, EVEN[5::13]]))
    for recording in log(tmp_path / "a", twice, twice), log(tmp_path / "b", changed(500, EVEN[499])):
        assert_tone(recording)
        assert (recording.rows, recording.gaps, recording.rate_hz) == (ROWS, 0, 800)


def test_a_loss_is_measured_where_it_happens_however_far_the_clock_has_wandered(tmp_path):
    wandering = EVEN + 15e6 * np.sin(np.arange(ROWS) / 1500)
    frames = list(log(tmp_path, np.delete(wandering, [2400, 7000]), np.delete(EVEN, [2400, 7000])))
    assert frames[-1].first_sample + frames[-1].length == ROWS


def test_a_gap_does_not_bend_the_rate_of_a_short_log_with_coarse_stamps(tmp_path):
    stamps = np.delete(np.arange(100) * 10**7, [40, 41])
    recording = log(tmp_path, stamps, stamps)
    assert [frame.first_sample for frame in recording] == [0, 42]
    assert (recording.rate_hz, recording.gaps) == (100, 1)


def at_random(share):
    return lambda rng: rng.random(ROWS) < share


def in_episodes(lost):
    return lambda rng: lost(rng) & (np.arange(ROWS) // 2500 % 2 == 1)


def one_in(count):
    return lambda rng: np.arange(ROWS) % count == rng.integers(count)


LOSSES = {
    "1% at random": at_random(0.01),
    "10% at random": at_random(0.1),
    "25% at random": at_random(0.25),
    "40% at random": at_random(0.4),
    "one in 16": one_in(16),
    "episodes of one in 16": in_episodes(one_in(16)),
    "episodes of 40%": in_episodes(at_random(0.4)),
}


def lossy_stamps(seed, lost, rate_hz, jitter_periods, tick_ns):
    """Return the numbers of the samples that were kept, and their stamps."""
    rng = np.random.default_rng(seed)
    numbers = np.flatnonzero(~lost(rng))
    periods = numbers + rng.uniform(1, 2) + rng.normal(0, jitter_periods, len(numbers))
    return numbers - numbers[0], (periods * 1e9 / rate_hz // tick_ns * tick_ns).astype(np.int64)


def counted(stamps, block=1 << 16):
    """Return the rate, and the value of the sample counter at each row."""
    clock = Clock(stamps)
    parts = np.split(stamps, range(block, len(stamps), block))
    pieces = clock.pieces(TimedRows(part, np.zeros((1, len(part)), np.float32)) for part in parts)
    return clock.rate_hz, np.concatenate([piece.first_sample + np.arange(piece.rows.shape[1]) for piece in pieces])


@pytest.mark.parametrize(("seed", "block"), [(0, 1 << 16), (1, 1000)])
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(
    ("rate_hz", "jitter_periods", "tick_ns"),
    [(833.3, 0, 1), (997, 0.03, 1000), (997, 0.1, 1000), (1000, 0, 10**6), (803.7, 0, 10**6), (401, 0, 10**6)],
)
def test_each_lost_sample_is_a_skip_in_its_place(rate_hz, jitter_periods, tick_ns, loss, seed, block):
    if (rate_hz, loss) == (1000, "one in 16"):
        pytest.skip("a sensor at 937.5 Hz that loses nothing gives the very same stamps")
    numbers, stamps = lossy_stamps(seed, LOSSES[loss], rate_hz, jitter_periods, tick_ns)
    found_hz, counter = counted(stamps, block)
    assert found_hz == pytest.approx(rate_hz, rel=0.0005)
    np.testing.assert_array_equal(counter, numbers)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("loss", [name for name in LOSSES if name != "one in 16"])
@pytest.mark.parametrize(("rate_hz", "jitter_periods", "tick_ns"), [(997, 0.2, 1000), (1000, 0.1, 10**6)])
def test_jitter_that_hides_the_place_of_a_loss_does_not_hide_the_loss(rate_hz, jitter_periods, tick_ns, loss, seed):
    numbers, stamps = lossy_stamps(seed, LOSSES[loss], rate_hz, jitter_periods, tick_ns)
    found_hz, counter = counted(stamps)
    assert found_hz == pytest.approx(rate_hz, rel=0.0005)
    assert np.abs(counter - numbers).max() <= 2


@pytest.mark.parametrize("seed", range(40))
def test_coarse_or_jittered_stamps_are_not_taken_for_loss(seed):
    rng = np.random.default_rng(seed)
    rate_hz = rng.uniform(300, 1100)
    jitter_periods = rng.choice([0, 0.05, 0.2, 0.6])
    tick_ns = rng.choice([1000, 10**6])
    numbers, stamps = lossy_stamps(seed, at_random(0), rate_hz, jitter_periods, tick_ns)
    found_hz, counter = counted(stamps)
    assert found_hz == pytest.approx(rate_hz, rel=0.0005)
    np.testing.assert_array_equal(counter, numbers)


def test_a_tenth_lost_is_found_in_unix_seconds_beside_a_pause_and_a_corrupt_stamp(tmp_path):
    numbers, stamps = lossy_stamps(0, at_random(0.1), 800, 0, 10**6)
    seconds = 1.8e9 + stamps / 1e9 + 5.0 * (numbers >= 8000)
    seconds[3000] = 0
    pq.write_table(pa.table({"time_s": seconds, "x": np.sin(2 * np.pi * numbers / 8)}), tmp_path / "log.parquet")
    recording = Recording(tmp_path / "log.parquet")
    assert_tone(recording)
    assert recording.rate_hz == pytest.approx(800, rel=0.0005)


def inspected(tmp_path, stamps_ns, samples, **options):
    pq.write_table(pa.table({"time_ns": np.asarray(stamps_ns, np.int64), "x": samples}), tmp_path / "log.parquet")
    return inspect(Recording(tmp_path / "log.parquet", ReadOptions(**options)))


def test_whatever_the_logger_a_tone_is_true_or_the_file_is_refused(tmp_path):
    outcomes = Counter()
    for seed in range(150):
        simulated = random_log(seed)
        try:
            lines = inspected(tmp_path, simulated.stamps_ns, simulated.samples).lines
        except InputError as error:
            assert "--rate" in str(error)
            outcomes["refused"] += 1
            continue
        if lines:
            tolerance = 0.003 if simulated.story["loss"] in ("none", "pauses") else 0.02
            assert lines[0].hz == pytest.approx(simulated.tone_hz, rel=tolerance), simulated.story
            outcomes["true"] += 1
    assert outcomes["true"] > 100
    assert outcomes["refused"] > 10


@pytest.mark.parametrize("block", [1 << 16, 1000])
@pytest.mark.parametrize("later_hz", [250, 400, 760, 1600, 8000])
@pytest.mark.parametrize("first_rows", [700, 9000])
def test_each_part_of_a_log_is_read_at_its_own_rate(tmp_path, monkeypatch, first_rows, later_hz, block):
    monkeypatch.setattr(parquet, "BLOCK_ROWS", block)
    stamps = np.append(EVEN[:first_rows], EVEN[first_rows] + np.arange(10_000) * 1e9 / later_hz)
    recording = log(tmp_path, stamps, stamps)
    rows_by_rate = Counter()
    for frame in recording:
        rows_by_rate[frame.rate_hz] += frame.length
    assert rows_by_rate == {800: first_rows, later_hz: 10_000}
    assert (recording.rate_hz, recording.gaps) == (later_hz, 0)
    assert f"changes from 800 to {later_hz} Hz" in recording.notes[0]


def drained(rows, step_ns):
    """The stamps of a logger that writes runs of this many rows, one run in the time that they take at 800 Hz."""
    return EVEN[np.arange(ROWS) // rows * rows] + np.arange(ROWS) % rows * step_ns


@pytest.mark.parametrize(("rows", "step_ns"), [(8, 100_000), (32, 100_000), (170, 400_000), (320, 1_000_000)])
def test_the_samples_tell_a_drained_buffer_from_a_logger_that_pauses(tmp_path, rows, step_ns):
    stamps = drained(rows, step_ns)
    noise = RNG.normal(0, 0.05, ROWS)
    buffered = inspected(tmp_path, stamps, np.sin(2 * np.pi * 93 * EVEN / 1e9) + noise)
    assert (buffered.rate_hz, buffered.gaps, buffered.lines[0].hz) == (800, 0, pytest.approx(93, abs=0.1))
    pausing = inspected(tmp_path, stamps, np.sin(2 * np.pi * 93 * stamps / 1e9 * 1.5) + noise)
    assert (pausing.rate_hz, pausing.gaps) == (1e9 / step_ns, (ROWS - 1) // rows)


def test_where_noise_cannot_tell_them_apart_the_rate_must_be_given(tmp_path):
    noise = RNG.normal(size=ROWS)
    with pytest.raises(InputError, match=r"800 Hz if they were stamped as a buffer drained, or 1e\+04 Hz if.*--rate"):
        inspected(tmp_path, drained(32, 100_000), noise)
    for rate_hz, gaps in (800, 0), (10_000, 499):
        found = inspected(tmp_path, drained(32, 100_000), noise, rate_hz=rate_hz)
        assert (found.rate_hz, found.gaps) == (rate_hz, gaps)


@pytest.mark.parametrize("block", [1 << 16, 1000])
def test_each_lost_packet_is_a_gap_although_the_packets_are_stamped_late(tmp_path, monkeypatch, block):
    monkeypatch.setattr(parquet, "BLOCK_ROWS", block)
    packet = np.arange(ROWS) // 20
    stamps = EVEN[packet * 20] + RNG.uniform(0, 3e6, ROWS)[packet]
    is_kept = packet % 100 != 50
    recording = log(tmp_path, stamps[is_kept], EVEN[is_kept])
    assert recording.duration_ns() == pytest.approx(20e9, abs=2e7)
    assert (recording.gaps, recording.rate_hz) == (8, pytest.approx(800, rel=0.001))


def test_snapshots_with_one_stamp_each_need_a_rate(tmp_path):
    stamps = np.arange(ROWS) // 4000 * 60 * 10**9
    with pytest.raises(InputError, match=r"batches of 4000 rows are stamped 60 s apart.*--rate"):
        list(log(tmp_path, stamps))
    recording = log(tmp_path, stamps, rate_hz=800)
    assert_tone(recording)
    assert (recording.gaps, recording.duration_ns()) == (3, 185 * 10**9)


@pytest.mark.parametrize(
    "stamps", [EVEN // 10**9 * 10**9, EVEN[np.arange(ROWS) // 32 * 32]], ids=["seconds", "batches"]
)
def test_losses_that_the_stamps_cannot_place_are_refused(tmp_path, stamps):
    is_kept = np.random.default_rng(0).random(ROWS) > 0.15
    with pytest.raises(InputError, match=r"lost.*--columns _,x,y,z"):
        list(log(tmp_path, stamps[is_kept], EVEN[is_kept]))

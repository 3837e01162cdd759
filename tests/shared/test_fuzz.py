"""Whatever the bytes, our own parsers give a result or an `InputError`. TEST_FUZZ sets how many inputs each gets."""

import os
import warnings
from contextlib import suppress

import numpy as np
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from judder.errors import InputError
from judder.inspection.overview import inspect
from judder.messages.frames import decode_frame
from judder.messages.json_frames import frames_from_json
from judder.messages.results import encode_lines
from judder.recordings import ReadOptions, Recording, read_manifest
from judder.recordings.timing.clock import Clock
from judder.recordings.timing.repeats import without_repeats
from judder.recordings.timing.rows import TimedRows
from judder_models.scoring.scorer import score_frames
from tests.support import START_NS
from tests.support.poison import wire

fuzz = settings(max_examples=int(os.environ.get("TEST_FUZZ", 60)), suppress_health_check=list(HealthCheck))
NAMES = ["time", "t [ms]", "x", "Y (g)", "acc_z", "rpm", "path", "to_s"]
MARKS = ["", "-", "#", '"', "s"]
VALUES = ["1", "0,5", "1e999", "nan", "-2.5", "12:00:01.5", "2027-01-01T00:00:00Z", "99:99", "1.234"]
JUNK = ["\0", "\r", "é", "(", "9" * 30]
cell = st.sampled_from(NAMES + MARKS + VALUES + JUNK) | st.text(max_size=3)
lines = st.lists(st.lists(cell, max_size=5), max_size=4)


@fuzz
@given(lines, lines, st.sampled_from(",;\t |"), st.integers(0, 30), st.sampled_from([None, "t,x", "x=x", "y"]))
def test_tables_and_manifests(tmp_path, above, below, separator, count, columns):
    sound_rows = [[f"{n / 100}", f"{n % 3}", "2", "3"] for n in range(count)]
    rows = above + sound_rows + below
    (tmp_path / "t.csv").write_text("\n".join(separator.join(row) for row in rows), errors="replace")
    with suppress(InputError):
        assert inspect(Recording(tmp_path / "t.csv", ReadOptions(columns=columns))).samples > 0
    with suppress(InputError):
        assert read_manifest(tmp_path / "t.csv")


step = st.sampled_from([0, 1, 1_250_000, 2_500_000, -1_250_000, 10**9]) | st.integers(-(2**55), 2**55)


@fuzz
@given(st.lists(st.tuples(step, st.integers(1, 80)), min_size=1, max_size=6), st.integers(1, 200))
@example(runs=[(0, 1), (0, 1), (0, 1), (0, 10), (0, 80), (1, 33)], block=1)
def test_clocks_keep_every_row_in_order(runs, block):
    steps_ns, counts = zip(*runs, strict=True)
    times_ns = np.cumsum(np.repeat(steps_ns, counts))
    row_numbers = np.arange(len(times_ns), dtype=np.float32)[None]
    times_ns, rows = without_repeats(TimedRows(times_ns, row_numbers))
    cuts = range(block, len(times_ns), block)
    blocks = map(TimedRows, np.split(times_ns, cuts), np.split(rows, cuts, axis=1))
    with suppress(InputError):
        pieces = Clock(times_ns).pieces(blocks)
        np.testing.assert_array_equal(np.hstack([piece.rows for piece in pieces]), rows)


value = st.sampled_from([0, 1e-30, 9.8, -5, 9e7, 3e38, np.nan])
frame = st.fixed_dictionaries(
    {
        "first_sample": st.sampled_from([0, 1, 700, 1400, 1410, 2**61]),
        "start_ns": st.sampled_from([START_NS, START_NS + 875 * 10**6, START_NS + 1750 * 10**6, 10**18]),
        "rate_hz": st.sampled_from([10, 790, 800, 1600, 50_000]),
        "axes": st.sampled_from(["xyz", "xyz", "zx", "y"]),
        "conditions": st.dictionaries(st.sampled_from(["throttle", "rpm", "load"]), value),
        "samples": st.tuples(st.sampled_from([6, 2100, 6000]), value, value),
    }
)


@fuzz
@given(st.lists(frame, max_size=6))
def test_any_valid_frames_can_be_scored(model, fields):
    def samples(count, level, offset):
        with np.errstate(all="ignore"):
            return (np.random.default_rng(0).normal(size=count) * level + offset).astype("<f4").tobytes()

    frames = [decode_frame(wire(**given | {"samples": samples(*given["samples"])})) for given in fields]
    with warnings.catch_warnings(action="error"):
        for scored in score_frames(frames, model):
            assert all(np.isfinite([r.score or 0, r.novelty or 0, *r.rms_ms2]).all() for r in scored.results)
            messages = [*scored.results, *scored.episodes(), *scored.readings]
            assert len(encode_lines(messages).splitlines()) == len(messages)


JSON_FRAME = (
    b'{"v":1,"sensor":"a","start_ns":1800000000000000000,"first_sample":0,"rate_hz":800,"axes":"xy","samples":[[1,2]]}'
)


@fuzz
@given(st.integers(0, 150), st.binary(max_size=6), st.booleans())
def test_damaged_frames(place, junk, as_json):
    data = JSON_FRAME if as_json else wire()
    damaged = data[:place] + junk + data[place + 1 :]
    with suppress(InputError):
        messages = frames_from_json(damaged) if as_json else [damaged]
        assert all(decode_frame(message).length for message in messages)

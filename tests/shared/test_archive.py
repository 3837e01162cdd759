import os
import time
from pathlib import Path

import duckdb
import numpy as np
import pyarrow.parquet as pq
import pytest
from msgspec.structs import replace

from judder.archive import Archive, Feedback, Journal
from judder.archive.retention import prune
from judder.errors import DamagedDataError, InputError, NewerFormatError
from judder.messages.results import Incident, Notice
from judder.moments import Span
from judder.recordings import Recording
from judder.storage import Store
from judder.units import DAY_NS
from tests.support import START_NS, flight

FLIGHT = flight(200)
FRAMES = list(enumerate(FLIGHT.split(500)))


def incident(start_ns, end_ns=None):
    return Incident(
        id=f"simulated-{start_ns // 10**6}",
        sensor="simulated",
        state="closed" if end_ns else "open",
        start_ns=start_ns,
        opened_ns=start_ns,
        end_ns=end_ns,
        peak_score=2,
        reason="",
        model=None,
    )


@pytest.fixture
def archive(tmp_path):
    return Archive(Store(str(tmp_path)))


@pytest.fixture
def journal(tmp_path):
    return Journal(Store(str(tmp_path)))


def test_every_frame_comes_back_as_it_was_sent_and_only_once(store_url):
    archive = Archive(Store(store_url))
    for published in FRAMES[:100], FRAMES[:300], [*FRAMES[300:], (999, FRAMES[-1][1])]:
        archive.write(published, 0)
    for back, (_, sent) in zip(archive.frames("simulated"), FRAMES, strict=True):
        assert (back.start_ns, back.first_sample, back.rate_hz) == (sent.start_ns, sent.first_sample, 800)
        np.testing.assert_array_equal(back.samples, sent.samples)
        np.testing.assert_array_equal(back.conditions["throttle"], sent.conditions["throttle"])
    assert archive.sensors(["sim*"]) == ["simulated"]
    assert archive.sensors(["pump-*"]) == []


def test_other_samples_for_the_same_time_are_kept(archive):
    """As after a reboot with no real-time clock."""
    rebooted = list(enumerate(flight(200, seed=1).split(500), len(FRAMES)))
    archive.write([*FRAMES, *rebooted[:100]], 0)
    archive.write(rebooted[90:], 0)
    back = sorted(frame.samples.tobytes() for frame in archive.frames("simulated"))
    assert back == sorted(frame.samples.tobytes() for _, frame in [*FRAMES, *rebooted])


def test_odd_frames_are_kept_too(archive):
    odd = replace(FRAMES[0][1], axes="zx", samples=np.float32([[np.nan, 1], [np.inf, -0.0]]), conditions={"x": 3.5})
    archive.write([(0, odd), FRAMES[1]], 0)
    back, _ = archive.frames("simulated")
    assert back.axes == "zx"
    assert back.samples.tobytes() == odd.samples.tobytes()
    assert list(back.conditions["x"]) == [3.5, 3.5]


def test_a_time_range_gives_exactly_its_samples(archive):
    archive.write(FRAMES, 0)
    frames = archive.frames("simulated", Span(START_NS + 10**9, START_NS + 3 * 10**9))
    np.testing.assert_array_equal(np.hstack([frame.samples for frame in frames]), FLIGHT.samples[:, 800:2400])


def test_files_open_in_duckdb_in_arrow_and_as_recordings(tmp_path, archive):
    archive.write(FRAMES, 0)
    query = f"SELECT sensor, count(*), avg(z) FROM '{tmp_path}/frames/*/*/*.parquet' GROUP BY sensor"
    assert duckdb.sql(query).fetchall() == [("simulated", FLIGHT.length, pytest.approx(FLIGHT.samples[2].mean()))]
    assert pq.read_table(tmp_path / "frames").num_rows == FLIGHT.length
    assert Recording(next(tmp_path.rglob("*.parquet"))).duration_ns() == 200 * 10**9


def test_a_damaged_file_is_named(tmp_path, archive):
    archive.write(FRAMES, 0)
    path = next(tmp_path.rglob("*.parquet"))
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(DamagedDataError, match=f"{path.name} is damaged"):
        list(archive.frames("simulated"))


@pytest.mark.parametrize(("version", "error_class"), [("2", NewerFormatError), ("?", DamagedDataError)])
def test_frames_of_a_later_release_are_told_from_damaged_ones(tmp_path, archive, version, error_class):
    archive.write(FRAMES[:1], 0)
    path = next(tmp_path.rglob("*.parquet"))
    table = pq.ParquetFile(path).read()
    pq.write_table(table.replace_schema_metadata({"judder.archive": version}), path)
    with pytest.raises(error_class, match="unknown archive version"):
        list(archive.frames("simulated"))


@pytest.mark.parametrize(
    ("content", "error_class"),
    [(b'{"v": 2}', NewerFormatError), (b'{"v": 1}', DamagedDataError), (b"", DamagedDataError)],
)
def test_events_of_a_later_release_are_told_from_damaged_ones(tmp_path, journal, content, error_class):
    journal.record(incident(START_NS))
    journal.record_feedback("maintenance", "simulated", "", 0)
    for path in tmp_path.rglob("*.json"):
        path.write_bytes(content)
    with pytest.raises(error_class, match="incident"):
        journal.incidents("simulated")
    with pytest.raises(error_class, match="feedback"):
        journal.feedback("simulated")
    assert journal.still_open("simulated") == []


def test_retention_keeps_incidents_recent_frames_and_late_logs(tmp_path, archive, journal):
    now_ns = time.time_ns()
    for days in 50, 40, 30, 1:
        archive.write([(days, replace(FRAMES[0][1], start_ns=now_ns - days * DAY_NS))], 0)
    for part in archive.parts("simulated")[:2]:  # the one of 30 days ago has only just arrived
        os.utime(Path(tmp_path, part.name), (0, 0))
    journal.record(incident(now_ns - 40 * DAY_NS + 60 * 10**9, now_ns - 39 * DAY_NS))
    assert prune(archive, keep_days=7, around_incidents_s=600) == 1
    assert [(now_ns - frame.start_ns) // DAY_NS for frame in archive.frames("simulated")] == [40, 30, 1]


def test_an_empty_incident_file_does_not_stop_retention_and_keeps_its_frames(tmp_path, archive, journal):
    now_ns = time.time_ns()
    for days in 50, 40:
        archive.write([(days, replace(FRAMES[0][1], start_ns=now_ns - days * DAY_NS))], 0)
    journal.record(incident(now_ns - 40 * DAY_NS, now_ns - 39 * DAY_NS))
    next((tmp_path / "incidents").rglob("*.json")).write_bytes(b"")
    for part in archive.parts("simulated"):
        os.utime(Path(tmp_path, part.name), (0, 0))
    assert prune(archive, keep_days=7, around_incidents_s=600) == 1
    assert [(now_ns - frame.start_ns) // DAY_NS for frame in archive.frames("simulated")] == [40]


def test_the_journal_gives_the_last_revision_and_keeps_notices_apart(journal):
    revisions = [replace(incident(START_NS), revision=number) for number in (0, 10, 9)]
    notice = Notice(
        id="simulated-1",
        sensor="simulated",
        state="open",
        start_ns=1,
        opened_ns=2,
        reason="",
        model=None,
        peak_novelty=2,
    )
    for episode in *revisions, notice:
        journal.record(episode)
    assert journal.incidents("simulated") == [revisions[1]]
    assert journal.notices("simulated") == [notice]


def test_a_repeated_opening_does_not_reopen_an_incident_and_feedback_needs_one(store_url):
    journal = Journal(Store(store_url))
    opened = incident(START_NS)
    closed = incident(START_NS, START_NS + 1)
    for event in opened, closed, opened:
        journal.record(event)
    assert journal.incidents("simulated") == [closed]
    journal.record_feedback("false", closed.id, "<b>wind</b>", 0)
    expected = Feedback(sensor="simulated", kind="false", incident=closed.id, at_ns=0, note="<b>wind</b>")
    assert journal.feedback("simulated") == [expected]
    with pytest.raises(InputError, match="no incident"):
        journal.record_feedback("real", "simulated-1", "", 0)
    with pytest.raises(InputError, match="bad sensor id"):
        journal.record_feedback("maintenance", "../x", "", 0)

"""Awkward input stays within the memory that the manifests give each pod."""

import tracemalloc

import numpy as np
import pyarrow as pa
from msgspec.structs import replace

from judder.archive import Archive
from judder.messages.frames import Frame, encode_frame
from judder.moments import ALL_TIME
from judder.storage import Store
from judder_services.bus.topics import Topic
from judder_services.offline.past_frames import from_archive
from tests.support import START_NS, eventually, flight
from tests.support.cluster import limit_mib, metric, outcomes, peak_mib


def test_large_slow_frames_are_scored_piece_by_piece(cluster):
    """Each is 1 MB, and seven hours long."""
    samples = np.random.default_rng(0).normal(size=(1, 249_000)).astype(np.float32)
    frames = [Frame(f"slow-{number}", START_NS, 0, 10.0, "x", samples) for number in range(8)]
    assert len(encode_frame(frames[0])) > 990_000
    cluster.send(frames)
    process = cluster.serve("features", "scorer")
    eventually(lambda: sum(cluster.committed("features")) == 8, 300)
    assert outcomes(process) == {"scored": 8}
    assert peak_mib(process) < limit_mib("pipeline") * 0.6


def test_condition_names_that_keep_changing_are_archived(cluster, tmp_path):
    cluster.options |= {"archive": tmp_path, "archive_flush_s": 1}
    frames = [
        replace(frame, conditions={f"name{number}_{n}": 1.0 for n in range(8)})
        for number, frame in enumerate(flight(320).split(512))
    ]
    cluster.send(frames)
    process = cluster.serve("archiver")
    eventually(lambda: sum(cluster.committed("archiver")) == len(frames))
    back = Archive(Store(str(tmp_path))).frames("simulated")
    assert [frame.conditions.keys() for frame in back] == [frame.conditions.keys() for frame in frames]
    assert (metric(process, "judder_rejected_total"), cluster.read(Topic.REJECTED)) == (0, [])
    assert peak_mib(process) < limit_mib("archiver") / 2


def test_a_replay_in_step_holds_little_of_each_sensor(tmp_path):
    archive = Archive(Store(str(tmp_path)))
    frames = list(flight(300).split(512))
    for number in range(20):
        archive.write(enumerate(replace(frame, sensor=f"unit-{number}") for frame in frames), 0)
    arrow_before = pa.total_allocated_bytes()
    tracemalloc.start()
    stream = from_archive(archive, (), ALL_TIME, in_step=True)
    firsts = {next(stream).sensor for _ in range(20)}
    held_bytes = tracemalloc.get_traced_memory()[0] + pa.total_allocated_bytes() - arrow_before
    tracemalloc.stop()
    assert len(firsts) == 20
    assert held_bytes / 20 < 100_000  # a sensor's file holds 4 MB of samples
    assert sum(1 for _ in stream) == 20 * (len(frames) - 1)

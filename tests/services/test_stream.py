"""The main job, with real processes on a real broker."""

import base64
import signal
from contextlib import closing

import numpy as np
import pytest

from judder.simulation import Damage
from judder_services.bus import clients
from judder_services.bus.topics import Topic, ensure_topics, topic_config
from judder_services.processes import free_port, local_broker
from tests.support import (
    DATA,
    alike,
    eventually,
    flight,
    judder,
    needs_recordings,
    scored,
    write_parquet,
)
from tests.support.cluster import Cluster, metric, outcomes
from tests.support.poison import POISON, wire
from tests.support.servers import Prometheus

FAILING = flight(40, damage=Damage("cut", onset_s=10, growth_s=5))


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return write_parquet(tmp_path_factory.mktemp("recording") / "failing.parquet", FAILING)


@pytest.fixture(scope="module")
def offline(bundle, recording):
    return scored(bundle, recording)


def assert_same(streamed, offline):
    origin_ns = streamed[0]["start_ns"]
    assert [(r["start_ns"] - origin_ns) / 1e9 for r in streamed] == pytest.approx([r["start_s"] for r in offline])
    for field in "verdict", "alarm", "model":
        assert [r[field] for r in streamed] == [r[field] for r in offline]
    for field in "score", "novelty":
        assert alike([r[field] for r in streamed], [r[field] for r in offline])


@needs_recordings
def test_a_broken_propeller_reaches_influxdb_and_prometheus(cluster, influx, tmp_path):
    judder("train", "--manifest", DATA / "tasks/flights-unseen/a/train.csv", "--out", tmp_path / "model")
    broken = DATA / "recordings/flights/broken2-3.parquet"
    cluster.options |= influx.options
    process = cluster.serve("features", "scorer", "recorder", "--model", tmp_path / "model")
    with Prometheus(tmp_path, [process.port]) as prometheus:
        cluster.run("play", broken, "--sensor", "quad-1", "--speed", 0)
        offline = scored(tmp_path / "model", broken)
        assert_same(cluster.results("quad-1", len(offline)), offline)
        (incident,) = eventually(lambda: influx.query("SELECT * FROM incidents"))
        assert (incident["sensor"], incident["state"], incident["late"]) == ("quad-1", "open", False)
        eventually(lambda: len(influx.query("SELECT verdict FROM results")) == len(offline))
        eventually(lambda: prometheus.query('judder_alarm{sensor="quad-1"} == 1'))


@pytest.mark.parametrize("processes", [["features scorer"], ["features", "scorer"]], ids=["together", "apart"])
def test_a_stream_equals_its_file_whatever_the_frame_size(cluster, bundle, recording, offline, processes):
    for names in processes:
        cluster.serve(*names.split(), "--model", bundle, wait=False)
    for size in 37, 512, 20_000:
        cluster.run("play", recording, "--sensor", f"size-{size}", "--speed", 0, "--frame-samples", size)
        assert_same(cluster.results(f"size-{size}", len(offline)), offline)
    assert offline[-1]["alarm"]


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_a_restart_of_either_service_changes_no_result(cluster, bundle, offline, how):
    running = {name: cluster.serve(name, "--model", bundle, wait=False) for name in ("features", "scorer")}
    for name, start, stop in ("features", 0, 9000), ("scorer", 9000, 22_000):
        cluster.send(FAILING.cut(start, stop).split(300))
        cluster.results(FAILING.sensor, stop // 512 - 1)
        running[name].send_signal(how)
        assert running[name].wait() == (0 if how == signal.SIGTERM else -how)
        cluster.serve(name, "--model", bundle, wait=False)
    cluster.send(FAILING.cut(22_000, FAILING.length).split(300))
    assert_same(cluster.results(FAILING.sensor, len(offline)), offline)
    assert len({incident["id"] for incident in cluster.read(Topic.INCIDENTS)}) == 1


def test_bad_messages_get_a_reason_and_cost_their_neighbours_nothing(cluster, bundle, offline):
    cluster.options["partitions"] = 1
    features, scorer = (cluster.serve(name, "--model", bundle, wait=False) for name in ("features", "scorer"))
    poison = [
        *POISON,
        (wire(samples=np.full(12, np.nan, "<f4").tobytes()), "not finite"),
        (wire(rate_hz=4e5), "too fast"),
    ]
    frames = list(FAILING.split(512))
    cluster.send([*frames[:20], *(data for data, _ in poison), *frames[20:]], key=b"broken")
    cluster.send([b"no features"], Topic.FEATURES)
    assert_same(cluster.results(FAILING.sensor, len(offline)), offline)
    eventually(lambda: len(cluster.read(Topic.REJECTED)) > len(poison))
    rejected = [report for report in cluster.read(Topic.REJECTED) if report["service"] == "features"]
    for report, (data, cause) in zip(rejected, poison, strict=True):
        assert cause in report["reason"]
        assert data.startswith(base64.b64decode(report["value_base64"]))
    assert metric(features, "judder_rejected_total") == len(poison)
    assert metric(features, "judder_messages_total") == len(poison) + len(frames)
    assert metric(features, "judder_latency_seconds_count") > metric(features, "judder_lag_messages") == 0
    assert metric(scorer, "judder_rejected_total") == 1
    assert outcomes(features) == {"scored": len(frames) + 1, "rejected": len(poison) - 1}  # NaN gets a verdict


def test_a_silent_sensor_is_shown_as_silent_leaves_memory_and_resumes(cluster, bundle, offline):
    cluster.options |= {"park_after_s": 1, "silent_after_s": 1}
    process = cluster.serve("features", "scorer", "--model", bundle)
    cluster.send([FAILING.cut(0, 20_000)])
    eventually(lambda: metric(process, "judder_verdict", sensor=FAILING.sensor, verdict="silent"))
    eventually(lambda: metric(process, "judder_states_in_memory") == 0)
    assert metric(process, "judder_score", sensor=FAILING.sensor) is None
    assert metric(process, "judder_alarm", sensor=FAILING.sensor) == 1
    assert max(cluster.committed("features")) == 1
    cluster.send([FAILING.cut(20_000, FAILING.length)])
    assert_same(cluster.results(FAILING.sensor, len(offline)), offline)


def test_topics_are_created_as_stated(cluster):
    cluster.options |= {"partitions": 5, "retention_hours": 48}
    assert ensure_topics(cluster.settings).partitions == 5
    cluster.options["partitions"] = 9
    assert ensure_topics(cluster.settings).partitions == 5
    with closing(clients.reader(cluster.settings)) as consumer:
        assert {len(consumer.partitions_for_topic(topic.named(cluster.settings))) for topic in Topic} == {5}
    assert topic_config(Topic.FRAMES, cluster.settings, 3)["retention.ms"] == "172800000"
    assert topic_config(Topic.SCORER_STATE, cluster.settings, 3)["cleanup.policy"] == "compact"


def test_a_worker_stops_when_told_although_kafka_is_gone():
    with local_broker(port := free_port()) as broker, Cluster(f"127.0.0.1:{port}") as cluster:
        worker = cluster.serve("features")
        cluster.send([flight(5)])
        eventually(lambda: metric(worker, "judder_messages_total"))
        broker.kill()
        worker.terminate()
        assert worker.wait(90) == 0

"""What only Apache Kafka can show: its own producer, retention, compaction and replication."""

import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from kafka import TopicPartition

from judder.messages.frames import encode_frame
from judder.moments import ALL_TIME
from judder.simulation import Damage
from judder_services.bus import clients
from judder_services.bus.topics import Topic, ensure_topics
from judder_services.offline.past_frames import from_topic
from tests.support import eventually, flight, refusal
from tests.support import kafka as support
from tests.support.cluster import Cluster, metric, outcomes
from tests.support.kafka import Kafka, java

CODECS = "none", "gzip", "snappy", "lz4", "zstd"
FAILING = flight(30, damage=Damage("cut", onset_s=8))


@pytest.fixture
def cluster(kafka):
    with Cluster(kafka.address) as cluster:
        yield cluster


def test_the_java_producer_with_every_codec_and_with_transactions(cluster, tmp_path):
    worker = cluster.serve("features", "scorer", "console")
    topic = Topic.FRAMES.named(cluster.settings)

    def sends(sensor):
        for frame in flight(4, sensor=sensor).split(800):
            (path := tmp_path / f"{sensor}-{frame.first_sample}").write_bytes(encode_frame(frame))
            yield f"send {topic} {sensor} {path}"

    steps = [step for codec in CODECS for step in (f"open {codec}", *sends(codec))]
    steps += [f"open lz4 {topic}", "begin", *sends("aborted"), "abort", "begin", *sends("committed"), "commit"]
    source = Path(support.__file__).with_name("Send.java")
    subprocess.run(java(source, cluster.settings.brokers), input="\n".join(steps), text=True, check=True)

    sensors = {*CODECS, "committed"}
    for sensor in sensors:
        cluster.results(sensor, 5)
    assert {result["sensor"] for result in cluster.read(Topic.SCORES)} == sensors
    assert {frame.sensor for frame in from_topic(cluster.settings, (), ALL_TIME)} == sensors
    assert outcomes(worker) == {"scored": 4 * len(sensors)}
    eventually(lambda: metric(worker, "judder_lag_messages", service="features") == 0)
    eventually(lambda: sum(cluster.committed("features")) == 4 * 7 + 2)  # past the two markers


def test_frames_lost_to_retention_are_reported(cluster, tmp_path):
    cluster.options["partitions"] = 1
    frames = list(FAILING.split(800))
    first = cluster.serve("features", "scorer")
    cluster.send(frames[:5])
    eventually(lambda: cluster.committed("features") == [5])
    first.terminate()
    first.wait()
    cluster.send(frames[5:17])
    cluster.configure(Topic.FRAMES, {"retention.ms": 1})
    eventually(lambda: not cluster.records(Topic.FRAMES))
    cluster.configure(Topic.FRAMES, {"retention.ms": 3_600_000})
    cluster.send(frames[17:])
    second = cluster.serve("features", "scorer")
    (report,) = eventually(lambda: cluster.read(Topic.REJECTED))
    assert (report["offset"], report["reason"].split()[0]) == (5, "12")
    assert metric(second, "judder_lost_messages_total", service="features") == 12
    eventually(lambda: outcomes(second) == {"scored": len(frames) - 12})

    cluster.options["archive"] = tmp_path  # a group with no offsets, as when Kafka has forgotten them
    assert metric(cluster.serve("archiver"), "judder_lost_messages_total") == 17


def test_states_survive_compaction_and_forgotten_ones_leave_the_topic(cluster, bundle):
    cluster.options |= {"partitions": 1, "park_after_s": 1, "forget_after_days": 4 / 86_400}
    cluster.compact_eagerly()
    first = cluster.serve("features", "scorer", "--model", bundle)
    cluster.send([flight(3, sensor="once")])
    for number, frame in enumerate(FAILING.cut(0, 16_000).split(4000), 1):
        cluster.send([frame])
        eventually(lambda number=number: cluster.committed("features") == [1 + number])
    ticks = iter(flight(600, sensor="ticking").split(1024))  # only a new record closes a segment

    def is_compacted():
        cluster.send([next(ticks)])
        keys = [record.key for record in cluster.records(Topic.SCORER_STATE)]
        return keys.count(b"simulated") == 1 and b"once" not in keys

    eventually(is_compacted)
    first.kill()
    second = cluster.serve("features", "scorer", "--model", bundle)
    assert metric(second, "judder_alarm", sensor="simulated") == 1
    cluster.send([FAILING.cut(16_000, FAILING.length)])
    last = cluster.results("simulated", 43)[-1]
    assert {incident["id"] for incident in cluster.read(Topic.INCIDENTS)} == {last["incident"]}


def test_topics_are_made_as_stated_and_none_is_weak_or_unsafe_in_silence(cluster):
    cluster.options["replication"] = 2
    assert "only 1 brokers" in refusal("topics", env=cluster.env, expect=3)
    del cluster.options["replication"]
    assert "in order" in cluster.run("topics").stdout

    cluster.options["partitions"] = 12
    assert "has 2 partitions" in cluster.run("topics", expect=4).stdout
    assert metric(cluster.serve("gateway"), "judder_weak_topics") == 1

    cluster.configure(Topic.FEATURES_STATE, {"max.message.bytes": 500_000})
    eventually(lambda: 490_000 < ensure_topics(cluster.settings).largest_state_bytes < 500_000)
    cluster.configure(Topic.SCORER_STATE, {"cleanup.policy": "delete"})
    assert "set it to compact" in refusal("serve", "features", env=cluster.env)


def test_three_brokers_lose_their_leader_and_then_all_go_away(tmp_path):
    frames = list(FAILING.split(800))
    with Kafka(tmp_path, brokers=3) as kafka, Cluster(kafka.address, partitions=1) as cluster:
        replicas = [cluster.serve("features", "scorer") for _ in range(2)]
        with closing(clients.admin(cluster.settings)) as admin:
            (topic,) = admin.describe_topics([Topic.FRAMES.named(cluster.settings)])
        (partition,) = topic["partitions"]
        assert len(partition["replica_nodes"]) == 3
        cluster.send(frames[:10])
        cluster.results("simulated", 14)

        kafka.kill(partition["leader_id"])
        cluster.send(frames[10:20])
        cluster.results("simulated", 30)

        kafka.kill(*(number for number in kafka.numbers if number != partition["leader_id"]))
        for process in replicas:
            eventually(lambda process=process: metric(process, "judder_retries_total") or not is_working(process))
        eventually(lambda: not any(map(is_working, replicas)))
        kafka.start(*kafka.numbers)
        eventually(lambda: any(map(is_working, replicas)))

        active, spare = sorted(replicas, key=is_working, reverse=True)
        active.kill()
        cluster.send(frames[20:])
        assert len(cluster.results("simulated", 45)) == 45
        eventually(lambda: outcomes(spare) == {"scored": len(frames)})
        with closing(clients.admin(cluster.settings)) as admin:
            place = TopicPartition(Topic.SCORES.named(cluster.settings), 0)
            assert admin.describe_producers([place])[place].active_producers  # only idempotent ones are listed


def is_working(process):
    return metric(process, "judder_partitions_worked") == 1

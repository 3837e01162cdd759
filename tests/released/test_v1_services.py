"""Real services take over the topics of the first release in mid-stream."""

from contextlib import closing
from itertools import groupby

import pytest

from judder_services.bus import clients
from judder_services.bus.topics import Topic, ensure_topics
from judder_services.processes import await_ready
from tests.released.raw import assert_whole, json_lines, records
from tests.support import alike, eventually
from tests.support.cluster import metric

NEVER_S = 1e12


@pytest.fixture
def cluster(cluster, v1):
    """One partition gives each message the offset that it had, which the states refer to."""
    cluster.options |= {"partitions": 1, "registry": v1 / "registry"}
    ensure_topics(cluster.settings)
    return cluster


def publish(cluster, moment, topic):
    name = topic.named(cluster.settings)
    with closing(clients.producer(cluster.settings)) as producer:
        for record in records(moment, topic):
            producer.send(name, record["value"], key=record["key"]).get()


def window_of(result):
    return result["sensor"], result["start_ns"], result["end_ns"]


def await_results(cluster, expected):
    """Wait for the expected windows, and return the result of every window that came."""

    def arrived():
        found = {window_of(result): result for result in cluster.read(Topic.SCORES)}
        return found if found.keys() >= set(map(window_of, expected)) else None

    found = eventually(arrived)
    return [found[window] for window in sorted(found)]


def assert_same_windows(results, expected):
    """None is missing or added, and each was cut from the same samples and given to the same bundle."""
    expected = sorted(expected, key=window_of)
    assert list(map(window_of, results)) == list(map(window_of, expected))
    for result, stored in zip(results, expected, strict=True):
        for name in "model", "conditions", "lost_samples", "replay", "overwrite":
            assert result[name] == stored[name]
        assert alike(result["rms_ms2"], stored["rms_ms2"])


def column(results, sensor, name):
    return [result[name] for result in results if result["sensor"] == sensor]


def test_the_scorer_scores_stored_features(cluster, v1):
    publish(cluster, v1 / "earlier", Topic.FEATURES)
    cluster.serve("scorer")
    expected = json_lines(v1 / "earlier", Topic.SCORES)
    results = await_results(cluster, expected)

    assert_same_windows(results, expected)
    assert column(results, "drone-open", "alarm")[-1]
    assert column(results, "drone-healthy", "verdict")[-1] == "normal"
    assert column(results, "tower-1", "verdict") == ["normal"]
    assert set(column(results, "pump-1", "verdict")) == {"no_model"}
    *earlier, incident = eventually(lambda: cluster.read(Topic.INCIDENTS))
    assert {message["id"] for message in earlier} <= {incident["id"]}
    assert incident["sensor"] == "drone-open"
    assert incident["diagnosis"]["label"] == "cut"
    assert cluster.read(Topic.REJECTED) == []


@pytest.mark.parametrize(
    ("processes", "park_after_s"),
    [(["features scorer"], NEVER_S), (["features", "scorer"], 1)],
    ids=["together-in-memory", "apart-and-parked"],
)
def test_services_carry_on_from_stored_states(cluster, v1, processes, park_after_s):
    """No offset is committed, so the services read the earlier messages again, and must know them from their states."""
    cluster.options["park_after_s"] = park_after_s
    for topic in Topic.FRAMES, Topic.FEATURES, Topic.FEATURES_STATE, Topic.SCORER_STATE:
        publish(cluster, v1 / "earlier", topic)
    *_, scorer = [cluster.serve(*names.split(), wait=False) for names in processes]
    await_ready(scorer, scorer.port)
    assert metric(scorer, "judder_alarm", sensor="drone-open") == 1
    assert metric(scorer, "judder_alarm", sensor="drone-healthy") == 0
    assert metric(scorer, "judder_alarm", sensor="pump-retired") is None

    publish(cluster, v1 / "later", Topic.FRAMES)
    expected = json_lines(v1 / "later", Topic.SCORES)
    results = await_results(cluster, expected)

    assert_same_windows(results, expected)
    assert not any(column(results, "drone-healthy", "alarm"))
    assert column(results, "drone-healthy", "verdict")[-1] == "normal"
    assert column(results, "drone-breaking", "alarm")[-1]
    assert column(results, "tower-1", "verdict") == ["normal"]
    assert set(column(results, "pump-1", "verdict")) == {"no_model"}

    # The open incident goes on from the first window, and closes after the repair.
    (opened,) = json_lines(v1 / "earlier", Topic.INCIDENTS)
    assert [name for name, _ in groupby(column(results, "drone-open", "incident"))] == [opened["id"], None]
    (closed,) = eventually(lambda: [i for i in cluster.read(Topic.INCIDENTS) if i["state"] == "closed"])
    lasting = ("id", "start_ns", "opened_ns", "model")
    assert closed["diagnosis"]["label"] == opened["diagnosis"]["label"]
    assert closed["bands"]["baseline_db"]
    assert_whole(closed, {name: opened[name] for name in lasting})

    # Only the frame that was broken before is rejected, and its report has the same fields.
    (stored,) = json_lines(v1 / "earlier", Topic.REJECTED)
    (report,) = eventually(lambda: cluster.read(Topic.REJECTED))
    assert report.keys() >= stored.keys()
    assert report["value_base64"] == stored["value_base64"]

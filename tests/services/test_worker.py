"""The worker and its states, on the fake bus."""

import time

import pytest
from msgspec.structs import replace

from judder.archive import Journal
from judder.errors import InputError
from judder.messages.frames import encode_frame, encode_retirement
from judder.messages.packing import pack
from judder.simulation import Damage
from judder.storage import Store
from judder_services.archiver.service import ArchiverService
from judder_services.bus import worker as worker_module
from judder_services.bus.clients import partition_of
from judder_services.bus.topics import Topic
from tests.support import flight
from tests.support.fake_bus import FakeBus
from tests.support.pipeline import Pipeline

FAILING = flight(24, damage=Damage("cut", onset_s=8))
FRAMES = list(FAILING.split(600))
STATE_TOPICS = [topic for topic in Topic if topic.holds_states]


def verdicts(bus):
    """Fails if a window came twice with different results."""
    found = {(r["sensor"], r["start_ns"], r["verdict"], r["incident"]) for r in bus.messages(Topic.SCORES)}
    assert len(found) == len({row[:2] for row in found})
    return sorted(found, key=lambda row: row[:2])


@pytest.fixture(scope="module")
def undisturbed(bundle):
    bus = FakeBus()
    Pipeline(bus, bundle)
    bus.put_frames(FRAMES)
    bus.drain()
    return verdicts(bus)


def test_a_failure_at_any_write_loses_nothing_and_counts_each_frame_once(bundle):
    def run(fail_after):
        bus = FakeBus(partitions=2)
        pipeline = Pipeline(bus, bundle)
        bus.put_frames([*FRAMES[:20], *FRAMES[17:], *flight(5, sensor="other").split(600)])
        bus.put(Topic.FRAMES, b"simulated", b"junk")
        bus.fail_after = fail_after
        bus.drain(records=15)
        return bus, pipeline

    expected = verdicts(run(None)[0])
    for writes in range(1000):
        bus, pipeline = run(writes)
        assert verdicts(bus) == expected
        assert pipeline.outcomes() == {"scored": len(FRAMES) + 7, "repeat": 3, "rejected": 1}
        if bus.fail_after is not None:
            break
    assert 15 < writes < 999


@pytest.mark.parametrize("topic", STATE_TOPICS)
@pytest.mark.parametrize("junk", [b"", b"junk", pack({"v": 1, "state": 3}), pack({"v": 0})])
def test_a_bad_state_is_reported_once_and_the_last_good_one_serves(bundle, undisturbed, topic, junk):
    bus = FakeBus()
    Pipeline(bus, bundle)
    bus.put_frames(FRAMES[:20])
    bus.drain()
    key = bus.logs[topic, 0][-1].key
    for damaged in key, b"\xff stranger":
        bus.put(topic, damaged, junk)
    bus.put_frames(FRAMES[20:])
    Pipeline(bus, bundle)
    bus.drain()
    assert verdicts(bus) == undisturbed
    assert [report["topic"] for report in bus.messages(Topic.REJECTED)] == [topic.named(bus.settings)] * 2
    compacted = {record.key: record.value for record in bus.logs[topic, 0]}
    assert junk not in compacted.values()


def test_a_state_from_a_later_release_is_not_thrown_away():
    bus = FakeBus()
    bus.put(Topic.SCORER_STATE, b"a", pack({"v": 99}))
    Pipeline(bus)
    with pytest.raises(InputError, match="version 99"):
        bus.drain()
    assert len(bus.logs[Topic.SCORER_STATE, 0]) == 1


def test_a_tombstone_starts_a_sensor_afresh(bundle):
    bus = FakeBus()
    Pipeline(bus, bundle)
    bus.put_frames(FRAMES[:24])
    bus.drain()
    for topic in Topic.FEATURES_STATE, Topic.SCORER_STATE:
        bus.put(topic, b"simulated", None)
    pipeline = Pipeline(bus, bundle)
    bus.drain()
    assert pipeline.status() is None
    bus.put_frames(FRAMES[24:])
    bus.drain()
    pipeline = Pipeline(bus, bundle)
    bus.drain()
    assert pipeline.status().alarm
    assert len(bus.messages(Topic.STARTS)) == 2


def test_a_state_that_is_too_large_keeps_its_incident(bundle, undisturbed):
    bus = FakeBus(largest_state_bytes=5000)
    Pipeline(bus, bundle)
    bus.put_frames(FRAMES[:24])
    bus.drain()
    Pipeline(bus, bundle)
    bus.put_frames(FRAMES[24:])
    bus.drain()
    assert len(undisturbed) - len(verdicts(bus)) == 2  # the windows that were under way
    assert verdicts(bus)[-1] == undisturbed[-1]
    assert undisturbed[-1][3] is not None


def test_a_long_load_is_progress_and_gives_way_to_a_rebalance(monkeypatch):
    bus = FakeBus()
    Pipeline(bus)
    bus.put_frames(replace(FRAMES[0], sensor=f"unit-{n}") for n in range(10))
    bus.drain()
    worker = Pipeline(bus).worker
    clock = [time.monotonic()]
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    read = bus.read
    alive = []

    def slowly(*arguments):
        for record in read(*arguments):
            clock[0] += worker_module.STALL_S / 2
            alive.append(worker.alive)
            if len(alive) == 6:
                bus.rewind()
            yield record

    bus.read = slowly
    bus.step()
    assert alive == [True] * 6
    clock[0] += worker_module.STALL_S
    assert not worker.alive


def test_long_silence_deletes_a_state_unless_somebody_waits_for_the_sensor(bundle, monkeypatch):
    bus = FakeBus(expected_sensors="pump")
    Pipeline(bus, bundle)
    bus.put_frames([FAILING, flight(4, sensor="once"), flight(4, sensor="pump")])
    bus.drain()
    later_s = time.time() + 31 * 86_400
    monkeypatch.setattr(time, "time", lambda: later_s)
    pipeline = Pipeline(bus, bundle)
    bus.drain()

    def kept(topic):
        return {key for key, value in {r.key: r.value for r in bus.logs[topic, 0]}.items() if value}

    assert kept(Topic.SCORER_STATE) == {b"simulated", b"pump"}
    assert kept(Topic.FEATURES_STATE) == set()
    assert pipeline.scorer.fleet.statuses.keys() == {"simulated", "pump"}
    assert pipeline.outcomes() == {"scored": 3}


def test_a_topic_that_was_made_anew_is_not_taken_for_one_that_was_read(bundle, undisturbed):
    bus = FakeBus()
    Pipeline(bus, bundle)
    bus.put_frames(FRAMES[:10], time.time_ns() - 10**9)
    bus.drain()
    bus.logs[Topic.FRAMES, 0] = []
    bus.committed = {}
    bus.put_frames(FRAMES[10:])
    Pipeline(bus, bundle)
    bus.drain()
    assert verdicts(bus) == undisturbed


def test_a_frame_with_the_wrong_key_or_partition_is_rejected():
    bus = FakeBus(partitions=4)
    pipeline = Pipeline(bus)
    own = partition_of(b"simulated", 4)
    for key, partition in (None, own), (b"gateway-1", own), (b"simulated", (own + 1) % 4):
        bus.put(Topic.FRAMES, key, encode_frame(FAILING), partition)
    bus.drain()
    reasons = " ".join(report["reason"] for report in bus.messages(Topic.REJECTED))
    assert all(cause in reasons for cause in ("no key", "gateway-1", f"belongs on {own}", "murmur2_random"))
    assert pipeline.outcomes() == {"rejected": 3}
    assert bus.messages(Topic.SCORES) == []


@pytest.mark.parametrize("retired", [False, True])
def test_an_incident_from_under_another_prefix_is_closed(bundle, tmp_path, retired):
    def run(bus):
        Pipeline(bus, bundle)
        bus.drain()
        bus.start(ArchiverService(bus.settings))
        bus.drain()
        return [incident.state for incident in Journal(Store(str(tmp_path))).incidents("simulated")]

    old = FakeBus(archive=str(tmp_path))
    old.put_frames(FRAMES)
    assert run(old) == ["open"]
    new = FakeBus(archive=str(tmp_path), topic_prefix="new")
    later_ns = FAILING.end_ns + 10**9
    if retired:
        new.put(Topic.FRAMES, b"simulated", encode_retirement("simulated"), sent_ns=later_ns)
    else:
        new.put_frames([replace(flight(5), start_ns=later_ns)])
    assert run(new) == ["closed"]
    assert [incident["end_ns"] for incident in new.messages(Topic.INCIDENTS)] == [later_ns]

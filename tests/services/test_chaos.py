"""The deployed shape on three brokers, disrupted in mid-stream. TEST_DISRUPTIONS sets how often, and TEST_SEED how."""

import os
import random
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
from msgspec.structs import replace

from judder.archive import Archive, Journal
from judder.messages.frames import encode_frame
from judder.simulation import Damage
from judder.storage import Store
from judder.windowing.features import features_of
from judder_models.bundle import Bundle
from judder_models.registry import Registry
from judder_models.scoring.scorer import Model, Scored, score
from judder_models.scoring.tracks import Track
from judder_services.bus.interface import Output
from judder_services.bus.sending import Sender
from judder_services.bus.topics import Topic
from tests.support import alike, eventually, flight
from tests.support.cluster import Cluster, outcomes
from tests.support.kafka import EAGER, Kafka
from tests.support.poison import POISON

DISRUPTIONS = int(os.environ.get("TEST_DISRUPTIONS", 9))
SEED = int(os.environ.get("TEST_SEED", 0))
SECONDS = 12 * DISRUPTIONS
SENSORS = [f"drone-{number}" for number in range(20)]
DAMAGED = 5
SERVICES = {"pipeline": ("features", "scorer"), "recorder": ("recorder",), "archiver": ("archiver",)}
SENDING_S = 8  # over which each disruption's frames are spread


class Repaired(Damage):
    def severity_at(self, time_s):
        return 0.5 * ((time_s > 5) & (time_s < SECONDS - 14))


class Chaos:
    def __init__(self, cluster, kafka, influx, bundle, rng):
        self.cluster = cluster
        self.kafka = kafka
        self.influx = influx
        self.rng = rng
        self.bundle = bundle
        self.registry = Registry(cluster.settings.store("registry"))
        self.registry.promote(bundle, "*")
        self.running = {name: self.start(name) for name in SERVICES}

    def disruptions(self):
        kinds = [self.kill_pipeline, self.scale_pipeline, self.kill_recorder, self.kill_archiver, self.kill_a_broker]
        kinds += [self.kill_all_brokers, self.promote_and_kill, self.hide_registry_and_kill, self.stop_influx]
        return [kind for _ in range(DISRUPTIONS) for kind in self.rng.sample(kinds, len(kinds))][:DISRUPTIONS]

    def start(self, name):
        return self.cluster.serve(*SERVICES[name])

    def kill(self, name):
        assert self.running[name].poll() is None
        self.running[name].kill()
        self.running[name] = self.start(name)

    def kill_pipeline(self):
        self.kill("pipeline")

    def kill_recorder(self):
        self.kill("recorder")

    def kill_archiver(self):
        self.kill("archiver")

    def scale_pipeline(self):
        second = self.start("pipeline")
        self.running["pipeline"].terminate()
        assert self.running["pipeline"].wait() == 0
        self.running["pipeline"] = second

    def kill_a_broker(self):
        number = self.rng.choice(self.kafka.numbers)
        self.kafka.kill(number)
        time.sleep(self.rng.uniform(0, 12))
        self.kafka.start(number)

    def kill_all_brokers(self):
        self.kafka.kill(*self.kafka.numbers)
        self.kafka.start(*self.kafka.numbers)

    def promote_and_kill(self):
        card = replace(self.bundle.card, sensitivity=self.rng.uniform(0.9, 1.1))
        self.registry.promote(Bundle.seal(card, self.bundle.weights, self.bundle.baseline), "*")
        time.sleep(self.rng.uniform(0.5, 2))
        self.kill("pipeline")

    def hide_registry_and_kill(self):
        folder = self.cluster.options["registry"]
        away = folder.rename(folder.with_name("away"))
        self.kill("pipeline")
        away.rename(folder)

    def stop_influx(self):
        self.influx.stop()
        time.sleep(self.rng.uniform(1, 5))
        self.influx.start()


def scored_alone(frames, registry, bundle_of):
    """Score in this process, giving each window the bundle that it had in the stream."""
    models = {name: Model(registry.load(name)) for name in set(bundle_of.values())}
    tracks = defaultdict(Track)
    expected = Scored()
    for features in features_of(frames, next(iter(models.values())).profile):
        windows = [item.window for item in features]
        for window in windows:
            window.model = bundle_of[window.sensor, window.start_ns]
        scored = score(features, [tracks[w.sensor] for w in windows], [models[w.model] for w in windows])
        expected.results += scored.results
        expected.add([*scored.episodes(), *scored.readings])
    expected.add(message for track in tracks.values() for message in track.pause())
    return expected


def test_nothing_is_lost_or_changed(bundle, local_influx, tmp_path):
    influx = local_influx
    rng = random.Random(SEED)
    flights = [
        flight(SECONDS, seed=100 * SEED + n, sensor=sensor, damage=Repaired("imbalance") if n < DAMAGED else None)
        for n, sensor in enumerate(SENSORS)
    ]
    frames = sorted((part for f in flights for part in f.split(rng.randint(300, 900))), key=lambda frame: frame.end_ns)
    options = {"influx_url": influx.url, "archive": tmp_path / "archive", "registry": tmp_path / "registry"}
    options |= {"archive_flush_s": 9, "checkpoint_s": 2, "partitions": 4, "registry_poll_s": 0.2, "park_after_s": 5}

    with (
        Kafka(tmp_path, brokers=3, settings=EAGER) as kafka,
        Cluster(kafka.address, **options) as cluster,
        ThreadPoolExecutor(1) as pool,
    ):
        cluster.compact_eagerly()
        chaos = Chaos(cluster, kafka, influx, Bundle.load(bundle), rng)
        sender = cluster.enter_context(closing(Sender(cluster.settings, patience_s=180)))

        def send(messages):
            for key, value in messages:
                sender.send(Output(Topic.FRAMES, None, key.encode(), value))
                time.sleep(SENDING_S / len(messages))
            sender.confirm()

        for number, disrupt in enumerate(chaos.disruptions()):
            share = frames[number * len(frames) // DISRUPTIONS : (number + 1) * len(frames) // DISRUPTIONS]
            messages = [(frame.sensor, encode_frame(frame)) for frame in [*share, *rng.sample(share, 3)]]
            messages.insert(rng.randrange(len(share)), (rng.choice(SENSORS), rng.choice(POISON)[0]))
            sending = pool.submit(send, messages)
            time.sleep(rng.uniform(0, SENDING_S / 2))
            print(number, disrupt.__name__, flush=True)
            disrupt()
            sending.result()

        sent = Counter(scored=len(frames), repeat=3 * DISRUPTIONS, rejected=DISRUPTIONS)
        eventually(lambda: outcomes(chaos.running["pipeline"]).total() >= sent.total(), 240)
        eventually(lambda: sum(cluster.committed("features")) == sent.total())
        assert outcomes(chaos.running["pipeline"]) == sent

        streamed = cluster.read(Topic.SCORES)
        expected = scored_alone(frames, chaos.registry, {(r["sensor"], r["start_ns"]): r["model"] for r in streamed})
        assert len({result.model for result in expected.results}) > 1
        assert_results(cluster, influx, streamed, expected)
        assert_events(cluster, influx, expected)
        assert_archived(Archive(Store(str(tmp_path / "archive"))), flights)
        states = cluster.records(Topic.SCORER_STATE)
        assert len(states) < max(record.offset for record in states)  # compaction ran
        assert [name for name, process in chaos.running.items() if process.poll() is not None] == []


def assert_results(cluster, influx, streamed, expected):
    results = {(result.sensor, result.start_ns): result for result in expected.results}
    eventually(lambda: len(influx.query("SELECT verdict FROM results")) >= len(results), 180)
    for found in streamed, influx.query("SELECT *, end_ns - 1280000000 AS start_ns FROM results"):
        assert {(row["sensor"], row["start_ns"]) for row in found} == results.keys()
        for row in found:
            result = results[row["sensor"], row["start_ns"]]
            assert (row["model"], row["verdict"]) == (result.model, result.verdict)
            assert (row["incident"] or None) == result.incident
            assert alike([row["score"], row["novelty"]], [result.score, result.novelty])


def assert_events(cluster, influx, expected):
    incidents = {(i.id, i.state, i.level, i.revision, i.end_ns) for i in expected.incidents}
    assert Counter(state for _, state in {i[:2] for i in incidents}) == {"open": DAMAGED, "closed": DAMAGED}
    found = cluster.read(Topic.INCIDENTS)
    assert {(i["id"], i["state"], i["level"], i["revision"], i["end_ns"]) for i in found} == incidents
    eventually(lambda: [row["state"] for row in influx.query("SELECT state FROM incidents")] == ["closed"] * DAMAGED)
    assert {(n["id"], n["state"]) for n in cluster.read(Topic.NOTICES)} == {(n.id, n.state) for n in expected.notices}

    readings = {(r.sensor, r.start_ns): (r.end_ns, r.windows, r.velocity_mm_s) for r in expected.readings}

    def latest_readings():
        sent = cluster.read(Topic.READINGS)
        return {(r["sensor"], r["start_ns"]): (r["end_ns"], r["windows"], r["velocity_mm_s"]) for r in sent}

    eventually(lambda: latest_readings() == readings)
    reports = {(r["partition"], r["offset"]) for r in cluster.read(Topic.REJECTED) if r["service"] == "features"}
    assert len(reports) == DISRUPTIONS


def assert_archived(archive, flights):
    for sent in flights:
        eventually(lambda sent=sent: sum(frame.length for frame in archive.frames(sent.sensor)) >= sent.length)
        stored = sorted(archive.frames(sent.sensor), key=lambda frame: frame.first_sample)
        np.testing.assert_array_equal(np.hstack([frame.samples for frame in stored]), sent.samples)
    journal = Journal(archive.store)
    eventually(lambda: [i.state for sensor in SENSORS for i in journal.incidents(sensor)] == ["closed"] * DAMAGED)

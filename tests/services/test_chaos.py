"""Real processes are killed, scaled and cut off in mid-stream. TEST_DISRUPTIONS sets how often."""

import os
import random
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from judder.archive import Archive, Journal
from judder.simulation import Damage
from judder.storage import Store
from judder_models.detection.scorer import score_frames
from judder_services.bus.topics import Topic
from tests.support import alike, eventually, flight
from tests.support.cluster import Cluster
from tests.support.poison import POISON
from tests.support.proxy import ProxiedBroker

DISRUPTIONS = int(os.environ.get("TEST_DISRUPTIONS", 8))
SECONDS = 12 * DISRUPTIONS
SERVICES = ("features", "scorer", "recorder", "archiver")


class Repaired(Damage):
    def at(self, time_s):
        return 0.5 * ((time_s > 5) & (time_s < SECONDS - 14))


class Chaos:
    def __init__(self, cluster, broker, influx, bundle):
        self.cluster, self.broker, self.influx, self.bundle = cluster, broker, influx, bundle
        self.running = {name: self.start(name) for name in SERVICES}

    def start(self, name, wait=True):
        return self.cluster.serve(name, "--model", self.bundle, wait=wait)

    def kill(self, name):
        self.running[name].kill()
        self.running[name] = self.start(name)

    def scale(self, name, meanwhile):
        second = self.start(name)
        meanwhile()
        self.running[name].terminate()
        assert self.running[name].wait() == 0
        self.running[name] = second

    def cut_broker(self, seconds):
        self.broker.cut()
        time.sleep(seconds)
        self.broker.mend()

    def stop_influx(self, meanwhile):
        self.influx.stop()
        meanwhile()
        self.influx.start()


@pytest.mark.parametrize("seed", [int(os.environ.get("TEST_SEED", 0))])
def test_nothing_is_lost_or_changed(bundle, model, local_influx, tmp_path, seed):
    influx = local_influx
    rng, sensors = random.Random(seed), [f"drone-{n}" for n in range(20)]
    flights = [
        flight(SECONDS, seed=n, sensor=s, damage=Repaired("imbalance") if n < 5 else None)
        for n, s in enumerate(sensors)
    ]
    frames = sorted((part for f in flights for part in f.split(rng.randint(300, 900))), key=lambda frame: frame.end_ns)
    slices = [
        frames[n * len(frames) // (2 * DISRUPTIONS) : (n + 1) * len(frames) // (2 * DISRUPTIONS)]
        for n in range(2 * DISRUPTIONS)
    ]
    poison = [rng.choice(POISON[:-1])[0] for _ in slices]
    expected = list(score_frames(frames, model))
    results = {(r.sensor, r.start_ns): r for scored in expected for r in scored.results}
    incidents = {(i.id, i.state, i.level, i.revision) for scored in expected for i in scored.incidents}
    assert sorted(state for _, state in {incident[:2] for incident in incidents}) == ["closed"] * 5 + ["open"] * 5
    readings = {(r.sensor, r.start_ns): r.windows for scored in expected for r in scored.readings}

    options = {
        "influx_url": influx.url,
        "archive": tmp_path / "archive",
        "archive_flush_s": 9,
        "checkpoint_s": 2,
        "partitions": 4,
    }
    with ProxiedBroker() as broker, Cluster(os.environ.get("TEST_BROKERS", broker.address), **options) as cluster:
        chaos, waiting = Chaos(cluster, broker, influx, bundle), iter(zip(slices, poison, strict=True))

        def send():
            messages, bad = next(waiting)
            cluster.send([*messages[:40], bad, *messages[40:], *messages[-3:]], key=rng.choice(sensors).encode())

        def send_and_see_results():
            before = len(cluster.read(Topic.SCORES))
            send()
            eventually(lambda: len(cluster.read(Topic.SCORES)) > before)

        kinds = [
            *(("kill", name) for name in SERVICES),
            ("scale", "features"),
            ("scale", "scorer"),
            ("cut", None),
            ("influx", None),
        ]
        for kind, name in [kind for _ in range(DISRUPTIONS) for kind in rng.sample(kinds, len(kinds))][:DISRUPTIONS]:
            send()
            time.sleep(rng.uniform(0, 2))
            if kind == "scale":
                chaos.scale(name, send)
            elif kind == "influx":
                chaos.stop_influx(send_and_see_results)
            else:
                with ThreadPoolExecutor(1) as pool:
                    disruption = (
                        pool.submit(chaos.kill, name) if name else pool.submit(chaos.cut_broker, rng.uniform(3, 10))
                    )
                disruption.result()
                send()

        eventually(lambda: len(influx.query("SELECT verdict FROM results")) >= len(results), 180)
        for found in cluster.read(Topic.SCORES), influx.query("SELECT *, end_ns - 1280000000 AS start_ns FROM results"):
            assert {(row["sensor"], row["start_ns"]) for row in found} == results.keys()
            for row in found:
                result = results[row["sensor"], row["start_ns"]]
                assert (row["verdict"], row["incident"] or None) == (result.verdict, result.incident)
                assert alike([row["score"], row["novelty"]], [result.score, result.novelty])
        assert {(i["id"], i["state"], i["level"], i["revision"]) for i in cluster.read(Topic.INCIDENTS)} == incidents
        eventually(
            lambda: {(r["sensor"], r["start_ns"]): r["windows"] for r in cluster.read(Topic.READINGS)} == readings
        )
        eventually(lambda: [row["state"] for row in influx.query("SELECT state FROM incidents")] == ["closed"] * 5)
        reports = {(r["partition"], r["offset"]) for r in cluster.read(Topic.REJECTED) if r["service"] == "features"}
        assert len(reports) == len(poison)

        archive = Archive(Store(str(tmp_path / "archive")))
        for sent in flights:
            eventually(lambda sent=sent: sum(frame.length for frame in archive.frames(sent.sensor)) >= sent.length)
            np.testing.assert_array_equal(
                np.hstack([frame.samples for frame in archive.frames(sent.sensor)]), sent.samples
            )
        eventually(lambda: [i.state for s in sensors for i in Journal(archive.store).incidents(s)] == ["closed"] * 5)
        assert [name for name, process in chaos.running.items() if process.poll() is not None] == []

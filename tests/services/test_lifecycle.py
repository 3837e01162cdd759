"""Promotion, replay and retraining against running services."""

import base64
import json
import time
from itertools import count

from msgspec.structs import replace

from judder.archive import Archive
from judder.simulation import Damage
from judder.storage import Store
from judder_models.scoring.scorer import score_frames
from judder_services.bus.topics import Topic
from tests.support import DATA, alike, eventually, flight, judder, needs_recordings
from tests.support.cluster import metric

BROKEN = flight(120, damage=Damage("cut"))


def lines(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


@needs_recordings
def test_play_archive_retrain_promote_replay_and_roll_back(cluster, tmp_path):
    cluster.options |= {"registry": tmp_path / "registry", "archive": tmp_path / "archive", "registry_poll_s": 0.2}
    process = cluster.serve("features", "scorer", "archiver")
    runs = DATA / "recordings/propeller"
    archive = Archive(Store(str(tmp_path / "archive")))
    start = int(time.time()) - 3600

    def play(offset_s, *files):
        cluster.run("play", *files, "--sensor", "motor", "--speed", 0, "--start", start + offset_s)
        eventually(lambda: archive.parts("motor") and archive.parts("motor")[-1].span.end_ns > (start + offset_s) * 1e9)
        eventually(lambda: metric(process, "judder_lag_messages", service="archiver") == 0)
        return [r for r in cluster.read(Topic.SCORES) if r["start_ns"] >= (start + offset_s) * 10**9]

    def await_model(model, *, from_s):
        """The services notice a change in the registry only at their next look."""
        offsets_s = count(from_s, 30)
        eventually(lambda: play(next(offsets_s), healthy[0])[-1]["model"] == model)

    healthy = [runs / f"healthy-a/throttle{t}-run0{n}.parquet" for n in range(1, 5) for t in (20, 30, 40, 50)]
    assert {result["verdict"] for result in play(0, *healthy)} == {"no_model"}
    (decision,) = json.loads(cluster.run("retrain", "--epochs", 4, "--format", "json").stdout)
    assert decision["outcome"] == "promoted", decision
    await_model(decision["bundle"], from_s=600)
    live = play(1000, runs / "healthy-a/throttle40-run05.parquet", runs / "damaged/throttle40-run01.parquet")
    assert ({result["model"] for result in live}, live[20]["alarm"], live[-1]["alarm"]) == (
        {decision["bundle"]},
        False,
        True,
    )

    for source in "archive", "kafka":
        replayed = lines(cluster.run("replay", "--from", start + 1000, "--source", source, "--format", "jsonl"))
        assert [(r["start_ns"], r["verdict"], r["incident"]) for r in replayed] == [
            (r["start_ns"], r["verdict"], r["incident"]) for r in live
        ]
    assert "imbalance" in cluster.run("replay", "--sensor", "mo*", "--report", tmp_path / "report.html").stdout
    assert "imbalance" in (tmp_path / "report.html").read_text()
    assert "recorded" in cluster.run("feedback", "real", live[-1]["incident"]).stdout

    cluster.run("models", "rollback", "--sensor", "motor")
    await_model(None, from_s=2000)
    history = json.loads(cluster.run("models", "history", "--format", "json").stdout)
    assert [event["action"] for event in history] == ["promote", "rollback"]


def test_replayed_data_pages_nobody_and_overwrites_only_when_asked(cluster, bundle, influx, store_url):
    cluster.options |= {"archive": store_url} | influx.options
    Archive(Store(store_url)).write(enumerate(BROKEN.cut(0, 16_000).split(512)), 0)
    process = cluster.serve("features", "scorer", "recorder", "--model", bundle)
    cluster.run("replay", "--publish", "--speed", 20)
    eventually(lambda: len(influx.query("SELECT alarm FROM replayed_results")) == 30)
    assert influx.query("SELECT * FROM results") == influx.query("SELECT * FROM incidents") == []
    cluster.run("replay", "--publish", "--overwrite")
    eventually(lambda: len(influx.query("SELECT alarm FROM results")) == 30)
    assert (metric(process, "judder_alarm"), metric(process, "judder_incidents_opened_total")) == (None, 0)
    cluster.send([replace(BROKEN.cut(0, 16_000), start_ns=10**18)])  # a log that arrives decades late
    eventually(lambda: metric(process, "judder_alarm") == 1)
    table = cluster.run("replay", "--model", bundle, "--model", bundle).stdout.splitlines()
    assert (len(table), table[1]) == (3, table[2])


def test_a_replay_names_a_cut_file_and_goes_on(bundle, tmp_path):
    archive = Archive(Store(str(tmp_path)))
    for offset, frame in enumerate(BROKEN.cut(0, 15_360).split(5120)):
        archive.write([(offset, frame)], 0)
    cut = tmp_path / archive.parts("simulated")[1].name
    cut.write_bytes(cut.read_bytes()[:-100])
    done = judder("replay", "--archive", tmp_path, "--model", bundle, "--format", "jsonl", expect=2)
    assert cut.name in done.stderr
    assert len(lines(done)) == 2 * 9


def test_a_flood_and_a_wrong_clock_do_not_harm_a_neighbour(cluster, bundle, model, local_influx):
    influx = local_influx
    cluster.options |= {"influx_url": influx.url, "partitions": 1}
    influx.query("ALTER RETENTION POLICY autogen ON judder DURATION 520w")
    cluster.serve("features", "scorer", "recorder", "--model", bundle)
    good = BROKEN.cut(0, 16_000)
    flood = flight(900, sensor="flood")
    ancient = replace(flight(3).cut(0, 2048), sensor="ancient", start_ns=10**18)
    future = replace(good, sensor="future", start_ns=4 * 10**18)
    cluster.send([good.cut(0, 8000), ancient, *flood.split(40_000), future, good.cut(8000, 16_000)])
    query = "SELECT verdict, score FROM results WHERE sensor = 'simulated'"
    eventually(lambda: len(influx.query(query)) == 30)
    alone = next(score_frames([good], model)).results
    assert alike([row["score"] for row in influx.query(query)], [result.score for result in alone])
    (report,) = eventually(lambda: cluster.read(Topic.REJECTED))
    assert "retention" in report["reason"]
    assert base64.b64decode(report["value_base64"]).count(b"sensor=ancient") == 3

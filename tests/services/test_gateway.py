import asyncio
import json
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import numpy as np
import pytest
from msgspec.structs import replace

from judder.messages.frames import Replay, encode_frame
from judder.moments import ALL_TIME
from judder_services.bus.topics import Topic
from judder_services.gateway.limits import Limits, OverLimitError
from judder_services.gateway.payloads import KeyedMessage
from judder_services.offline.past_frames import from_topic
from judder_services.processes import await_ready
from tests.support import ROOT, START_NS, eventually, flight, refusal
from tests.support.cluster import Cluster, limit_mib, metric, peak_mib
from tests.support.kafka import Kafka
from tests.support.poison import POISON
from tests.support.servers import Mosquitto

FRAMES = list(flight(100).split(400))
TOKEN = "sixteen-or-more-characters"


def post(process, body, **headers):
    try:
        with closing(urlopen(Request(f"http://127.0.0.1:{process.port}/frames", body, headers))) as answer:
            return answer.status, answer.read().decode()
    except HTTPError as error:
        return error.code, error.read().decode()


def as_json(samples, **changes):
    fields = {"v": 1, "sensor": "json", "start_ns": START_NS, "first_sample": 0, "rate_hz": 800, "axes": "xy"}
    return json.dumps(fields | {"samples": samples} | changes).encode()


def stored(cluster):
    return list(from_topic(cluster.settings, (), ALL_TIME))


def stored_once(cluster, count):
    """Wait for this many different frames, and return their counters in the order in which they first came."""

    def firsts():
        found = list(dict.fromkeys(frame.first_sample for frame in stored(cluster)))
        return len(found) >= count and found

    return eventually(firsts)


def subscribed(cluster):
    process = cluster.serve("gateway")
    eventually(lambda: metric(process, "judder_mqtt_subscribed"))
    return process


@pytest.fixture
def mqtt(tmp_path):
    with Mosquitto(tmp_path) as server:
        yield server


@pytest.fixture(scope="module")
def own_kafka(tmp_path_factory):
    """One that a test may kill, if it starts it again."""
    with Kafka(tmp_path_factory.mktemp("kafka")) as kafka:
        yield kafka


def test_http_takes_both_encodings_and_states_its_refusals(cluster):
    cluster.options |= {"token": TOKEN, "gateway_bytes_per_s": 1000}
    process = cluster.serve("gateway")
    allowed = {"Authorization": f"Bearer {TOKEN}"}
    assert post(process, encode_frame(FRAMES[0]))[0] == post(process, b"", Authorization="Bearer wrong")[0] == 401
    assert post(process, encode_frame(FRAMES[0]), Origin="https://elsewhere.example", **allowed)[0] == 403
    assert post(process, as_json([[1, 2], [3, None]], scale=2, dtype="i2"), **allowed) == (200, '{"accepted": 1}')
    np.testing.assert_array_equal(stored(cluster)[0].samples, [[2, 6], [4, np.nan]])
    for body, cause in [
        *POISON,
        (as_json([[1, 2, 3]]), "do not fit"),
        (as_json([[1, 2], [3]]), "equal rows"),
        (b"{", "JSON"),
        (encode_frame(replace(FRAMES[0], replay=Replay(overwrite=True))), "replay"),
    ]:
        status, text = post(process, body, **allowed)
        assert (status, cause in text) == (413 if cause == "too large" else 400, True)
    assert [post(process, encode_frame(frame), **allowed)[0] for frame in FRAMES[:8]] == [200] * 6 + [429] * 2
    with pytest.raises(HTTPError) as refused:
        urlopen(Request(f"http://127.0.0.1:{process.port}/frames", encode_frame(FRAMES[8]), allowed))
    assert refused.value.headers["Retry-After"] == "5"
    assert post(process, as_json([[1, 2]], first_sample=2), **allowed)[0] == 200
    assert len(stored(cluster)) == metric(process, "judder_messages_total") == 8


def test_it_will_not_listen_beyond_loopback_without_a_token():
    assert "JUDDER_TOKEN" in refusal("serve", "gateway", "--host", "0.0.0.0")


def test_the_example_needs_no_judder(cluster):
    url = f"http://127.0.0.1:{cluster.serve('gateway').port}"
    subprocess.run([sys.executable, "-I", "-S", ROOT / "examples/http_gateway.py", url, "1.2"], check=True, timeout=60)
    assert [frame.first_sample for frame in stored(cluster)] == [0, 512]


def test_a_client_that_obeys_retry_after_gets_large_arrays_through(monkeypatch):
    def frames(count):
        return [KeyedMessage(b"pump", bytes(8000))] * count

    async def client():
        now_s = 0.0
        monkeypatch.setattr(asyncio.get_running_loop(), "time", lambda: now_s)
        limits = Limits(bytes_per_s=10_000)
        await limits.take_or_refuse(frames(60))  # more than a whole burst
        for _ in range(2):  # a refusal uses nothing up
            with pytest.raises(OverLimitError) as refused:
                await limits.take_or_refuse(frames(4))
        now_s += refused.value.retry_after_s - 1
        with pytest.raises(OverLimitError):
            await limits.take_or_refuse(frames(4))
        now_s += 1
        await limits.take_or_refuse(frames(4))

    asyncio.run(client())


def test_stalled_uploads_take_no_memory_and_hold_nobody_up(cluster):
    process = cluster.serve("gateway")
    for _ in range(150):
        upload = cluster.enter_context(socket.create_connection(("127.0.0.1", process.port)))
        upload.sendall(b"POST /frames HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: 4000000\r\n\r\n")
        upload.sendall(bytes(3_900_000))
    assert post(process, encode_frame(FRAMES[0]))[0] == 200
    assert peak_mib(process) < limit_mib("gateway") / 2


def test_an_mqtt_backlog_over_the_limit_is_slowed_down_and_not_rejected(cluster, mqtt):
    cluster.options |= {"mqtt_url": mqtt.url, "gateway_bytes_per_s": 20_000}
    first = subscribed(cluster)
    first.terminate()
    first.wait()
    mqtt.publish(map(encode_frame, FRAMES[:130]))
    second = subscribed(cluster)
    assert stored_once(cluster, 130) == [frame.first_sample for frame in FRAMES[:130]]
    assert metric(second, "judder_mqtt_slowed_seconds_total") > 0
    assert cluster.read(Topic.REJECTED) == []


def test_a_huge_mqtt_message_is_rejected_within_the_pods_memory(cluster, mqtt):
    cluster.options["mqtt_url"] = mqtt.url
    process = subscribed(cluster)
    mqtt.publish([b"[" + b"1," * 14_000_000 + b"1]"] * 3 + [encode_frame(FRAMES[0])])
    stored_once(cluster, 1)
    assert [(r["bytes"], "too large" in r["reason"]) for r in cluster.read(Topic.REJECTED)] == [(28_000_003, True)] * 3
    assert peak_mib(process) < limit_mib("gateway")


def test_http_stays_ready_while_mqtt_is_away(cluster, mqtt):
    cluster.options["mqtt_url"] = mqtt.url
    process = subscribed(cluster)
    mqtt.process.kill()
    eventually(lambda: metric(process, "judder_mqtt_subscribed") == 0)
    await_ready(process, process.port)
    assert post(process, encode_frame(FRAMES[0]))[0] == 200
    mqtt.start()
    eventually(lambda: metric(process, "judder_mqtt_subscribed"))


def test_of_two_replicas_one_holds_the_mqtt_session_and_the_other_takes_over(cluster, mqtt):
    cluster.options["mqtt_url"] = mqtt.url
    replicas = [subscribed(cluster), cluster.serve("gateway")]
    for frame in FRAMES[:60]:
        mqtt.publish([encode_frame(frame)])
        time.sleep(0.1)
    stored_once(cluster, 60)
    eventually(lambda: sum(metric(process, "judder_mqtt_subscribed") for process in replicas) == 1)
    assert mqtt.log.read_text().count(" as judder-gateway ") <= 2
    max(replicas, key=lambda process: metric(process, "judder_mqtt_subscribed")).kill()
    mqtt.publish(map(encode_frame, FRAMES[60:]))
    assert stored_once(cluster, len(FRAMES)) == [frame.first_sample for frame in FRAMES]


def test_nothing_acknowledged_over_http_is_lost_when_kafka_goes_away(own_kafka):
    with Cluster(own_kafka.address, gateway_timeout_s=3) as cluster:
        process = cluster.serve("gateway")
        statuses = []
        for number, frame in enumerate(FRAMES[:30]):
            if number == 10:
                own_kafka.kill(1)
            if number == 12:  # what it still holds dies with it
                process.kill()
                own_kafka.start(1)
                process = cluster.serve("gateway")
            statuses.append(post(process, encode_frame(frame))[0])
        assert statuses == [200] * 10 + [503] * 2 + [200] * 18
        assert stored_once(cluster, 28) == [frame.first_sample for frame in FRAMES[:10] + FRAMES[12:30]]


@pytest.mark.parametrize("killed", [False, True])
def test_nothing_acknowledged_over_mqtt_is_lost_when_kafka_goes_away(own_kafka, mqtt, killed):
    with Cluster(own_kafka.address, mqtt_url=mqtt.url) as cluster, ThreadPoolExecutor(1) as pool:
        process = subscribed(cluster)
        publishing = pool.submit(mqtt.publish, [b"junk", *map(encode_frame, FRAMES[:120])])
        eventually(lambda: metric(process, "judder_messages_total"))
        own_kafka.kill(1)
        publishing.result()
        mqtt.publish(map(encode_frame, FRAMES[120:150]))
        eventually(lambda: metric(process, "judder_lag_messages") or not metric(process, "judder_mqtt_subscribed"))
        if killed:
            process.kill()
        mqtt.publish(map(encode_frame, FRAMES[150:]))
        own_kafka.start(1)
        if killed:
            cluster.serve("gateway")
        assert stored_once(cluster, len(FRAMES)) == [frame.first_sample for frame in FRAMES]
        assert {report["topic"] for report in cluster.read(Topic.REJECTED)} == {"judder/frames/a"}


def test_mqtt_bursts_while_kafka_is_away_wait_at_the_mqtt_broker(own_kafka, mqtt):
    burst = flight(3, rate_hz=25_600.0)
    payloads = (encode_frame(replace(burst, sensor=f"pump-{number}")) for number in range(600))
    with Cluster(own_kafka.address, mqtt_url=mqtt.url) as cluster:
        process = subscribed(cluster)
        own_kafka.kill(1)
        mqtt.publish(payloads)
        own_kafka.start(1)
        eventually(lambda: metric(process, "judder_messages_total") >= 600, 180)
        eventually(lambda: len({record.key for record in cluster.records(Topic.FRAMES)}) == 600)  # some came twice
        assert peak_mib(process) < limit_mib("gateway")

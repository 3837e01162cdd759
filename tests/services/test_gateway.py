import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import numpy as np
import pytest
from paho.mqtt.publish import multiple

from judder.messages.frames import encode_frame
from judder.moments import ALL_TIME
from judder_services.bus.broker import free_port
from judder_services.bus.topics import Topic
from judder_services.processes import child
from judder_services.replaying import from_topic
from tests.support import ROOT, START_NS, eventually, flight, program, refusal
from tests.support.cluster import Cluster, metric
from tests.support.poison import POISON
from tests.support.proxy import ProxiedBroker
from tests.support.servers import QUIET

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


def test_http_takes_both_encodings_and_states_its_refusals(cluster):
    cluster.options |= {"token": TOKEN, "gateway_bytes_per_s": 1000}
    process, allowed = cluster.serve("gateway"), {"Authorization": f"Bearer {TOKEN}"}
    assert post(process, encode_frame(FRAMES[0]))[0] == post(process, b"", Authorization="Bearer wrong")[0] == 401
    assert post(process, encode_frame(FRAMES[0]), Origin="https://elsewhere.example", **allowed)[0] == 403
    assert post(process, as_json([[1, 2], [3, None]], scale=2, dtype="i2"), **allowed) == (200, '{"accepted": 1}')
    np.testing.assert_array_equal(stored(cluster)[0].samples, [[2, 6], [4, np.nan]])
    for body, cause in [
        *POISON,
        (as_json([[1, 2, 3]]), "do not fit"),
        (as_json([[1, 2], [3]]), "equal rows"),
        (b"{", "JSON"),
    ]:
        status, text = post(process, body, **allowed)
        assert (status, cause in text) == (413 if cause == "too large" else 400, True)
    assert [post(process, encode_frame(frame), **allowed)[0] for frame in FRAMES[:8]] == [200] * 6 + [429] * 2
    assert post(process, as_json([[1, 2]], first_sample=2), **allowed)[0] == 200
    assert len(stored(cluster)) == metric(process, "judder_messages_total") == 8


def test_it_will_not_listen_beyond_loopback_without_a_token():
    assert "JUDDER_TOKEN" in refusal("serve", "gateway", "--host", "0.0.0.0")


def test_the_example_needs_no_judder(cluster):
    url = f"http://127.0.0.1:{cluster.serve('gateway').port}"
    subprocess.run([sys.executable, "-I", "-S", ROOT / "examples/http_gateway.py", url, "1.2"], check=True, timeout=60)
    assert [frame.first_sample for frame in stored(cluster)] == [0, 512]


def test_nothing_acknowledged_over_http_is_lost_when_kafka_goes_away():
    with ProxiedBroker() as broker, Cluster(broker.address, gateway_timeout_s=0.5) as cluster:
        process, statuses = cluster.serve("gateway"), []
        for number, frame in enumerate(FRAMES[:30]):
            if number == 10:
                broker.cut()
            if number == 14:  # what it still holds dies with it
                process.kill()
                broker.mend()
                process = cluster.serve("gateway")
            statuses.append(post(process, encode_frame(frame))[0])
        assert statuses == [200] * 10 + [503] * 4 + [200] * 16
        assert [frame.first_sample for frame in stored(cluster)] == [
            f.first_sample for f in FRAMES[:10] + FRAMES[14:30]
        ]


@pytest.mark.parametrize("killed", [False, True])
def test_nothing_acknowledged_over_mqtt_is_lost_when_kafka_goes_away(tmp_path, killed):
    (tmp_path / "mosquitto.conf").write_text(f"listener {(port := free_port())} 127.0.0.1\nallow_anonymous true\n")

    def publish(payloads):
        multiple([("judder/frames/a", payload, 1, False) for payload in payloads], "127.0.0.1", port)

    with (
        child([program("mosquitto"), "-c", tmp_path / "mosquitto.conf"], **QUIET),
        ProxiedBroker() as broker,
        Cluster(broker.address, mqtt_url=f"mqtt://127.0.0.1:{port}") as cluster,
        ThreadPoolExecutor(1) as pool,
    ):
        process = cluster.serve("gateway")
        publishing = pool.submit(publish, [b"junk", *map(encode_frame, FRAMES[:120])])
        eventually(lambda: metric(process, "judder_messages_total"))
        broker.cut()
        publishing.result()
        publish(map(encode_frame, FRAMES[120:150]))
        time.sleep(2)
        if killed:
            process.kill()
            publish(map(encode_frame, FRAMES[150:]))
        broker.mend()
        cluster.serve("gateway") if killed else publish(map(encode_frame, FRAMES[150:]))
        firsts = eventually(
            lambda: len(found := dict.fromkeys(f.first_sample for f in stored(cluster))) == len(FRAMES) and found
        )
        assert list(firsts) == [frame.first_sample for frame in FRAMES]
        assert {report["topic"] for report in cluster.read(Topic.REJECTED)} == {"judder/frames/a"}

"""The recorder gives up only on points that InfluxDB itself will never take."""

import base64
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from msgspec.structs import replace

from judder.messages.results import encode_lines
from judder_models.scoring.scorer import score_frames
from judder_services.bus.topics import Topic
from judder_services.recorder.service import RecorderService
from tests.support import flight
from tests.support.fake_bus import FakeBus

RESULTS = next(score_frames([flight(66)], lambda sensor: None)).results[:100]


def recording(url, results=RESULTS):
    bus = FakeBus(influx_url=url)
    bus.put(Topic.SCORES, b"", encode_lines(results))
    bus.start(RecorderService(bus.settings))
    bus.step()
    bus.step()
    return bus


@pytest.fixture
def answering():
    """Starts a server that gives every write the same answer."""
    servers = []

    def start(status, body):
        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                server.writes += 1
                self.rfile.read(int(self.headers["Content-Length"]))
                self.send_response(status)
                self.end_headers()
                self.wfile.write(body.encode())

        server = HTTPServer(("127.0.0.1", 0), Handler)
        server.writes = 0
        server.url = f"http://user:hunter2@127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.shutdown()


@pytest.mark.parametrize(
    ("status", "body"),
    [
        (400, "Client sent an HTTP request to an HTTPS server."),
        (400, "<html>Bad Request</html>"),
        (400, json.dumps({"code": "invalid", "message": "Please provide either orgID or org"})),
        (200, "<html>Please log in</html>"),
        (413, "for any size"),
    ],
)
def test_an_answer_that_is_not_about_the_points_keeps_them(answering, status, body):
    bus = recording(answering(status, body).url)
    assert not any(bus.committed.values())
    assert bus.messages(Topic.REJECTED) == []
    assert f"answers {status}" in bus.worker.trouble
    assert "hunter2" not in bus.worker.trouble


def test_points_outside_retention_cost_one_request_in_the_words_of_influxdb_2(answering):
    message = (
        "failure writing points to database: partial write: dropped 60 points outside retention policy of duration"
    )
    server = answering(422, json.dumps({"message": message}))
    (report,) = recording(server.url, RESULTS[::-1]).messages(Topic.REJECTED)
    times = [int(line.split()[-1]) for line in base64.b64decode(report["value_base64"]).splitlines()]
    assert (server.writes, times) == (1, [result.start_ns for result in RESULTS[:60]])


def test_influxdb_keeps_the_neighbours_of_old_points_and_of_a_conflicting_one(local_influx):
    local_influx.query("ALTER RETENTION POLICY autogen ON judder DURATION 520w")
    now_ns = time.time_ns()
    results = [replace(r, start_ns=(now_ns if n % 2 else 10**18) + n) for n, r in enumerate(RESULTS)]
    (report,) = recording(local_influx.url, results).messages(Topic.REJECTED)
    assert "refuses 50 points" in report["reason"]
    assert len(local_influx.query("SELECT verdict FROM results")) == 50

    local_influx.write(f'results,sensor=other condition_load="text" {now_ns}')
    results = [
        replace(r, start_ns=now_ns + 1000 + n, conditions={"load": 1.0} if n == 7 else {})
        for n, r in enumerate(RESULTS)
    ]
    (report,) = recording(local_influx.url, results).messages(Topic.REJECTED)
    assert "type conflict" in report["reason"]
    assert len(local_influx.query("SELECT verdict FROM results")) == 149

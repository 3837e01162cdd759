"""Sensors and people have separate tokens, and no secret reaches a log."""

import socket
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest

from judder.messages.frames import encode_frame
from judder_services.processes import free_port
from tests.support import eventually, flight, judder

SENSORS = "the-token-of-the-sensors"
PEOPLE = "the-token-of-the-people"


def status(process, path, token, body=None):
    request = Request(f"http://127.0.0.1:{process.port}{path}", body, {"Authorization": f"Bearer {token}"})
    try:
        return urlopen(request).status
    except HTTPError as error:
        return error.code


def test_each_token_opens_only_its_own_service(cluster, tmp_path):
    cluster.options |= {"token": f"{SENSORS}\n", "console_token": PEOPLE, "archive": tmp_path}
    process = cluster.serve("gateway", "features", "scorer", "console")
    frame = encode_frame(flight(2))
    assert [status(process, "/frames", token, frame) for token in (SENSORS, PEOPLE)] == [200, 401]
    for path in "/", "/metrics":
        assert [status(process, path, token) for token in (SENSORS, PEOPLE)] == [401, 200]


def test_no_secret_reaches_the_log(cluster, tmp_path):
    closed_port = free_port()
    cluster.options |= {"token": SENSORS, "influx_token": "hunter2-token\n"}
    cluster.options["influx_url"] = f"http://user:hunter2-password@127.0.0.1:{closed_port}"
    with (log := tmp_path / "log").open("w") as stderr:
        process = cluster.serve("gateway", "features", "scorer", "recorder", stderr=stderr, wait=False)
    cluster.send([flight(3)])
    eventually(lambda: "recorder waits" in log.read_text())
    with socket.create_connection(("127.0.0.1", process.port)) as client:
        client.sendall(b"POST /frames HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer hunter2-guess\n\r\n\r\n")
        assert b" 400 " in client.recv(100)
    assert "hunter2" not in log.read_text()


@pytest.mark.parametrize("password", ["hunter2", "hunter2/with+slash", "hunter2%2F"])
def test_a_password_in_a_storage_address_is_not_quoted(password):
    address = f"s3://key:{password}@bucket/a?endpoint_override=127.0.0.1:{free_port()}&scheme=http&region=us-east-1"
    done = judder("models", "list", "--registry", address, expect=(2, 3))
    assert "bucket" in done.stderr
    assert "hunter2" not in done.stderr

"""Real servers on loopback."""

import json
import subprocess
import threading
import uuid
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.error import HTTPError
from urllib.parse import parse_qs, urlencode, urlparse
from urllib.request import Request, urlopen

from influxdb_client import InfluxDBClient
from paho.mqtt.publish import multiple
from pyarrow import fs

from judder_services.processes import await_ready, child, free_port
from tests.support import eventually, program

QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


class Influx(ExitStack):
    """InfluxDB 1.6, behind the mapping of /api/v2/write to /write that later releases have built in."""

    def __init__(self, folder):
        super().__init__()
        self.port = free_port()
        self.config = folder / "influxdb.conf"
        self.config.write_text(
            f'reporting-disabled = true\nbind-address = "127.0.0.1:{free_port()}"\n[meta]\ndir = "{folder}/meta"\n'
            f'[data]\ndir = "{folder}/data"\nwal-dir = "{folder}/wal"\n[http]\nbind-address = "127.0.0.1:{self.port}"\n'
        )
        self.start()
        self.query("CREATE DATABASE judder")
        front = ThreadingHTTPServer(("127.0.0.1", 0), _V2Writes)
        front.influx_port = self.port
        self.url = f"http://127.0.0.1:{front.server_port}"
        threading.Thread(target=front.serve_forever, daemon=True).start()
        self.callback(front.shutdown)

    def start(self):
        self.process = self.enter_context(child([program("influxd"), "-config", str(self.config)], **QUIET))
        await_ready(self.process, self.port, "/ping")

    def stop(self):
        self.process.terminate()
        self.process.wait()

    @property
    def options(self):
        return {"influx_url": self.url}

    def query(self, text):
        (answer,) = self._ask(text)["results"]
        assert "error" not in answer, answer
        return [dict(zip(s["columns"], row, strict=True)) for s in answer.get("series", ()) for row in s["values"]]

    def write(self, line):
        urlopen(f"{self.url}/api/v2/write?bucket=judder", line.encode())

    def _ask(self, text):
        form = urlencode({"db": "judder", "q": text, "epoch": "ns"}).encode()
        return json.load(urlopen(f"http://127.0.0.1:{self.port}/query", form))


class OwnInflux(Influx):
    """A bucket of its own on the InfluxDB 2 that TEST_INFLUX_URL names."""

    def __init__(self, url, token):
        ExitStack.__init__(self)
        self.url = url
        self._token = token
        self._bucket = f"test-{uuid.uuid4().hex[:8]}"
        buckets = self.enter_context(InfluxDBClient(url, token, org="judder")).buckets_api()
        self.callback(buckets.delete_bucket, buckets.create_bucket(bucket_name=self._bucket))

    @property
    def options(self):
        return {"influx_url": self.url, "influx_token": self._token, "influx_bucket": self._bucket}

    def _ask(self, text):
        form = urlencode({"db": self._bucket, "q": text, "epoch": "ns"})
        return json.load(
            urlopen(Request(f"{self.url}/query?{form}", headers={"Authorization": f"Token {self._token}"}))
        )


class _V2Writes(BaseHTTPRequestHandler):
    def do_POST(self):
        bucket = parse_qs(urlparse(self.path).query)["bucket"][0]
        lines = self.rfile.read(int(self.headers["Content-Length"]))
        try:
            status = urlopen(f"http://127.0.0.1:{self.server.influx_port}/write?db={bucket}", lines).status
            body = b""
        except HTTPError as error:
            status = error.status
            body = json.dumps({"message": json.load(error)["error"]}).encode()
        except OSError:
            return  # the connection closes, as it would with no proxy
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Mosquitto(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.log = folder / "mosquitto.log"
        self._config = folder / "mosquitto.conf"
        self._config.write_text(f"listener {self.port} 127.0.0.1\nallow_anonymous true\nmax_queued_messages 5000\n")
        self.start()

    def start(self):
        with self.log.open("w") as log:
            self.process = self.enter_context(child([program("mosquitto"), "-c", self._config], stderr=log))
        eventually(lambda: " running" in self.log.read_text())

    def publish(self, payloads, qos=1):
        multiple([("judder/frames/a", payload, qos, False) for payload in payloads], "127.0.0.1", self.port)


class Prometheus(ExitStack):
    def __init__(self, folder, ports, **config):
        super().__init__()
        self.port = free_port()
        scrapes = [{"job_name": "judder", "static_configs": [{"targets": [f"127.0.0.1:{port}" for port in ports]}]}]
        config |= {"global": {"scrape_interval": "1s", "evaluation_interval": "1s"}, "scrape_configs": scrapes}
        (folder / "prometheus.yml").write_text(json.dumps(config))
        options = [f"--config.file={folder}/prometheus.yml", f"--storage.tsdb.path={folder}/tsdb"]
        command = [program("prometheus"), *options, f"--web.listen-address=127.0.0.1:{self.port}"]
        await_ready(self.enter_context(child(command, **QUIET)), self.port, "/-/ready")

    def query(self, text):
        answer = urlopen(f"http://127.0.0.1:{self.port}/api/v1/query", urlencode({"query": text}).encode())
        return json.load(answer)["data"]["result"]


class S3(ExitStack):
    """SeaweedFS. `environment` keeps the client from looking for credentials or a region anywhere else."""

    environment = (
        ("AWS_ACCESS_KEY_ID", "test"),
        ("AWS_SECRET_ACCESS_KEY", "test-secret"),
        ("AWS_DEFAULT_REGION", "us-east-1"),
        ("AWS_EC2_METADATA_DISABLED", "true"),
    )

    def __init__(self, folder):
        super().__init__()
        ports = {
            f"{part}.port{kind}": free_port() for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
        }
        options = ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-s3", "-s3.port.iceberg=0"]
        options += [f"-dir={folder}", "-master.volumeSizeLimitMB=64", *(f"-{k}={port}" for k, port in ports.items())]
        process = self.enter_context(child([program("weed"), "server", *options], cwd=folder, **QUIET))
        self.callback(process.kill)  # its orderly stop takes many seconds
        self._port = ports["s3.port"]
        await_ready(process, self._port, "/status")
        fs.FileSystem.from_uri(self.url("") + "&allow_bucket_creation=true")[0].create_dir("judder")

    def url(self, prefix):
        return f"s3://judder/{prefix}?endpoint_override=127.0.0.1:{self._port}&scheme=http&region=us-east-1"

"""Apache Kafka on loopback, with the settings of deploy/kafka.env."""

import re
import subprocess
import uuid
from base64 import urlsafe_b64encode
from contextlib import ExitStack
from pathlib import Path

from judder_services.processes import child, free_port
from tests.support import ROOT, eventually, missing, program

VERSION = re.search(r"<kafka.version>(.*)</", (ROOT / "scripts/kafka/pom.xml").read_text())[1]
JARS = Path("/opt/judder-kafka", VERSION)
# For tests that wait for retention or compaction. Only the pace of Kafka's housekeeping differs.
EAGER = {"log.retention.check.interval.ms": 500, "log.cleaner.backoff.ms": 500, "log.initial.task.delay.ms": 0}
_SMALL = {
    "log.cleaner.dedupe.buffer.size": 8 << 20,
    "offsets.topic.num.partitions": 3,
    "transaction.state.log.num.partitions": 3,
}
_JVM = ["-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Djava.net.preferIPv4Stack=true"]


def java(*arguments):
    if not JARS.is_dir():
        missing(f"Apache Kafka {VERSION}")
    return [program("java"), *_JVM, "-cp", f"{JARS}/*", *map(str, arguments)]


def deployed_settings():
    """The image turns KAFKA_LOG_DIRS into log.dirs, and so on."""
    pairs = (line.split("=", 1) for line in (ROOT / "deploy/kafka.env").read_text().splitlines())
    return {name.removeprefix("KAFKA_").lower().replace("_", "."): value for name, value in pairs}


class Kafka(ExitStack):
    """Combined brokers and controllers, numbered from 1. With `secure`, clients must use TLS and SASL.

    `trusted` is then the address at which the brokers, and a test's administrator, need neither.
    """

    def __init__(self, folder, brokers=1, settings=None, secure=False):
        super().__init__()
        self._folder = folder
        self._processes = {}
        self.numbers = range(1, brokers + 1)
        listeners = ["PLAINTEXT", "CONTROLLER", *["SECURE"] * secure]
        places = {n: {name: f"127.0.0.1:{free_port()}" for name in listeners} for n in self.numbers}
        self.trusted = ",".join(place["PLAINTEXT"] for place in places.values())
        self.address = ",".join(place["SECURE"] for place in places.values()) if secure else self.trusted
        common = deployed_settings() | _SMALL
        common["controller.quorum.voters"] = ",".join(f"{n}@{place['CONTROLLER']}" for n, place in places.items())
        common["offsets.topic.replication.factor"] = brokers
        common["listener.security.protocol.map"] += ",SECURE:SASL_SSL"
        cluster_id = urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        for number, place in places.items():
            urls = {name: f"{name}://{address}" for name, address in place.items()}
            own = {
                "node.id": number,
                "log.dirs": folder / f"kafka-{number}",
                "listeners": ",".join(urls.values()),
                "advertised.listeners": ",".join(url for name, url in urls.items() if name != "CONTROLLER"),
            }
            lines = (f"{name}={value}\n" for name, value in (common | own | (settings or {})).items())
            self._properties(number).write_text("".join(lines))
            formatting = "format", f"--cluster-id={cluster_id}", "--config", self._properties(number)
            subprocess.run(java("kafka.tools.StorageTool", *formatting), check=True, capture_output=True)
        self.start(*self.numbers)

    def start(self, *numbers):
        """Return once these brokers serve."""
        logs = {number: self._folder / f"kafka-{number}.log" for number in numbers}
        for number, path in logs.items():
            with path.open("w") as log:
                command = java("kafka.Kafka", self._properties(number))
                self._processes[number] = self.enter_context(child(command, stdout=log, stderr=log))
            self.callback(self._processes[number].kill)  # an orderly stop takes many seconds

        def serves(number):
            text = logs[number].read_text()
            assert self._processes[number].poll() is None, text[-3000:]
            return "Kafka Server started" in text

        eventually(lambda: all(map(serves, numbers)), 180)

    def kill(self, *numbers):
        for number in numbers:
            self._processes[number].kill()
            self._processes[number].wait()

    def _properties(self, number):
        return self._folder / f"kafka-{number}.properties"

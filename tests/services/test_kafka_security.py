"""TLS, SCRAM and ACLs on Apache Kafka. Each service gets exactly what docs/kafka.md lists."""

import re
import subprocess
from contextlib import closing
from urllib.request import urlopen

import pytest
from kafka import admin as kafka_admin

from judder.archive import Archive
from judder.messages.frames import encode_frame
from judder.simulation import Damage
from judder.storage import Store
from judder_services.bus import clients
from judder_services.bus.topics import Topic, ensure_topics
from judder_services.processes import await_ready
from judder_services.runtime.settings import Settings
from tests.support import ROOT, eventually, flight, program, refusal
from tests.support.cluster import Cluster, metric
from tests.support.kafka import Kafka
from tests.support.servers import Mosquitto

PASSWORD = "open sesame"
TABLE = (ROOT / "docs/kafka.md").read_text().partition("## ACLs")[2].partition("\n## ")[0]
NEEDS = {
    user: [re.findall("`(.*?)`", cell) for cell in cells]
    for user, *cells in re.findall(r"^\| `([\w ]+)` \|(.*)\|(.*)\|(.*)\|$", TABLE, re.MULTILINE)
}


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    """Kafka, and the settings with which to reach it."""
    folder = tmp_path_factory.mktemp("secured")
    cert, key, both = (folder / f"{name}.pem" for name in ("cert", "key", "both"))
    request = f"req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -out {cert}"
    subprocess.run([program("openssl"), *request.split(), "-keyout", key], check=True, capture_output=True)
    both.write_text(key.read_text() + cert.read_text())
    scram = "org.apache.kafka.common.security.scram.ScramLoginModule required;"
    settings = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": both,
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": cert,
        "listener.name.secure.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "SCRAM-SHA-512",
        "listener.name.secure.scram-sha-512.sasl.jaas.config": scram,
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS",
    }
    with Kafka(folder, settings=settings, secure=True) as kafka:
        yield kafka, {"kafka_ca_file": cert, "kafka_cert_file": cert, "kafka_key_file": key, "kafka_password": PASSWORD}


class Administered(Cluster):
    def __init__(self, kafka, access, **settings):
        super().__init__(kafka.address, **access, **settings)
        self.prefix = self.options["topic_prefix"]
        self.trusted = self.enter_context(Cluster(kafka.trusted, topic_prefix=self.prefix))
        ensure_topics(self.trusted.settings)
        self._admin = self.enter_context(closing(clients.admin(Settings(brokers=kafka.trusted))))

    def become(self, service, *, with_group=True):
        """Make a user with the service's rights, and use it from now on."""
        user = self.options["kafka_username"] = f"{self.prefix}-{service.replace(' ', '-')}"
        mechanism = kafka_admin.ScramMechanism.SCRAM_SHA_512
        self._admin.alter_user_scram_credentials([kafka_admin.UserScramCredentialUpsertion(user, mechanism, PASSWORD)])
        reads, writes, _ = NEEDS[service]
        self._allow("DESCRIBE", "TOPIC", "judder.*")
        self._allow("DESCRIBE_CONFIGS", "TOPIC", "judder.*")
        for operation, topics in ("READ", reads), ("WRITE", writes):
            for topic in topics:
                self._allow(operation, "TOPIC", f"judder.{topic}")
        if with_group:
            self.allow_group(service)

    def allow_group(self, service):
        for group in NEEDS[service][2]:
            self._allow("READ", "GROUP", group)

    def _allow(self, operation, kind, name):
        pattern = kafka_admin.ACLResourcePatternType["PREFIXED" if name.endswith("*") else "LITERAL"]
        name = name.replace("judder", self.prefix).removesuffix("*")
        resource = kafka_admin.ResourcePattern(kafka_admin.ResourceType[kind], name, pattern)
        user = f"User:{self.options['kafka_username']}"
        acl = kafka_admin.ACL(
            user, "*", kafka_admin.ACLOperation[operation], kafka_admin.ACLPermissionType.ALLOW, resource
        )
        assert not self._admin.create_acls([acl])["failed"]


@pytest.mark.parametrize("pipeline", [["features scorer"], ["features", "scorer"]], ids=["together", "apart"])
def test_each_service_works_with_the_least_rights(secured, pipeline, bundle, influx, tmp_path):
    with Mosquitto(tmp_path) as mqtt, Administered(*secured, archive=tmp_path / "archive", **influx.options) as cluster:
        cluster.options["mqtt_url"] = mqtt.url
        running = {}
        for service in "gateway", *pipeline, "recorder", "archiver", "console":
            cluster.become(service)
            running[service] = cluster.serve(*service.split(), "--model", bundle, wait=False)
        for process in running.values():
            await_ready(process, process.port)
        eventually(lambda: metric(running["gateway"], "judder_mqtt_subscribed"))
        mqtt.publish([b"junk", encode_frame(flight(20, damage=Damage("cut")))])
        cluster.trusted.send([b"junk"])

        eventually(lambda: influx.query("SELECT * FROM incidents"))
        eventually(lambda: Archive(Store(str(tmp_path / "archive"))).sensors())
        eventually(lambda: b"simulated" in urlopen(f"http://127.0.0.1:{running['console'].port}").read())
        eventually(lambda: len({report["service"] for report in cluster.trusted.read(Topic.REJECTED)}) == 3)
        assert [name for name, process in running.items() if metric(process, "judder_retries_total")] == []


def test_a_worker_that_may_not_join_says_so_and_recovers_once_it_may(secured):
    with Administered(*secured) as cluster:
        cluster.become("features scorer", with_group=False)
        worker = cluster.serve("features", "scorer", wait=False)
        await_ready(worker, worker.port, "/healthz")
        eventually(lambda: metric(worker, "judder_retries_total") >= 2)
        assert (metric(worker, "judder_partitions"), metric(worker, "judder_partitions_worked")) == (2, 0)
        cluster.allow_group("features scorer")
        cluster.trusted.send([flight(4)])
        cluster.trusted.results("simulated", 5)
        assert metric(worker, "judder_partitions_worked") == 2


def test_a_wrong_password_or_a_missing_right_is_one_line(secured):
    with Administered(*secured) as cluster:
        cluster.become("console")
        assert "Authorization" in refusal("retire", "a", env=cluster.env, expect=3)
        cluster.options["kafka_password"] = "wrong"
        assert cluster.options["brokers"] in refusal("retire", "a", env=cluster.env, expect=3)

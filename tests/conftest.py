import os
import uuid

import hypothesis
import pytest
import torch
from playwright.sync_api import sync_playwright

from judder_models.bundle import Bundle
from judder_models.networks.optimisation import Schedule
from judder_models.scoring.scorer import Model
from judder_models.training.corpus import TrainingSource
from judder_models.training.trainer import train
from judder_services.processes import free_port, local_broker
from tests.support import flight, program
from tests.support.cluster import Cluster
from tests.support.kafka import EAGER, JARS, Kafka
from tests.support.servers import S3, Influx, OwnInflux

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
hypothesis.settings.load_profile("seeded")
# Tests run side by side, and must not see the developer's own deployment.
torch.set_num_threads(1)
os.environ["OMP_NUM_THREADS"] = "1"
for name in [name for name in os.environ if name.startswith("JUDDER_")]:
    del os.environ[name]
os.environ.update(S3.environment)


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    with Kafka(tmp_path_factory.mktemp("kafka"), settings=EAGER) as kafka:
        yield kafka


@pytest.fixture(scope="session")
def brokers(request):
    """Apache Kafka, or the local broker on a machine without it. CI must have it."""
    if address := os.environ.get("TEST_BROKERS"):
        yield address
    elif JARS.is_dir() or os.environ.get("CI"):
        yield request.getfixturevalue("kafka").address
    else:
        with local_broker(port := free_port()):
            yield f"127.0.0.1:{port}"


@pytest.fixture
def cluster(brokers):
    with Cluster(brokers) as cluster:
        yield cluster


@pytest.fixture
def local_influx(tmp_path):
    """One that a test may stop or reconfigure."""
    with Influx(tmp_path) as server:
        yield server


@pytest.fixture
def influx(request):
    if url := os.environ.get("TEST_INFLUX_URL"):
        with OwnInflux(url, os.environ["TEST_INFLUX_TOKEN"]) as server:
            yield server
    else:
        yield request.getfixturevalue("local_influx")


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    with S3(tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture(params=["folder", "s3"])
def store_url(request, tmp_path):
    return request.getfixturevalue("s3").url(uuid.uuid4().hex) if request.param == "s3" else str(tmp_path / "store")


@pytest.fixture(scope="session")
def bundle(tmp_path_factory):
    """The folder of a bundle for simulated unit 0."""
    folder = tmp_path_factory.mktemp("bundle")
    sources = [TrainingSource(f"flight-{n}", [flight(120, seed=10 + n)].copy, f"day-{n}") for n in range(3)]
    train(sources, schedule=Schedule(epochs=4)).save(folder)
    return folder


@pytest.fixture(scope="session")
def model(bundle):
    return Model(Bundle.load(bundle))


@pytest.fixture(scope="session")
def adapt(bundle):
    """Learns a baseline from frames, with the network of `bundle`."""
    parent = Bundle.load(bundle)
    return lambda *frames, **options: train([TrainingSource("r", [f].copy) for f in frames], parent=parent, **options)


@pytest.fixture
def page():
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=quiet).new_page()

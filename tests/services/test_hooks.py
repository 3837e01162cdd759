"""judder overrides a few of Faust's own methods, and calls one of kafka-python's. A new release may drop them."""

import asyncio
import inspect
import threading
from contextlib import closing

import faust
import pytest
from faust.transport.drivers import aiokafka as driver

from judder.errors import UnavailableError
from judder_services.bus import faust_app, worker
from judder_services.bus.interface import Output
from judder_services.bus.kafka_bus import KafkaBus
from judder_services.bus.sending import Sender
from judder_services.bus.service import Service
from judder_services.bus.topics import Topic, ensure_topics
from judder_services.processes import free_port, local_broker
from tests.support import eventually
from tests.support.cluster import Cluster

OWN = {"app", "term", "_opened_term", "end_term", "in_thread", "_fetch", "_stand_by"}


@pytest.mark.parametrize(
    "ours",
    [
        faust_app._ConsumerThread,
        faust_app.BatchConsumer,
        faust_app._Transport,
        faust_app._Boot,
        faust_app.App,
    ],
)
def test_each_override_has_something_to_override(ours):
    (base,) = ours.__bases__
    source = inspect.getsource(inspect.getmodule(ours))
    names = [name for name in vars(ours) if not name.startswith("__") and name not in OWN and f" {name}" in source]
    assert names
    for name in names:
        theirs = getattr(base, name)
        if inspect.isfunction(theirs):
            assert list(inspect.signature(getattr(ours, name)).parameters) == list(inspect.signature(theirs).parameters)


class Holding(Service):
    """Takes records, and never lets their offsets be committed."""

    name = "holding"
    inputs = (Topic.FRAMES,)

    def __init__(self):
        self.batches = []

    def process(self, records):
        self.batches += [[record.value for record in records]] if records else []
        return []

    def flush(self, *, leaving):
        return [0]


def run(cluster, service, scenario):
    """Run the service in this process, and the scenario beside it."""

    async def main():
        bus = KafkaBus(service, cluster.settings, ensure_topics(cluster.settings))
        tasks = asyncio.create_task(bus.run()), asyncio.create_task(asyncio.to_thread(scenario, bus))
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            done.pop().result()
        finally:
            await bus.stop()

    asyncio.run(main())


def test_each_override_takes_effect(cluster, tmp_path, monkeypatch):
    def never(*_):
        raise AssertionError("Faust's own method ran")

    for name in "perform_seek", "verify_all_partitions_active", "getmany":
        monkeypatch.setattr(driver.Consumer, name, never)
    monkeypatch.setattr(faust.App, "on_first_start", never)
    monkeypatch.chdir(tmp_path)
    cluster.options["partitions"] = 1
    cluster.send([b"1", b"2", b"3"])
    service = Holding()

    def scenario(bus):
        eventually(lambda: service.batches)
        consumer = bus.app.consumer
        assert consumer._thread._ensure_consumer()._isolation_level == "read_committed"
        assert not bus.app.producer.started
        asyncio.run_coroutine_threadsafe(consumer.commit(), bus.app.loop).result()
        assert cluster.committed("holding") == []

        term = consumer.term

        async def rejoin(kafka):
            kafka._coordinator.request_rejoin()

        consumer.in_thread(rejoin).result()
        eventually(lambda: len(service.batches) == 2)
        assert consumer.term == term + 2  # revoked, and assigned

    run(cluster, service, scenario)
    assert service.batches == [[b"1", b"2", b"3"]] * 2
    assert list(tmp_path.iterdir()) == []


def test_a_worker_whose_consumer_has_died_gives_up(cluster, monkeypatch):
    service = Holding()

    def scenario(bus):
        eventually(lambda: bus.worker.ready)

        async def end_fetching(kafka):
            kafka._fetcher._fetch_task.cancel()

        bus.app.consumer.in_thread(end_fetching).result()
        monkeypatch.setattr("judder_services.bus.polling._ANSWER_S", 1)
        monkeypatch.setattr(worker, "STALL_S", 3)
        eventually(lambda: bus.app.should_stop)

    with pytest.raises(UnavailableError, match="no work"):
        run(cluster, service, scenario)


def test_a_sender_that_is_closed_during_an_outage_stops_sending():
    with local_broker(port := free_port()) as broker, Cluster(f"127.0.0.1:{port}") as cluster:
        ensure_topics(cluster.settings)
        before = set(threading.enumerate())
        with closing(Sender(cluster.settings, patience_s=2)) as sender:
            sender.send(Output(Topic.FRAMES, 0, None, b"first"))
            sender.confirm()
            broker.kill()
            broker.wait()
            sender.send(Output(Topic.FRAMES, 0, None, b"second"))
            with pytest.raises(UnavailableError):
                sender.confirm()
        eventually(lambda: set(threading.enumerate()) <= before, 20)

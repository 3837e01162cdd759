"""Scoring goes on, and says so, when the registry cannot be read."""

import shutil

import pytest
from prometheus_client import REGISTRY

from judder.errors import InputError
from judder.storage import Store
from judder_models.bundle import Bundle
from judder_models.registry import Registry
from judder_services.bus.topics import Topic
from judder_services.runtime.registry_cache import RegistryCache
from judder_services.runtime.registry_watch import RegistryBundles
from tests.support import flight
from tests.support.fake_bus import FakeBus
from tests.support.pipeline import Pipeline

FIRST, SECOND = flight(12).split(4800)


@pytest.fixture
def folder(tmp_path, bundle):
    Registry(Store(str(tmp_path / "registry"))).promote(Bundle.load(bundle), "*")
    return tmp_path / "registry"


def started(folder, cache="the same"):
    return RegistryBundles(Registry(Store(str(folder))), RegistryCache(f"{folder} {cache}"), scoring=True)


def is_alerting():
    return REGISTRY.get_sample_value("judder_registry_unreadable") == 1


def remove(folder):
    shutil.rmtree(folder)


def make_unreadable(folder):
    shutil.rmtree(folder)
    folder.write_text("a file, where the folder was")


def damage_the_log(folder):
    (folder / "log" / "9999999999999999999-0123abcd.json").write_bytes(b"")
    (folder / "head").write_text("changed")


@pytest.mark.parametrize("spoil", [remove, make_unreadable, damage_the_log])
def test_the_last_known_bundles_serve_even_after_a_restart(folder, spoil):
    running = started(folder)
    name, _ = running.assigned("a")
    assert not is_alerting()
    spoil(folder)
    running.refresh()
    assert is_alerting()
    for bundles in running, started(folder):
        assert bundles.assigned("a")[0] == bundles.model(name).id == name
    assert is_alerting()


def test_with_nothing_known_a_worker_waits_rather_than_call_sensors_no_model(folder):
    bus = FakeBus()
    Pipeline(bus, bundles=started(folder))
    bus.put_frames([FIRST])
    bus.drain()
    folder.rename(away := folder.with_name("away"))
    bundles = started(folder, cache="of a new pod")
    worker = Pipeline(bus, bundles=bundles).worker
    bus.put_frames([SECOND])
    for _ in range(6):
        bus.step()
        assert not worker.ready
    assert "registry is empty" in worker.trouble
    assert is_alerting()

    away.rename(folder)
    bundles.refresh()
    bus.drain()
    assert [result["verdict"] == "no_model" for result in bus.messages(Topic.SCORES)] == [False] * 17
    assert worker.ready
    assert not is_alerting()


def test_a_promotion_into_an_absent_folder_takes_no_other_sensors_model_away(folder, bundle):
    running = started(folder)
    remove(folder)
    anew = Registry(Store(str(folder)))
    anew.promote(Bundle.load(bundle), "fan-*")
    running.refresh()
    assert running.assigned("pump-1") == running.assigned("fan-1") is not None
    assert is_alerting()
    anew.promote(Bundle.load(bundle), "*")
    running.refresh()
    assert not is_alerting()


def test_the_wait_for_an_empty_registry_ends(folder, monkeypatch):
    bus = FakeBus()
    Pipeline(bus, bundles=started(folder))
    bus.put_frames([FIRST])
    bus.drain()
    remove(folder)
    monkeypatch.setattr("judder_services.runtime.registry_watch._AWAITED_S", 0)
    Pipeline(bus, bundles=started(folder, cache="of a new pod"))
    bus.put_frames([SECOND])
    bus.drain()
    assert bus.messages(Topic.SCORES)[-1]["verdict"] == "no_model"
    assert is_alerting()


def test_with_nothing_known_a_damaged_log_stops_the_start(folder):
    damage_the_log(folder)
    with pytest.raises(InputError, match="0123abcd"):
        started(folder)


def test_stray_files_in_the_log_are_ignored(folder, bundle):
    for name in "Thumbs.db", "notes.txt", f"{next((folder / 'log').iterdir()).name}.bak":
        (folder / "log" / name).write_text("stray")
    Registry(Store(str(folder))).promote(Bundle.load(bundle), "pump-*")
    assert started(folder).assigned("a")
    assert not is_alerting()

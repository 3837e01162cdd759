"""The features service and the scorer, on the fake bus and a clock that the test moves."""

import time

import numpy as np
import pytest
from msgspec.structs import replace
from prometheus_client import REGISTRY

from judder.messages.features import Retirement
from judder.messages.frames import encode_retirement
from judder.messages.packing import pack
from judder.simulation import Damage
from judder.storage import Store
from judder.windowing.decoding import decode_features_or_retirement
from judder_models.bundle import Bundle
from judder_models.networks.optimisation import Schedule
from judder_models.registry import Registry
from judder_models.training.corpus import TrainingSource
from judder_models.training.trainer import train
from judder_services.bus.state import StateKey
from judder_services.bus.topics import Topic
from judder_services.console.fleet_view import FleetView
from judder_services.console.follower import Follower
from judder_services.features.service import FeaturesService
from judder_services.runtime.bundles import Bundles
from judder_services.runtime.registry_cache import RegistryCache
from judder_services.runtime.registry_watch import RegistryBundles
from judder_services.scorer.service import ScorerService
from tests.support import START_NS, alike, flight, refusal, scored, write_parquet
from tests.support.fake_bus import FakeBus
from tests.support.pipeline import Pipeline

FAILING = flight(30, damage=Damage("cut", onset_s=8))
both_shapes = pytest.mark.parametrize("apart", [False, True], ids=["together", "apart"])


@pytest.fixture
def let_pass(monkeypatch):
    """Moves both clocks on by some seconds."""

    def advance(seconds):
        for name in "time", "monotonic":
            clock = getattr(time, name)
            monkeypatch.setattr(time, name, lambda clock=clock: clock() + seconds)

    return advance


@pytest.fixture
def bundles(bundle):
    return Bundles(Bundle.load(bundle), scoring=True)


def restart_and_drain(bus, bundles, *, apart):
    """Work through all that waits, as new processes would. Return the scorer."""
    if apart:
        bus.start(FeaturesService(bus.settings, bundles))
        bus.drain()
        scorer = ScorerService(bus.settings, bundles.model)
        bus.start(scorer)
    else:
        scorer = Pipeline(bus, bundles=bundles).scorer
    bus.drain()
    return scorer


def series(scorer, name, **labels):
    (family,) = (family for family in scorer.fleet.collect() if family.name == name)
    return next((sample.value for sample in family.samples if labels.items() <= sample.labels.items()), None)


@both_shapes
def test_a_stream_gives_the_readings_and_notices_of_its_file(bundle, bundles, tmp_path, let_pass, apart):
    """Another unit is `changed`. At 6.4 kHz and 300 rpm, each window needs the seconds before it, across a restart."""
    slow = flight(80, unit=3, rate_hz=6400.0)
    slow.conditions["rpm"] = np.full(slow.length, 300.0, np.float32)
    plain = flight(80, unit=3, sensor="plain")
    paths = {frame.sensor: write_parquet(tmp_path / f"{frame.sensor}.parquet", frame) for frame in (slow, plain)}
    bus = FakeBus()
    bus.put_frames([*slow.cut(0, 200_000).split(9001), *plain.split(333)])
    restart_and_drain(bus, bundles, apart=apart)
    bus.put_frames(slow.cut(200_000, slow.length).split(20_000))
    restart_and_drain(bus, bundles, apart=apart)
    let_pass(11)
    bus.drain()

    def latest_readings(sensor):
        sent = {r["start_ns"]: r for r in bus.messages(Topic.READINGS) if r["sensor"] == sensor}
        return [sent[start_ns] for start_ns in sorted(sent)]

    for sensor, path in paths.items():
        expected = scored(bundle, path, "readings")
        assert len(expected) == 2
        for streamed, offline in zip(latest_readings(sensor), expected, strict=True):
            assert streamed["windows"] == offline["windows"]
            for field in "indicators", "spectrum", "fine_spectrum", "velocity_mm_s", "conditions", "shaft_hz":
                assert streamed[field] == offline[field]
            assert alike([streamed["score"], streamed["novelty"]], [offline["score"], offline["novelty"]])
    assert latest_readings(slow.sensor)[0]["fine_spectrum"]["bin_hz"] < 0.4

    (offline,) = scored(bundle, paths["plain"], "events")
    streamed = next(notice for notice in bus.messages(Topic.NOTICES) if notice["sensor"] == "plain")
    assert offline["type"] == "notice"
    assert offline["reason"] == streamed["reason"]
    assert (streamed["opened_ns"] - plain.start_ns) / 1e9 == pytest.approx(offline["opened_s"])


def test_a_sensor_without_a_model_still_gets_its_levels():
    bus = FakeBus()
    Pipeline(bus)
    bus.put_frames([FAILING])
    bus.drain()
    first = bus.messages(Topic.SCORES)[0]
    assert (first["verdict"], first["score"], first["model"]) == ("no_model", None, None)
    assert first["rms_ms2"] == pytest.approx(FAILING.samples[:, :1024].std(axis=1), rel=1e-4)


@both_shapes
def test_a_parked_sensor_returns_in_one_batch_with_a_new_one(bundles, let_pass, apart):
    bus = FakeBus()
    first, second = flight(8).split(3200)
    bus.put_frames([first])
    restart_and_drain(bus, bundles, apart=apart)
    let_pass(bus.settings.park_after_s + 1)
    scorer = restart_and_drain(bus, bundles, apart=apart)
    assert scorer.stores[0].in_memory == 0
    bus.put_frames([second, flight(4, sensor="new")])
    restart_and_drain(bus, bundles, apart=apart)
    assert [result["sensor"] for result in bus.messages(Topic.SCORES)] == ["simulated"] * 11 + ["new"] * 5


def test_a_parked_state_is_read_back_whenever_it_is_asked_for(bundles, let_pass):
    bus = FakeBus()
    bus.put_frames([FAILING])
    restart_and_drain(bus, bundles, apart=False)
    let_pass(bus.settings.park_after_s + 1)
    (store,) = restart_and_drain(bus, bundles, apart=False).stores
    assert store.in_memory == 0
    assert store.peek(StateKey(0, FAILING.sensor)).status.alarm


def test_silence_is_overdue_only_where_expected_and_across_a_restart(bundles, let_pass):
    bus = FakeBus(expected_sensors="pump-*")
    bus.put_frames([flight(5, sensor="pump-1"), flight(5, sensor="drone-1")])
    scorer = restart_and_drain(bus, bundles, apart=False)
    assert series(scorer, "judder_overdue_seconds") is None
    let_pass(100)
    scorer = restart_and_drain(bus, bundles, apart=False)
    assert series(scorer, "judder_overdue_seconds", sensor="pump-1") >= 100
    assert series(scorer, "judder_overdue_seconds", sensor="drone-1") is None
    assert series(scorer, "judder_verdict", sensor="drone-1", verdict="silent") == 1


@both_shapes
def test_a_retirement_closes_the_incident_once_and_a_sensor_that_sends_again_is_back(bundles, apart):
    bus = FakeBus()
    bus.put_frames([FAILING])
    bus.put(Topic.FRAMES, b"simulated", encode_retirement("simulated"))
    scorer = restart_and_drain(bus, bundles, apart=apart)
    assert scorer.fleet.statuses == {}
    assert len(bus.messages(Topic.SCORES)) == 45  # the retirement is no window
    bus.put_frames([replace(flight(5), start_ns=FAILING.end_ns + 10**9)])
    restart_and_drain(bus, bundles, apart=apart)
    bus.committed = {}  # all of it comes again
    scorer = restart_and_drain(bus, bundles, apart=apart)
    assert scorer.fleet.statuses["simulated"].verdict == "normal"
    assert [incident["state"] for incident in bus.messages(Topic.INCIDENTS)].count("closed") == 1
    assert bus.messages(Topic.REJECTED) == []


def test_a_retirement_of_version_1_is_a_marked_window():
    window = {"sensor": "a", "start_ns": START_NS, "end_ns": START_NS, "rate_hz": 10.0, "axes": "x", "whole": False}
    message = {"v": 1, "levels": np.zeros((1, 11), np.float32), "velocity_band_hz": None, "arrays": {}}
    marked = pack(message | {"window": window | {"retires": True, "epoch": 3, "index": 7}})
    expected = Retirement(sensor="a", at_ns=START_NS, epoch=3, index=7)
    assert decode_features_or_retirement(marked, lambda _: None) == expected
    assert decode_features_or_retirement(pack(message | {"window": window}), lambda _: None).window.sensor == "a"


def test_a_promotion_loses_no_window_and_no_incident_and_a_damaged_one_is_refused(bundle, store_url):
    broken = flight(120, damage=Damage("cut"))
    first = Bundle.load(bundle)
    registry = Registry(Store(store_url))
    registry.promote(first, "*")
    bundles = RegistryBundles(registry, RegistryCache(store_url), scoring=True)
    bus = FakeBus()

    def stream(start, stop):
        """The services are restarted, and take up a promotion only with frames that come after that."""
        restart_and_drain(bus, bundles, apart=True)
        bus.start(FeaturesService(bus.settings, bundles))
        bus.step()
        bus.put_frames(broken.cut(start, stop).split(500))
        bus.drain()
        return restart_and_drain(bus, bundles, apart=True)

    stream(0, 20_000)
    damaged = Bundle.seal(replace(first.card, sensitivity=2.0), first.weights, first.baseline)
    registry.promote(damaged, "*")
    registry.store.write(f"bundles/{damaged.card.id}/baseline.safetensors", b"")
    assert "checksum" in refusal("models", "promote", damaged.card.id, "--registry", store_url)
    bundles.refresh()
    assert REGISTRY.get_sample_value("judder_damaged_bundles") == 1
    stream(20_000, 40_000)

    slow = train(
        [TrainingSource("r", [flight(150, rate_hz=400.0)].copy)], schedule=Schedule(epochs=1, steps_per_epoch=5)
    )
    registry.promote(slow, "sim*")
    bundles.refresh()
    stream(40_000, 60_000)
    scorer = stream(60_000, broken.length)
    results = bus.messages(Topic.SCORES)
    assert [result["start_ns"] - START_NS for result in results] == [n * 640_000_000 for n in range(186)]
    assert [result["model"] for result in results] == [first.card.id] * 77 + [slow.card.id] * 109
    assert len({result["incident"] for result in results[10:]}) == 1
    assert series(scorer, "judder_alarm") == 1


def test_the_console_reads_the_scorers_own_states_and_skips_junk(bundles):
    bus = FakeBus()
    bus.put_frames([FAILING, flight(5, sensor="calm"), flight(5, sensor="gone")])
    restart_and_drain(bus, bundles, apart=False)
    bus.put(Topic.FRAMES, b"gone", encode_retirement("gone"))
    scorer = restart_and_drain(bus, bundles, apart=False)
    view = FleetView()
    follower = Follower(view, bus.settings)
    for topic in Topic.SCORES, Topic.INCIDENTS, Topic.SCORER_STATE:
        bus.put(topic, b"calm", b"junk")
        for record in bus.logs[topic, 0]:
            follower.take(record)
    assert view.statuses == scorer.fleet.statuses
    assert [row.sensor for row in view.ranked(time.time(), bus.settings)] == ["simulated", "calm"]
    (incident,) = view.incidents_of("simulated")
    assert len(view.trend("simulated", incident)) == 45

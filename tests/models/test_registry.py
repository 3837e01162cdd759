import pytest
from msgspec.structs import replace

from judder.errors import InputError
from judder.storage import Store
from judder_models.bundle import Bundle
from judder_models.registry import Assignments, Registry


@pytest.fixture
def versions(bundle):
    first = Bundle.load(bundle)
    return [Bundle.seal(replace(first.card, sensitivity=n + 1.0), first.weights, first.baseline) for n in range(3)]


def test_patterns_promotion_rollback_and_history(store_url, versions):
    def serving(*sensors):
        assignments = Assignments(Registry(Store(store_url)).events())
        return [ids.index(event.bundle) if (event := assignments.of(sensor)) else None for sensor in sensors]

    registry, ids = Registry(Store(store_url)), [version.card.id for version in versions]
    for version, sensors in zip(versions, ("pump-7", "pump-*", "*"), strict=True):
        registry.promote(version, sensors)
    assert serving("pump-7", "pump-8", "fan") == [0, 1, 2]
    registry.promote(versions[0], "pump-*", "a trial")
    assert serving("pump-8") == [0]
    for sensors in "pump-*", "pump-7", "*":
        registry.rollback(sensors)
    assert serving("pump-7", "pump-8", "fan") == [1, 1, None]
    assert [event.action for event in registry.history()] == ["promote"] * 4 + ["rollback"] * 3
    assert registry.load(ids[1]).files() == versions[1].files()
    assert (registry.ids(), len(registry.store.names("networks"))) == (sorted(ids), 1)
    with pytest.raises(InputError, match="nothing is promoted"):
        registry.rollback("*")


def test_a_damaged_bundle_is_refused_and_the_one_before_it_applies(tmp_path, versions):
    registry = Registry(Store(str(tmp_path)))
    for version in versions[:2]:
        registry.promote(version, "*")
    registry.store.write(f"bundles/{versions[1].card.id}/baseline.safetensors", b"oops")
    with pytest.raises(InputError, match="checksum"):
        registry.load(versions[1].card.id)
    assert (
        Assignments(registry.events(), lambda name: name != versions[1].card.id).of("s").bundle == versions[0].card.id
    )

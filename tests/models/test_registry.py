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
    registry = Registry(Store(store_url))
    ids = [version.card.id for version in versions]

    def versions_serving(*sensors):
        assignments = Assignments(Registry(Store(store_url)).events())  # as another process sees them
        promotions = [assignments.of(sensor) for sensor in sensors]
        return [ids.index(promotion.bundle) if promotion else None for promotion in promotions]

    for version, sensors in zip(versions, ("pump-7", "pump-*", "*"), strict=True):
        registry.promote(version, sensors)
    assert versions_serving("pump-7", "pump-8", "fan") == [0, 1, 2]

    registry.promote(versions[0], "pump-*", "a trial")
    assert versions_serving("pump-8") == [0]

    for sensors in "pump-*", "pump-7", "*":
        registry.rollback(sensors)
    assert versions_serving("pump-7", "pump-8", "fan") == [1, 1, None]
    with pytest.raises(InputError, match="nothing is promoted"):
        registry.rollback("*")

    assert [event.action for event in registry.history()] == ["promote"] * 4 + ["rollback"] * 3
    assert registry.load(ids[1]).files() == versions[1].files()
    assert registry.ids() == sorted(ids)
    assert len(registry.store.names("networks")) == 1


def test_a_damaged_bundle_is_refused_and_the_one_before_it_applies(tmp_path, versions):
    sound, damaged, _ = versions
    registry = Registry(Store(str(tmp_path)))
    registry.promote(sound, "*")
    registry.promote(damaged, "*")
    registry.store.write(f"bundles/{damaged.card.id}/baseline.safetensors", b"oops")
    with pytest.raises(InputError, match="checksum"):
        registry.load(damaged.card.id)
    assignments = Assignments(registry.events(), usable=lambda bundle_id: bundle_id != damaged.card.id)
    assert assignments.of("s").bundle == sound.card.id

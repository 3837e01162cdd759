"""The registry of the first release opens whole, and gives each sensor the same bundle."""

import json
import shutil

import pytest

from judder.storage import Store
from judder_models.registry import Assignments, Registry
from judder_models.retraining.status import RunStatus
from tests.released.raw import assert_whole, bundle_id, read_json
from tests.support import judder


@pytest.fixture
def registry(v1):
    return Registry(Store(str(v1 / "registry")))


def serving(registry, sensor):
    event = Assignments(registry.events()).of(sensor)
    return event.bundle if event else None


def test_the_history_opens_whole(v1, registry):
    files = [*v1.glob("registry/log/*.json"), *v1.glob("registry/refusals/*.json")]
    stored = [read_json(file) for file in sorted(files, key=lambda file: file.name)]
    assert [event["action"] for event in stored] == ["promote"] * 4 + ["rollback", "refuse"]
    assert_whole(registry.history(), stored)


def test_the_retraining_status_opens_whole(v1, registry):
    status = RunStatus.load(registry.store)
    assert_whole(status, read_json(v1 / "registry/retraining.json"))
    assert status.failed


def test_every_bundle_opens_whole(v1, registry):
    assert registry.ids() == sorted(bundle_id(v1, kind) for kind in ("throttle", "cycles", "classifier", "zones"))
    for name in registry.ids():
        assert_whole(registry.load(name).card, read_json(v1 / "registry/bundles" / name / "bundle.json"))


def test_sensors_get_the_same_bundles(v1, registry):
    assert serving(registry, "drone-open") == bundle_id(v1, "classifier")  # by its id
    assert serving(registry, "drone-healthy") == bundle_id(v1, "throttle")  # by a pattern, after a rollback
    assert serving(registry, "tower-1") == bundle_id(v1, "cycles")
    assert serving(registry, "pump-1") is None


def test_a_stored_promotion_can_be_rolled_back(v1, tmp_path):
    registry = Registry(Store(str(shutil.copytree(v1 / "registry", tmp_path / "registry"))))
    registry.rollback("drone-open")
    assert serving(registry, "drone-open") == bundle_id(v1, "throttle")


def test_the_command_lists_the_same_assignments(v1):
    rows = json.loads(judder("models", "list", "--registry", v1 / "registry", "--format", "json").stdout)
    assert {row["bundle"]: row["sensors"] for row in rows} == {
        bundle_id(v1, "throttle"): "drone-*",
        bundle_id(v1, "cycles"): "tower-?",
        bundle_id(v1, "classifier"): "drone-open",
        bundle_id(v1, "zones"): None,
    }

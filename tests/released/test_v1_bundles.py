"""Bundles of the first release open whole, and still tell a fault from health."""

import pytest

from judder.storage import Store
from judder_models import api
from judder_models.bundle import Bundle
from judder_models.registry import Registry
from tests.released.raw import assert_whole, bundle_id, read_json
from tests.support import judder

RECORDINGS_OF = {  # each bundle on sliding windows, and the recordings that suit it
    "throttle": "throttle",
    "rpm": "rpm",
    "no-condition": "no-condition",
    "bursts": "bursts",
    "zones": "throttle",
    "classifier": "throttle",
    "cnn-bigru-ssm-ae": "throttle",
    "cnn-bigru-ae": "throttle",
    "cnn-ae": "throttle",
    "lstm-ae": "throttle",
}
ON_CYCLES = ["cycles", "cycles-mean", "cycles-max", "cycles-latent"]
EVERY_KIND = [*RECORDINGS_OF, *ON_CYCLES]


def score(v1, kind, recording):
    return api.score(v1 / "bundles" / kind, v1 / "recordings" / f"{recording}.parquet")


def column(rows, name):
    return [row[name] for row in rows]


@pytest.mark.parametrize("kind", EVERY_KIND)
def test_the_card_opens_whole(v1, kind):
    folder = v1 / "bundles" / kind
    assert_whole(Bundle.load(folder).card, read_json(folder / "bundle.json"))


@pytest.mark.parametrize("kind", EVERY_KIND)
def test_a_bundle_keeps_its_id_when_it_is_promoted(v1, kind, tmp_path):
    Registry(Store(str(tmp_path))).promote(Bundle.load(v1 / "bundles" / kind), "*")
    promoted = Registry(Store(str(tmp_path))).load(bundle_id(v1, kind))
    assert_whole(promoted.card, read_json(v1 / "bundles" / kind / "bundle.json"))


@pytest.mark.parametrize("kind", RECORDINGS_OF)
def test_a_healthy_recording_raises_no_alarm(v1, kind):
    rows = score(v1, kind, f"{RECORDINGS_OF[kind]}-healthy")
    assert not any(column(rows, "alarm"))
    assert column(rows, "verdict").count("normal") > len(rows) / 2


@pytest.mark.parametrize("kind", RECORDINGS_OF)
def test_a_faulty_recording_raises_an_alarm(v1, kind):
    last = score(v1, kind, f"{RECORDINGS_OF[kind]}-faulty")[-1]
    assert last["alarm"]
    assert last["verdict"] == "fault"
    assert last["model"] == bundle_id(v1, kind)


@pytest.mark.parametrize("kind", ON_CYCLES)
def test_only_the_faulty_cycle_is_a_fault(v1, kind):
    assert column(score(v1, kind, "cycles-healthy"), "verdict") == ["normal", "normal"]
    assert column(score(v1, kind, "cycles-faulty"), "verdict") == ["fault"]


def test_a_pitted_bearing_is_named_from_the_envelope(v1):
    last = score(v1, "bursts", "bursts-faulty")[-1]
    assert "bearing" in last["evidence"]["cause"]


def test_zones_follow_the_stored_limits(v1):
    assert score(v1, "zones", "throttle-healthy")[-1]["zone"] == "A"
    assert score(v1, "zones", "throttle-faulty")[-1]["zone"] == "C"


def test_a_new_baseline_can_be_learnt_on_a_stored_network(v1):
    child = api.train(v1 / "recordings/throttle-healthy.parquet", parent=Bundle.load(v1 / "bundles/throttle"))
    assert child.card.trained_on.parent == bundle_id(v1, "throttle")
    assert api.score(child, v1 / "recordings/throttle-faulty.parquet")[-1]["alarm"]


def test_the_command_exits_with_an_alarm(v1):
    done = judder("score", "--model", v1 / "bundles/throttle", v1 / "recordings/throttle-faulty.parquet", expect=1)
    assert "imbalance" in done.stdout

"""Retraining on a simulated archive."""

import time

import pytest
from msgspec.structs import replace

from judder.archive import Archive, Journal
from judder.simulation import Damage, spoil
from judder.storage import Store
from judder_models.bundle import Bundle
from judder_models.registry import Assignments, Registry
from judder_models.retraining.retrain import Retrainer
from judder_models.scoring.scorer import Model, score_frames
from tests.support import flight

DAY_NS = 86_400 * 10**9


class Plant:
    """Flies one drone once a day from 100 days ago, and archives what the services would."""

    def __init__(self, folder, donor):
        self.archive, self.registry = Archive(Store(f"{folder}/archive")), Registry(Store(f"{folder}/registry"))
        self.journal, self.now_ns = Journal(self.archive.store), time.time_ns() - 100 * DAY_NS
        self.retrainer = Retrainer(self.archive, self.registry, days=0.5, donor=donor)

    def fly(self, damage=None, fault=None, seconds=300, unit=0):
        self.now_ns += DAY_NS
        whole = replace(
            flight(seconds, seed=self.now_ns // DAY_NS - time.time_ns() // DAY_NS + 200, damage=damage, unit=unit),
            start_ns=self.now_ns,
        )
        frames = [*whole.cut(0, 40_000).split(512)]
        frames = [part for frame in frames for part in spoil(frame, fault)] if fault else frames
        frames += whole.cut(40_000, whole.length).split(512)
        self.archive.write(enumerate(frames), 0)
        batches = list(score_frames(frames, lambda _: self.model()))
        for episode in (episode for scored in batches for episode in scored.episodes()):
            self.journal.record(episode)
        return [incident for scored in batches for incident in scored.incidents]

    def model(self):
        event = Assignments(self.registry.events()).of("simulated")
        return event and Model(self.registry.load(event.bundle))

    def retrain(self):
        return self.retrainer.retrain("simulated")


class Passing(Damage):
    def at(self, time_s):
        return self.severity * ((time_s > 100) & (time_s < 160))


@pytest.fixture
def plant(tmp_path, bundle):
    plant = Plant(tmp_path, Bundle.load(bundle))
    plant.fly()
    assert plant.retrain().outcome == "promoted"
    return plant


def test_healthy_data_is_promoted_without_its_incidents_and_sensor_faults(plant):
    first = plant.model().id
    assert plant.fly(Passing("imbalance", 0.3), fault="stuck-axis", seconds=400)
    decision = plant.retrain()
    assert (decision.outcome, plant.registry.events()[-1].reference) == ("promoted", first), decision.reason
    assert plant.fly(Passing("imbalance", 0.2))
    assert plant.fly() == []


def test_a_slowly_worsening_machine_is_refused(plant):
    before = plant.model().id
    assert plant.fly(Damage("imbalance", 0.055, 0, 300)) == []
    assert plant.retrain().outcome == "refused"
    assert (plant.model().id, plant.registry.history()[-1].action) == (before, "refuse")


def test_small_steps_cannot_add_up_until_maintenance_is_recorded(plant):
    outcomes = []
    for severity in 0.015, 0.03, 0.045, 0.06:  # 0.6 dB each
        plant.fly(Damage("imbalance", severity))
        outcomes.append(plant.retrain())
    assert outcomes[0].outcome == "promoted"
    assert (outcomes[-1].outcome, "commissioning" in outcomes[-1].reason) == ("refused", True)
    plant.journal.tell("maintenance", "simulated", "new propeller", time.time_ns())
    assert plant.retrain().outcome == "skipped"
    plant.now_ns = time.time_ns()
    plant.fly(Damage("imbalance", 0.06))
    assert (plant.retrain().outcome, plant.registry.events()[-1].reference) == ("promoted", None)


def test_a_change_under_a_notice_is_not_learnt_until_maintenance_is_recorded(plant):
    assert plant.fly(unit=3) == []
    (notice,) = plant.journal.notices("simulated")
    decision = plant.retrain()
    assert (decision.outcome, notice.id in decision.reason) == ("skipped", True)
    plant.journal.tell("maintenance", "simulated", "new frame", time.time_ns())
    plant.now_ns = time.time_ns()
    plant.fly(unit=3)
    assert plant.retrain().outcome == "promoted"


def test_an_incident_marked_false_is_learnt_unless_a_real_one_looks_the_same(plant):
    harmless = Passing("imbalance", 0.15)
    false = plant.fly(harmless)[0]
    plant.journal.tell("false", false.id, "", 0)
    real = plant.fly(harmless)[0]
    plant.journal.tell("real", real.id, "", 0)
    assert "misses the incident" in plant.retrain().reason
    plant.journal.tell("false", real.id, "on second thoughts", 0)
    assert plant.retrain().outcome == "promoted"
    assert plant.fly(Passing("imbalance", 0.13)) == []

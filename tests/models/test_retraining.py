"""Retraining on a simulated archive."""

import time
from itertools import count

import pytest
from msgspec.structs import replace

from judder.archive import Archive, Journal
from judder.simulation import Damage, spoil
from judder.storage import Store
from judder.units import DAY_NS
from judder_models.bundle import Bundle
from judder_models.registry import Assignments, Registry
from judder_models.retraining.retrain import Retrainer
from judder_models.scoring.scorer import Model, score_frames
from tests.support import flight

SPOILT_SAMPLES = 40_000  # the first 50 s of a flight, if its sensor has a fault


class Plant:
    """Flies one drone once a day from 100 days ago, and archives what the services would."""

    def __init__(self, folder, donor):
        self.archive = Archive(Store(f"{folder}/archive"))
        self.registry = Registry(Store(f"{folder}/registry"))
        self.journal = Journal(self.archive.store)
        self.retrainer = Retrainer(self.archive, self.registry, days=0.5, donor=donor)
        self.now_ns = time.time_ns() - 100 * DAY_NS
        self.seeds = count(101)

    def fly(self, damage=None, *, sensor_fault=None, seconds=300, unit=0):
        """Return each message about an incident."""
        self.now_ns += DAY_NS
        whole = replace(flight(seconds, seed=next(self.seeds), damage=damage, unit=unit), start_ns=self.now_ns)
        frames = [whole]
        if sensor_fault:
            frames = [*spoil(whole.cut(0, SPOILT_SAMPLES), sensor_fault), whole.cut(SPOILT_SAMPLES, whole.length)]
        frames = [part for frame in frames for part in frame.split(8192)]
        self.archive.write(enumerate(frames), 0)
        incidents = []
        for scored in score_frames(frames, lambda _: self.model()):
            incidents += scored.incidents
            for episode in scored.episodes():
                self.journal.record(episode)
        return incidents

    def service(self):
        """Record maintenance. It must be later than the last promotion, which carries the time of the real clock."""
        self.now_ns = time.time_ns()
        self.journal.record_feedback("maintenance", "simulated", "new parts", self.now_ns)

    def model(self):
        event = Assignments(self.registry.events()).of("simulated")
        return event and Model(self.registry.load(event.bundle))

    def retrain(self):
        return self.retrainer.retrain("simulated")


class Passing(Damage):
    """Damage that lasts for one minute of a flight."""

    def severity_at(self, time_s):
        return self.severity * ((time_s > 100) & (time_s < 160))


@pytest.fixture
def plant(tmp_path, bundle):
    plant = Plant(tmp_path, Bundle.load(bundle))
    plant.fly()
    assert plant.retrain().outcome == "promoted"
    return plant


def test_healthy_data_is_promoted_without_its_incidents_and_sensor_faults(plant):
    first = plant.model().id
    assert plant.fly(Passing("imbalance", 0.3), sensor_fault="stuck-axis", seconds=400)
    decision = plant.retrain()
    assert (decision.outcome, plant.registry.events()[-1].reference) == ("promoted", first), decision.reason
    assert plant.fly(Passing("imbalance", 0.2))
    assert plant.fly() == []


def test_a_slowly_worsening_machine_is_refused(plant):
    before = plant.model().id
    assert plant.fly(Damage("imbalance", 0.055, 0, 300)) == []
    assert plant.retrain().outcome == "refused"
    assert (plant.model().id, plant.registry.history()[-1].action) == (before, "refuse")


def test_a_first_baseline_that_is_already_drifting_is_refused(tmp_path, bundle):
    plant = Plant(tmp_path, Bundle.load(bundle))
    plant.fly(Damage("imbalance", 0.15, 0, 300))
    decision = plant.retrain()
    assert decision.outcome == "refused"
    assert "already drifting" in decision.reason


def test_small_steps_cannot_add_up_until_maintenance_is_recorded(plant):
    decisions = []
    for severity in 0.015, 0.03, 0.045, 0.06:  # 0.6 dB each
        plant.fly(Damage("imbalance", severity))
        decisions.append(plant.retrain())
    assert decisions[0].outcome == "promoted"
    assert decisions[-1].outcome == "refused"
    assert "commissioning" in decisions[-1].reason
    plant.service()
    assert plant.retrain().outcome == "skipped"
    plant.fly(Damage("imbalance", 0.06))
    assert (plant.retrain().outcome, plant.registry.events()[-1].reference) == ("promoted", None)


def test_a_change_under_a_notice_is_not_learnt_until_maintenance_is_recorded(plant):
    assert plant.fly(unit=3) == []
    (notice,) = plant.journal.notices("simulated")
    decision = plant.retrain()
    assert decision.outcome == "skipped"
    assert notice.id in decision.reason
    plant.service()
    plant.fly(unit=3)
    assert plant.retrain().outcome == "promoted"


def test_an_incident_marked_false_is_learnt_unless_a_real_one_looks_the_same(plant):
    harmless = Passing("imbalance", 0.15)
    false = plant.fly(harmless)[0]
    plant.journal.record_feedback("false", false.id, "", 0)
    real = plant.fly(harmless)[0]
    plant.journal.record_feedback("real", real.id, "", 0)
    assert "misses the incident" in plant.retrain().reason
    plant.journal.record_feedback("false", real.id, "on second thoughts", 0)
    assert plant.retrain().outcome == "promoted"
    assert plant.fly(Passing("imbalance", 0.13)) == []

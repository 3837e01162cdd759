"""The machines file in the live services, on the fake bus, with simulated machines and no bundle."""

import pytest
from msgspec.structs import replace

from judder.errors import InputError
from judder.simulation import Fault
from judder.units import DAY_NS
from judder_services.bus.topics import Topic
from judder_services.runtime.bundles import Bundles
from tests.services.test_pipeline import restart_and_drain
from tests.support.fake_bus import FakeBus
from tests.support.gearmotors import MACHINES, gearmotor
from tests.support.pipeline import Pipeline


@pytest.fixture
def machines(tmp_path):
    (tmp_path / "machines.toml").write_text(MACHINES)
    return tmp_path / "machines.toml"


def stream(bus, *frames):
    bus.put_frames(part for frame in frames for part in frame.split(6400))
    bus.drain()
    return [(incident["state"], incident["fault"]) for incident in bus.messages(Topic.INCIDENTS)]


def test_a_named_incident_opens_and_closes_after_the_repair(machines):
    bus = FakeBus(machines=machines)
    pipeline = Pipeline(bus)
    motor = gearmotor()
    assert stream(bus, motor.run(15, 1480)) == []
    motor.fault = Fault("outer-race", 0.5)
    assert stream(bus, motor.run(70, 1480)) == [("open", "outer_race")]
    assert (pipeline.status("mill-1").machine, pipeline.status("mill-1").fault) == ("mill", "outer_race")
    motor.fault = None
    assert stream(bus, motor.run(40, 0)) == [("open", "outer_race")]  # to stop it is no repair
    assert stream(bus, motor.run(60, 1480)) == [("open", "outer_race"), ("closed", "outer_race")]


def test_bursts_give_one_incident(machines):
    bus = FakeBus(machines=machines)
    Pipeline(bus)
    motor = gearmotor("inner-race", 0.5)
    assert stream(bus, *(motor.burst(hour * 3600, 1.3, rpm=1480) for hour in range(8))) == [("open", "inner_race")]


@pytest.mark.parametrize("apart", [False, True])
def test_restarts_and_frame_sizes_change_no_result(machines, apart):
    frame = gearmotor("outer-race", 0.5).run(12, 1480)
    whole = FakeBus(machines=machines)
    Pipeline(whole)
    stream(whole, frame)
    broken = FakeBus(machines=machines)
    for part in frame.split(17_000):
        broken.put_frames(part.split(1700))
        restart_and_drain(broken, Bundles(None, scoring=True), apart=apart)
    assert broken.messages(Topic.SCORES) == whole.messages(Topic.SCORES)
    assert broken.messages(Topic.INCIDENTS) == whole.messages(Topic.INCIDENTS) != []


def test_a_late_log_of_a_faulty_machine_says_nothing_of_the_present(machines):
    bus = FakeBus(machines=machines)
    pipeline = Pipeline(bus)
    motor = gearmotor()
    old = gearmotor("outer-race").run(6, 1480)
    events = stream(bus, motor.run(5, 1480), replace(old, start_ns=old.start_ns - DAY_NS), motor.run(10, 1480))
    assert ("open", "outer_race") not in events
    assert not pipeline.status("mill-1").alarm


def test_a_change_needs_no_restart_and_a_mistake_changes_nothing(machines, caplog):
    machines.write_text("[machines.other]")
    bus = FakeBus(machines=machines)
    pipeline = Pipeline(bus)
    motor = gearmotor("outer-race", 0.5)
    assert stream(bus, motor.run(6, 1480)) == []
    machines.write_text(MACHINES)
    assert stream(bus, motor.run(6, 1480)) == [("open", "outer_race")]
    machines.write_text("[machines.mill]\nrmp = 1")
    stream(bus, motor.run(2, 1480))
    assert pipeline.status("mill-1").verdict == "fault"
    assert "unknown field `rmp`" in caplog.text
    with pytest.raises(InputError, match="rmp"):
        Pipeline(bus)


def test_zones_open_an_incident(machines):
    machines.write_text("[machines.mill-1]\nzones = [0.5, 1, 2]")
    bus = FakeBus(machines=machines)
    Pipeline(bus)
    stream(bus, gearmotor("imbalance").run(6, 1480))
    assert [incident["level"] for incident in bus.messages(Topic.INCIDENTS)] == ["danger"]

from types import SimpleNamespace

from judder_services.settings import Settings
from judder_services.status import Status

SETTINGS = Settings()


def heard(verdicts, every_s):
    status = Status(0, 0)
    for number, verdict in enumerate(verdicts):
        facts = {"reason": f"window {number}", "score": None, "novelty": None, "alarm": False}
        facts |= dict.fromkeys(("incident", "level", "notice", "impact"))
        status.note(SimpleNamespace(verdict=verdict, **facts), number * every_s)
    return status


def test_silence_is_judged_by_the_sensors_own_cadence():
    hourly = heard(["normal"] * 5, 3600)
    assert [hourly.shown_verdict(hours * 3600, SETTINGS) for hours in (6, 8)] == ["normal", "silent"]
    assert heard(["normal"] * 5, 1).shown_verdict(40, SETTINGS) == "silent"


def test_a_running_machine_is_expected_and_a_parked_or_passing_one_is_not():
    statuses = heard(["normal"] * 700, 1), heard(["normal"] * 700 + ["idle"], 1), heard(["normal"] * 60, 1)
    assert [status.is_expected("a", SETTINGS) for status in statuses] == [True, False, False]
    assert not statuses[0].is_expected("drone-1", Settings(intermittent_sensors="x, drone-*"))


def test_a_concern_survives_a_flicker_keeps_its_reason_and_ends():
    flickering = ["sensor_fault"] * 4 + ["normal", "sensor_fault", "sensor_fault"] * 9
    assert heard(flickering, 1).concern == ("sensor_fault", "window 0")
    assert heard(flickering + ["normal"] * 20, 1).concern is heard(["changed", "normal"] * 20, 1).concern is None

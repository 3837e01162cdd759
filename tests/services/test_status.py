import time
from types import SimpleNamespace

import pytest

from judder_services.runtime.settings import Settings
from judder_services.scorer.fleet import Fleet
from judder_services.scorer.status import Status

SETTINGS = Settings()


def heard(verdicts, every_s):
    return heard_at((number * every_s, verdict) for number, verdict in enumerate(verdicts))


def heard_at(windows):
    status = Status(0, 0)
    for number, (time_s, verdict) in enumerate(windows):
        facts = {"reason": f"window {number}", "score": None, "novelty": None, "alarm": False}
        facts |= dict.fromkeys(("incident", "level", "notice", "impact"))
        status.note(SimpleNamespace(verdict=verdict, **facts), time_s)
    return status


def runs(starts_s, length_s, every_s):
    return [(start_s + n * every_s, "normal") for start_s in starts_s for n in range(round(length_s / every_s))]


@pytest.mark.parametrize("outages", [1, 2, 8])
def test_a_fast_stream_does_not_take_its_outages_for_its_habit(outages):
    status = heard_at(runs(range(0, (outages + 1) * 86_400, 86_400), 900, 0.1))
    assert status.shown_verdict(status.seen_s + 40, SETTINGS) == "silent"
    assert status.is_overdue(status.seen_s + 40, "a", SETTINGS)


def test_bursts_of_several_frames_are_not_silent_in_between():
    status = heard_at(runs(range(0, 5 * 3600, 3600), 4, 0.1))
    assert [status.is_overdue(status.seen_s + hours * 3600, "a", SETTINGS) for hours in (2, 4)] == [False, True]
    assert status.shown_verdict(status.seen_s + 3000, SETTINGS) == "normal"


def test_dead_ids_do_not_push_live_sensors_out_of_prometheus():
    fleet = Fleet(Settings(max_sensor_series=3))
    for number in range(10):
        fleet.show(f"a-once-{number}", heard_at([(0, "normal")]))
    fleet.show("z-live", heard_at([(time.time(), "normal")]))
    (verdicts,) = (family for family in fleet.collect() if family.name == "judder_verdict")
    assert len(verdicts.samples) == 3
    assert {"sensor": "z-live", "verdict": "normal"} in [sample.labels for sample in verdicts.samples]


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

"""Reboots, wrong clocks, shared ids and late logs, through features and scorer. Each test restarts them midway."""

import pytest
from msgspec.structs import replace

from judder.simulation import Damage
from judder_services.bus.topics import Topic
from tests.support import START_NS, flight
from tests.support.fake_bus import FakeBus
from tests.support.pipeline import Pipeline

SECOND_NS = 10**9
DAY_NS = 86_400 * SECOND_NS
WINDOWS = 45  # in 30 s


def log(start_ns, seconds=30, *, damaged=False, seed=0):
    whole = flight(seconds, seed=seed, damage=Damage("cut") if damaged else None)
    return list(replace(whole, start_ns=start_ns).split(512))


def live(delay_ns=0):
    """Sent as it is measured, by a clock that is this far behind."""
    return lambda frame: frame.end_ns + delay_ns


@pytest.fixture
def bus():
    return FakeBus()


@pytest.fixture
def feed(bus, bundle):
    """Send frames to a pipeline that has just started. Return it, and the results that they gave."""

    def run(frames, sent_ns):
        pipeline = Pipeline(bus, bundle)
        before = len(bus.messages(Topic.SCORES))
        bus.put_frames(frames, sent_ns)
        bus.drain()
        return pipeline, bus.messages(Topic.SCORES)[before:]

    return run


@pytest.mark.parametrize("restart_s", [0, 0.7, -0.7, 20], ids=["same", "later", "sooner", "saved"])
def test_a_reboot_with_no_real_time_clock_is_scored_at_once(feed, restart_s):
    feed(log(START_NS, 60), START_NS + DAY_NS)
    rebooted = log(START_NS + round(restart_s * 1e9), damaged=True, seed=1)
    pipeline, results = feed(rebooted, START_NS + DAY_NS + 60 * SECOND_NS)
    assert len(results) == WINDOWS
    assert pipeline.status().alarm
    assert pipeline.outcomes().keys() == {"scored"}
    assert not any("two devices" in (result["reason"] or "") for result in results)


def test_a_clock_that_falls_back_decades_is_live_after_a_minute(feed):
    feed(log(START_NS), live())
    behind_ns = 9000 * DAY_NS
    pipeline, results = feed(log(START_NS - behind_ns, 90, damaged=True), live(behind_ns + 40 * SECOND_NS))
    assert [result["late"] for result in results] == [True] * 93 + [False] * 46
    assert pipeline.status().alarm


def test_a_clock_that_went_back_closes_an_incident_only_once_it_has_been_live_for_long(feed):
    feed(log(START_NS, damaged=True), live())
    bursts = [replace(flight(2.6, seed=n), start_ns=START_NS - DAY_NS + n * 120 * SECOND_NS) for n in range(1, 23)]
    assert feed(bursts[:14], live(DAY_NS))[0].status().alarm
    assert not feed(bursts[14:], live(DAY_NS))[0].status().alarm


@pytest.mark.parametrize("ahead_ns", [2 * 3600 * SECOND_NS, 3000 * DAY_NS], ids=["hours", "years"])
def test_a_clock_that_was_once_ahead_does_not_stay_the_present(feed, ahead_ns):
    feed(log(START_NS), live())
    feed(log(START_NS + ahead_ns + 30 * SECOND_NS, seed=1), live(-ahead_ns))
    pipeline, results = feed(log(START_NS + 70 * SECOND_NS, damaged=True, seed=2), live())
    assert [result["late"] for result in results] == [False] * WINDOWS
    assert pipeline.status().alarm
    assert not feed(log(START_NS + 100 * SECOND_NS, seed=3), live())[0].status().alarm


@pytest.mark.parametrize("first_sample", [0, 1_000_003], ids=["counting alike", "counting apart"])
@pytest.mark.parametrize("apart_s", [0, 0.2, 0.64, 5, -5, 3600, -3600])
def test_two_devices_with_one_id_are_named_and_the_damaged_one_alarms(feed, apart_s, first_sample):
    apart_ns = round(apart_s * 1e9)
    healthy = log(START_NS, 100)
    damaged = log(START_NS + apart_ns, 100, damaged=True, seed=1)
    damaged = [replace(frame, first_sample=frame.first_sample + first_sample) for frame in damaged]
    frames = [frame for pair in zip(healthy, damaged, strict=True) for frame in pair]
    sent = {id(frame): frames[n // 2 * 2].end_ns for n, frame in enumerate(frames)}
    pipeline, results = feed(frames, lambda frame: sent[id(frame)])
    assert pipeline.status().alarm
    assert {result["verdict"] for result in results[-40:]} == {"fault", "sensor_fault"}
    assert all("two devices" in result["reason"] for result in results[-40:])


@pytest.mark.parametrize("age_ns", [7 * DAY_NS, 100 * SECOND_NS])
def test_a_late_healthy_log_does_not_close_todays_incident(bus, feed, age_ns):
    before = feed(log(START_NS, damaged=True), live())[0].status()
    pipeline, results = feed(log(START_NS - age_ns, 90, seed=1), START_NS + 60 * SECOND_NS)
    assert {(result["late"], result["alarm"]) for result in results} == {(True, False)}
    assert pipeline.status() == before
    assert before.alarm
    assert {incident["state"] for incident in bus.messages(Topic.INCIDENTS)} == {"open"}


def test_a_late_damaged_log_is_history_and_leaves_the_live_stream_alone(bus, feed, bundle):
    today = log(START_NS, 60)
    old = log(START_NS - 7 * DAY_NS, damaged=True, seed=1)
    mixed = [*today[:20], *(frame for pair in zip(today[20:], old, strict=False) for frame in pair), *today[67:]]
    pipeline, results = feed(mixed, START_NS + 60 * SECOND_NS)
    assert not pipeline.status().alarm

    alone = FakeBus()
    Pipeline(alone, bundle)
    alone.put_frames(today)
    alone.drain()
    present = [(result["start_ns"], result["verdict"]) for result in results if not result["late"]]
    assert present == [(result["start_ns"], result["verdict"]) for result in alone.messages(Topic.SCORES)]

    feed(log(START_NS - 9 * DAY_NS, 3, seed=2), START_NS + 61 * SECOND_NS)  # which ends that upload
    incidents = bus.messages(Topic.INCIDENTS)
    assert {(incident["state"], incident["late"]) for incident in incidents} == {("closed", True)}
    assert incidents[-1]["end_ns"] == max(result["end_ns"] for result in results if result["late"])


def test_only_the_same_samples_are_a_repeat(feed):
    frames = log(START_NS)
    feed(frames, live())
    pipeline, results = feed(frames, live(60 * SECOND_NS))
    assert (pipeline.outcomes(), results) == ({"scored": len(frames), "repeat": len(frames)}, [])
    altered = replace(frames[7], samples=frames[7].samples.copy())
    altered.samples[1, 300] += 0.01
    assert feed([altered], live())[0].outcomes()["scored"] == len(frames) + 1


def episodes(bus):
    """Each incident's last state, as the archive and the console would have it."""
    closed = {incident["id"] for incident in bus.messages(Topic.INCIDENTS) if incident["state"] == "closed"}
    names = dict.fromkeys(incident["id"] for incident in bus.messages(Topic.INCIDENTS))
    return ["closed" if name in closed else "open" for name in names]


def small_frames(whole):
    """More of them than the segmenter remembers."""
    return list(whole.split(50))


@pytest.mark.parametrize("skipped", [0, 40], ids=["from its start", "from its middle"])
def test_a_long_resend_is_history_and_the_stream_goes_on(bus, feed, skipped):
    frames = small_frames(flight(70, damage=Damage("cut")))
    feed(frames[:960], live())
    pipeline, results = feed(frames[skipped:960], frames[959].end_ns + SECOND_NS)
    assert {result["late"] for result in results} == {True}
    assert pipeline.outcomes()["repeat"] >= 512
    pipeline, results = feed(frames[960:], live(2 * SECOND_NS))
    assert {(result["late"], "two devices" in result["reason"]) for result in results} == {(False, False)}
    assert episodes(bus) == ["open"]


def test_the_log_of_an_open_incident_does_not_close_it_when_it_comes_again(bus, feed):
    first = small_frames(flight(30, damage=Damage("cut")))
    second = small_frames(replace(flight(40, seed=1, damage=Damage("cut")), start_ns=START_NS + 3600 * SECOND_NS))
    feed(first + second, live())
    feed(list(flight(30, damage=Damage("cut")).split(700)), second[-1].end_ns + SECOND_NS)
    pipeline, _ = feed(log(START_NS - DAY_NS, 3), second[-1].end_ns + SECOND_NS)  # which ends that upload
    assert pipeline.status().alarm
    assert episodes(bus) == ["open"]


def test_the_rest_of_an_earlier_flight_is_history(feed):
    earlier = log(START_NS, 60, damaged=True)
    later = log(START_NS + 600 * SECOND_NS, seed=1)
    feed([earlier[0], *later[:5]], live())
    mixed = [frame for pair in zip(earlier[1:], later[5:], strict=False) for frame in pair]
    sent = {id(frame): mixed[n // 2 * 2 + 1].end_ns for n, frame in enumerate(mixed)}
    pipeline, results = feed(mixed, lambda frame: sent[id(frame)])
    assert {(result["late"], result["verdict"]) for result in results} == {(True, "fault"), (False, "normal")}
    assert not pipeline.status().alarm


def test_a_healthy_log_from_the_future_closes_nothing(feed):
    feed(log(START_NS, damaged=True), live())
    assert feed(log(START_NS + 3000 * DAY_NS, seed=1), START_NS + 40 * SECOND_NS)[0].status().alarm


def test_a_late_log_closes_nothing_where_the_clock_is_hours_ahead(feed):
    ahead_ns = 7200 * SECOND_NS
    feed(log(START_NS + ahead_ns, 70, damaged=True), live(-ahead_ns))
    assert feed(log(START_NS, seed=1), START_NS + 80 * SECOND_NS)[0].status().alarm


def test_with_no_real_time_clock_incidents_close_and_have_ids_of_their_own(bus, feed):
    boots = [(60, True), (20, False), (20, False), (20, False), (20, True)]
    for number, (seconds, damaged) in enumerate(boots):
        feed(log(START_NS, seconds, damaged=damaged, seed=number), live((1 + number) * DAY_NS))
    assert episodes(bus) == ["closed", "open"]


def test_bursts_with_an_uneven_delay_are_heard_after_the_clock_fell_back(feed):
    feed(log(START_NS), live())
    bursts = [flight(2.6, seed=n, damage=Damage("cut")) for n in range(6)]
    bursts = [replace(burst, start_ns=START_NS - 900 * DAY_NS + n * 600 * SECOND_NS) for n, burst in enumerate(bursts)]
    delays_ns = iter([901 * DAY_NS, 901 * DAY_NS + 10 * SECOND_NS] * 3)
    assert feed(bursts, lambda frame: frame.end_ns + next(delays_ns))[0].status().alarm


def test_frames_that_now_and_then_change_places_are_no_second_device(feed):
    frames = log(START_NS, 260)
    sent_ns = iter([frame.end_ns for frame in frames])
    for number in 20, 215, 320:
        frames[number], frames[number + 1] = frames[number + 1], frames[number]
    _, results = feed(frames, lambda _: next(sent_ns))
    assert "sensor_fault" not in {result["verdict"] for result in results}


def test_a_buffer_that_drains_beside_the_live_stream_is_history(feed):
    frames = log(START_NS, 220)
    feed(frames[:10], live())
    pairs = list(zip(frames[170:], frames[10:170], strict=False))
    sent = {id(frame): pair[0].end_ns for pair in pairs for frame in pair}
    _, results = feed([frame for pair in pairs for frame in pair], lambda frame: sent[id(frame)])
    assert sum(result["late"] for result in results) == 159
    assert "sensor_fault" not in {result["verdict"] for result in results}


@pytest.mark.parametrize("restart_s", [0, 0.7])
def test_a_reboot_is_known_although_the_boot_before_lost_a_frame(feed, restart_s):
    before = log(START_NS, 120)
    del before[150]
    feed(before, live(DAY_NS))
    pipeline, results = feed(log(START_NS + round(restart_s * 1e9), damaged=True, seed=1), live(2 * DAY_NS))
    assert (pipeline.status().alarm, any(result["late"] for result in results)) == (True, False)


def test_short_runs_from_a_fixed_date_are_heard_from_the_second_on(feed):
    feed(log(START_NS), live())
    runs = [feed(log(START_NS - 9000 * DAY_NS, damaged=True, seed=n), live((9001 + n) * DAY_NS)) for n in range(2)]
    assert runs[1][0].status().alarm


@pytest.mark.parametrize("wrong_ns", [-9000 * DAY_NS, 3000 * DAY_NS], ids=["behind", "ahead"])
def test_last_weeks_log_closes_nothing_where_the_live_clock_is_wrong(feed, wrong_ns):
    feed(log(START_NS + wrong_ns, damaged=True), live(-wrong_ns))
    assert feed(log(START_NS - 7 * DAY_NS, seed=1), START_NS + 40 * SECOND_NS)[0].status().alarm


class Passing(Damage):
    def severity_at(self, time_s):
        return 0.5 * ((time_s > 5) & (time_s < 15))


@pytest.mark.parametrize(("lost_frames", "expected"), [(0, ["closed"]), (3, ["closed", "closed"])])
def test_the_log_of_a_flight_that_was_streamed_leaves_no_incident_open(bus, feed, lost_frames, expected):
    """If the stream lacked its start, the log cannot be told from a reboot."""
    whole = flight(40, damage=Passing("imbalance"))
    feed(list(whole.split(512))[lost_frames:], live())
    feed(whole.split(8000), START_NS + 600 * SECOND_NS)
    assert episodes(bus) == expected

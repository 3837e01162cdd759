"""From a run of verdicts to incidents and notices. Each letter is a window."""

import pytest

from judder.messages.features import Window
from judder.messages.results import Result
from judder_models.scoring.incidents import Persistence, Weighing
from judder_models.scoring.notices import Changes

WINDOWS = {
    "F": ("fault", 1.5),
    "H": ("fault", 2.2),  # steady, as is the next
    "G": ("fault", 4.0),
    "K": ("fault", 40.0),  # a knock
    ".": ("normal", 0.3),
    "~": ("normal", 0.95),
    "c": ("changed", 0.5),
    "i": ("idle", None),
    "s": ("sensor_fault", None),
}
LEVELS = {"axes": "", "rms_ms2": [], "peak_ms2": [], "crest": [], "velocity_mm_s": None, "velocity_band_hz": None}


def results_of(story, every_s=1):
    for number, letter in enumerate(story):
        start_ns = (1 + number * every_s) * 10**9
        verdict, score = WINDOWS[letter]
        novelty = score and (2.0 if letter == "c" else 0.5)
        facts = {"score": score, "novelty": novelty, "verdict": verdict, "reason": f"window {number}"}
        yield Result(sensor="s", start_ns=start_ns, end_ns=start_ns + 10**9, model="m", **facts, **LEVELS)


def run(story, windows=1.0):
    """Return a letter for the level at each window, and the messages."""
    persistence = Persistence()
    levels = ""
    incidents = []
    for letter, result in zip(story, results_of(story), strict=True):
        incidents.append(persistence.step(result, Weighing(windows, None, result.score or 1.0, letter in "HG")))
        levels += result.level[0].upper() if result.alarm else " "
    return levels.rstrip(), list(filter(None, incidents))


@pytest.mark.parametrize(
    ("story", "levels"),
    [
        ("..FF....FF....FFF...", ""),
        (".FF.FFF", "      W"),
        ("FFiiiiiisssFF", "            W"),
        ("FFFF............", "   WWWWWWWWWWWW"),
        ("FFFF........~........", "   WWWWWWWWWWWWWWWWWW"),
        ("FFFFiiiiiiiiissssssss", "   WWWWWWWWWWWWWWWWWW"),
        ("..KK....KK..", ""),
        ("..HH", "   W"),
        ("..G", "  D"),
        ("FFFFFGFF..", "   WWDDDDD"),
        ("FFFFKKFF", "   WWWWW"),
        ("KKKK", "   D"),
    ],
)
def test_persistence_shrinks_as_a_steady_rise_grows(story, levels):
    assert run(story)[0] == levels


def test_short_windows_count_by_the_time_that_they_add():
    assert run("F" * 20, windows=0.25)[0] == " " * 15 + "W" * 5


def test_an_incident_is_sent_again_as_it_escalates_and_keeps_its_worst_and_its_latest_evidence():
    opened, escalated, closed = run(".FFFFFGF" + "." * 12)[1]
    assert (opened.id, opened.start_ns, opened.opened_ns) == ("s-2000", 2 * 10**9, 6 * 10**9)
    assert [(i.id, i.level, i.revision) for i in (opened, escalated, closed)] == [
        ("s-2000", "warning", 0),
        ("s-2000", "danger", 1),
        ("s-2000", "danger", 2),
    ]
    assert (closed.state, closed.end_ns) == ("closed", 9 * 10**9)
    assert (closed.peak_score, closed.reason) == (4.0, "window 6")
    assert (closed.latest_score, closed.latest_reason) == (1.5, "window 7")


def test_an_incident_is_sent_again_when_its_score_has_doubled():
    assert [incident.peak_score for incident in run("GGGKKK")[1]] == [4.0, 40.0]


def notices_of(story, every_s=1):
    changes = Changes()
    notices = []
    for result in results_of(story, every_s):
        notices.append(changes.step(result, Window("s", result.start_ns, result.end_ns, 800.0, "x", follows=True)))
        assert not result.alarm
    return [notice.state for notice in notices if notice]


@pytest.mark.parametrize(
    ("story", "states"),
    [
        (("c" * 80 + "." * 80) * 3, []),
        ("cc." * 100, ["open"]),
        ("c" * 500 + "." * 80, ["open"]),
        ("c" * 500 + "." * 90, ["open", "closed"]),
        ("c" * 95 + "isF" * 100, ["open"]),
        ("F" * 200, []),
    ],
)
def test_a_notice_needs_a_change_that_lasts(story, states):
    assert notices_of(story) == states


def test_ten_bursts_are_enough_for_a_notice():
    assert notices_of("." + "c" * 9, every_s=3600) == []
    assert notices_of("." + "c" * 10, every_s=3600) == ["open"]

"""From a run of verdicts to incidents and notices. Each letter is a window."""

from typing import NamedTuple

import pytest

from judder.messages.features import Window
from judder.messages.results import Result
from judder_models.scoring.incidents import Persistence, Weighing
from judder_models.scoring.notices import NoticeState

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


class Run(NamedTuple):
    levels: str  # at each window: W for a warning, D for a danger, or a space
    incidents: list  # each message


def results_of(letters, every_s=1):
    for number, letter in enumerate(letters):
        start_ns = (1 + number * every_s) * 10**9
        verdict, score = WINDOWS[letter]
        novelty = 2.0 if verdict == "changed" else 0.5
        yield Result(
            sensor="s",
            start_ns=start_ns,
            end_ns=start_ns + 10**9,
            model="m",
            score=score,
            novelty=None if score is None else novelty,
            verdict=verdict,
            reason=f"window {number}",
            **LEVELS,
        )


def run(letters, windows=1.0):
    persistence = Persistence()
    levels = ""
    incidents = []
    for letter, result in zip(letters, results_of(letters), strict=True):
        weighing = Weighing(windows, severity=result.score or 1.0, is_steady=letter in "HG")
        if incident := persistence.step(result, weighing):
            incidents.append(incident)
        levels += result.level[0].upper() if result.alarm else " "
    return Run(levels.rstrip(), incidents)


@pytest.mark.parametrize(
    ("letters", "levels"),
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
def test_persistence_shrinks_as_a_steady_rise_grows(letters, levels):
    assert run(letters).levels == levels


def test_short_windows_count_by_the_time_that_they_add():
    assert run("F" * 20, windows=0.25).levels == " " * 15 + "W" * 5


def test_an_incident_is_sent_again_as_it_escalates_and_keeps_its_worst_and_its_latest_evidence():
    opened, escalated, closed = run(".FFFFFGF" + "." * 12).incidents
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
    assert [incident.peak_score for incident in run("GGGKKK").incidents] == [4.0, 40.0]


def notices_of(letters, every_s=1):
    state = NoticeState()
    notices = []
    for result in results_of(letters, every_s):
        notices.append(state.step(result, Window("s", result.start_ns, result.end_ns, 800.0, "x", follows=True)))
    return [notice.state for notice in notices if notice]


@pytest.mark.parametrize(
    ("letters", "states"),
    [
        (("c" * 80 + "." * 80) * 3, []),
        ("cc." * 100, ["open"]),
        ("c" * 500 + "." * 80, ["open"]),
        ("c" * 500 + "." * 90, ["open", "closed"]),
        ("c" * 95 + "isF" * 100, ["open"]),
        ("F" * 200, []),
    ],
)
def test_a_notice_needs_a_change_that_lasts(letters, states):
    assert notices_of(letters) == states


def test_ten_bursts_are_enough_for_a_notice():
    assert notices_of("." + "c" * 9, every_s=3600) == []
    assert notices_of("." + "c" * 10, every_s=3600) == ["open"]

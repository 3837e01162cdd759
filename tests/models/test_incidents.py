import pytest

from judder.messages.results import Result
from judder_models.detection.incidents import Persistence

WINDOWS = {
    "F": ("fault", 2.0),
    ".": ("normal", 0.3),
    "~": ("normal", 0.95),
    "i": ("idle", None),
    "s": ("sensor_fault", None),
}
LEVELS = {"axes": "", "rms_ms2": [], "peak_ms2": [], "crest": [], "velocity_mm_s": None, "velocity_band_hz": None}


def run(story):
    persistence, alarms, incidents = Persistence(), "", []
    for second, letter in enumerate(story):
        times = {"start_ns": second * 10**9, "end_ns": (second + 1) * 10**9}
        verdict, score = WINDOWS[letter]
        result = Result(sensor="s", score=score, novelty=score, verdict=verdict, model="m", **times, **LEVELS)
        incidents.append(persistence.step(result))
        alarms += "A" if result.alarm else " "
    return alarms, list(filter(None, incidents))


@pytest.mark.parametrize(
    ("story", "alarms"),
    [
        ("..FF....FF....FFF...", ""),
        (".FF.F.F", "      A"),
        ("FFiiiiiisssFF", "            A"),
        ("FFFF............", "   AAAAAAAAAAAA"),
        ("FFFF........~........", "   AAAAAAAAAAAAAAAAAA"),
        ("FFFFiiiiiiiiissssssss", "   AAAAAAAAAAAAAAAAAA"),
    ],
)
def test_persistence_and_hysteresis(story, alarms):
    assert run(story)[0].rstrip() == alarms


def test_an_incident_closes_under_the_id_that_it_opened_with():
    opened, closed = run(".FFFFFF" + "." * 12)[1]
    assert (opened.id, opened.start_ns, opened.opened_ns) == ("s-1000", 10**9, 5 * 10**9)
    assert (closed.id, closed.state, closed.end_ns) == ("s-1000", "closed", 7 * 10**9)

"""A recording is `fine` only if nothing in it needs a look."""

import re

import pytest
from msgspec.structs import replace

from judder.simulation import Damage, knock
from tests.support import flight
from tests.support.scoring import WORN, summary_of


def steady(seconds, damage=None):
    """A recording that starts with the rotor already up to speed."""
    spin_up_samples = 1600
    whole = flight(seconds + 2, throttle=60, damage=damage)
    return replace(whole.cut(spin_up_samples, spin_up_samples + round(800 * seconds)), first_sample=0)


@pytest.mark.parametrize(("seconds", "word"), [(1, "not enough data"), (1.3, "fine"), (300, "fine")])
def test_a_healthy_recording_is_fine_if_it_fills_one_window(model, seconds, word):
    assert summary_of(model, steady(seconds)).word == word


def test_a_gross_fault_alarms_in_one_window(model):
    word, reason = summary_of(model, steady(1.3, Damage("imbalance", 2)))
    assert word == "fault"
    assert reason.startswith("danger: 1x")


def test_a_burst_that_is_loud_all_through_alarms_although_it_strikes_and_a_lone_knock_does_not(model):
    def struck(frame):
        return knock(frame, 0.6, 150)

    assert summary_of(model, struck(steady(1.3))).word == "look"
    assert summary_of(model, struck(steady(1.3, Damage("cut", 2)))).word == "fault"


def test_a_gap_needs_a_look_and_the_pauses_between_bursts_do_not(model):
    whole = steady(100)
    word, reason = summary_of(model, whole.cut(0, 20_000), whole.cut(44_000, 80_000))
    assert (word, reason) == ("look", "a gap of 30 s after 25 s was not judged")
    bursts = [replace(whole.cut(start, start + 2048), first_sample=0) for start in range(0, 80_000, 4000)]
    assert summary_of(model, *bursts).word == "fine"
    assert summary_of(model, *bursts[:5], *bursts[15:]).word == "look"


def test_an_axis_that_is_flat_for_four_seconds_needs_a_look(model):
    frame = steady(300)
    frame.samples[1, 80_000:83_200] = 0
    word, reason = summary_of(model, frame)
    assert word == "look"
    assert "axis y is" in reason


@pytest.mark.parametrize("seconds", [1.7, 2.5, 3.5])
def test_a_fault_in_the_last_seconds_is_not_fine(model, seconds):
    frame = steady(64)
    worn_samples = round(800 * seconds)
    frame.samples[:, -worn_samples:] = steady(64, WORN).samples[:, -worn_samples:]
    assert summary_of(model, frame).word in ("look", "fault")


def test_a_recording_that_never_runs_is_not_fine(model):
    assert summary_of(model, flight(30, throttle=0)).word == "not enough data"


def test_two_long_gaps_are_not_taken_for_pauses_between_bursts(model):
    whole = steady(130)
    stretches = [whole.cut(start, start + 16_000) for start in (0, 40_000, 80_000)]
    assert summary_of(model, *stretches).reason == "a gap of 31 s after 20 s was not judged"


@pytest.mark.parametrize("before_s", [0.05, 0.2, 0.5])
@pytest.mark.parametrize("resumes", [False, True])
def test_a_crash_that_stops_the_samples_is_reported(model, before_s, resumes):
    whole = knock(steady(30), 20.4 - before_s, 150)
    stretches = [whole.cut(0, 16_320)]
    if resumes:
        stretches.append(whole.cut(17_000, 24_000))
    word, reason = summary_of(model, *stretches)
    assert word == "look"
    assert float(re.match(r"a hard impact at (\S+) s", reason)[1]) == pytest.approx(20.4 - before_s, abs=0.02)


@pytest.mark.parametrize("factor", [0.5, 4])
def test_a_range_that_changes_in_the_last_seconds_needs_a_look(model, factor):
    frame = steady(20)
    frame.samples[:, -3200:] *= factor
    word, reason = summary_of(model, frame)
    assert word == "look"
    assert "gravity reads" in reason

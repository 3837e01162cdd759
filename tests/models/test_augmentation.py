import io

import numpy as np
import pytest
from msgspec.structs import replace

from judder.errors import InputError
from judder.recordings.writing import write_table
from judder.simulation import Damage
from judder.simulation.campaign import CONDITIONS, campaign
from judder_models.research.augmentation import by_severity, cut_plateaus
from tests.support import flight

STEPS = np.repeat([20, 45, 70, 120], [6400, 3900, 6400, 6400])  # at 800 Hz, the second is just under 5 s


def test_plateaus_are_normalised_over_all_recordings_and_short_ones_dropped():
    frames = [flight(len(STEPS) / 800, throttle=STEPS), flight(8, throttle=70, damage=Damage("cut"))]
    segments = by_severity(cut_plateaus((str(n), None, frame.split(999)) for n, frame in enumerate(frames)))
    assert [(segment.source, segment.level) for segment in segments] == [("0", 0), ("0", 50), ("0", 100), ("1", 50)]

    samples = frames[0].samples
    third_step = samples[:, 10_300:16_700]
    np.testing.assert_allclose(segments[1].samples, third_step - samples.mean(axis=1, keepdims=True), atol=1e-5)
    peak_to_peak = np.percentile(third_step, 97.5, axis=1) - np.percentile(third_step, 2.5, axis=1)
    np.testing.assert_allclose(segments[1].severities_ms2, peak_to_peak, rtol=1e-4)


def test_a_plateau_ends_where_the_counter_starts_again():
    frame = flight(6, throttle=50)
    segments = cut_plateaus([("r", None, [*frame.split(1000), *frame.split(1000)])])
    assert [len(segment.throttle) for segment in segments] == [4800, 4800]


def test_throttle_breaks_a_tie_and_is_required():
    frame = flight(6, throttle=50)
    twins = [("r", None, [replace(frame, conditions={"throttle": throttle})]) for throttle in (90.0, 10.0)]
    assert [segment.level for segment in by_severity(cut_plateaus(twins))] == [0, 100]
    with pytest.raises(InputError, match="no throttle"):
        cut_plateaus([("r", None, [replace(frame, conditions={})])])


def test_the_campaign_has_the_papers_conditions_and_levels():
    rms_by_step = {}
    for _, label, (frame,) in campaign(2, 1):
        rms_by_step[label] = frame.samples[0].reshape(10, -1).std(axis=1)
    assert len(CONDITIONS) == 23
    assert 1.3 < rms_by_step["healthy"].min() < rms_by_step["healthy"].max() < 3.2
    assert max(rms.max() for label, rms in rms_by_step.items() if not label.startswith("cut")) < 4.6
    assert 9 < rms_by_step["cut-C"].max() < 13


def test_a_label_cannot_become_a_formula():
    file = io.StringIO()
    write_table(file, [{"path": "-a.csv", "label": "=1+1", "from_s": -1.0}])
    assert file.getvalue().splitlines()[1] == "./-a.csv,'=1+1,-1.0"

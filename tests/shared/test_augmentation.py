import io

import numpy as np
import pytest
from msgspec.structs import replace

from judder.errors import InputError
from judder.recordings.writing import write_table
from judder.simulation import Damage
from judder.simulation.campaign import CONDITIONS, campaign
from judder_models.research.augmentation import by_severity, plateaus
from tests.support import flight

STEPS = np.repeat([20, 45, 70, 120], [6400, 3900, 6400, 6400])


def test_plateaus_are_normalised_over_all_recordings_and_short_ones_dropped():
    frames = [flight(len(STEPS) / 800, throttle=STEPS), flight(8, throttle=70, damage=Damage("cut"))]
    segments = by_severity(plateaus((str(n), None, frame.split(999)) for n, frame in enumerate(frames)))
    assert [(segment.source, segment.level) for segment in segments] == [("0", 0), ("0", 50), ("0", 100), ("1", 50)]
    piece = frames[0].samples[:, 10_300:16_700]
    np.testing.assert_allclose(segments[1].samples, piece - frames[0].samples.mean(axis=1, keepdims=True), atol=1e-5)
    np.testing.assert_allclose(
        segments[1].severities, np.percentile(piece, 97.5, 1) - np.percentile(piece, 2.5, 1), rtol=1e-4
    )


def test_throttle_breaks_a_tie_and_is_required():
    frame = flight(6, throttle=50)
    twins = [("r", None, [replace(frame, conditions={"throttle": throttle})]) for throttle in (90.0, 10.0)]
    assert [segment.level for segment in by_severity(plateaus(twins))] == [0, 100]
    with pytest.raises(InputError, match="no throttle"):
        plateaus([("r", None, [replace(frame, conditions={})])])


def test_the_campaign_has_the_papers_conditions_and_levels():
    levels = {label: frames[0].samples[0].reshape(10, -1).std(axis=1) for _, label, frames in campaign(2, 1)}
    assert len(CONDITIONS) == 23
    assert 1.3 < levels["healthy"].min() < levels["healthy"].max() < 3.2
    assert max(rms.max() for label, rms in levels.items() if not label.startswith("cut")) < 4.6
    assert 9 < levels["cut-C"].max() < 13


def test_a_label_cannot_become_a_formula():
    write_table(file := io.StringIO(), [{"path": "-a.csv", "label": "=1+1", "from_s": -1.0}])
    assert file.getvalue().splitlines()[1] == "./-a.csv,'=1+1,-1.0"

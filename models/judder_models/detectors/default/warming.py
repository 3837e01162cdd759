"""Compiles the default detector's kernels ahead of their first use."""

import numpy as np

from judder.dsp.cwt import ROWS
from judder.messages.features import Features
from judder.windowing.profile import Profile
from judder_models.detectors.default.calibration import calibrate
from judder_models.detectors.default.detector import DefaultDetector
from judder_models.detectors.interface import Division, Memory, Misfit, Observations
from judder_models.measures.health import Health

_WINDOWS = 2


def warm_up(item: Features) -> None:
    """Learn a baseline from a whole window with an `rpm`, and judge that window at another."""
    profile = Profile.for_rate(item.window.rate_hz, item.window.axes)
    residuals = np.zeros((_WINDOWS, len(profile.axes), ROWS), np.float32)
    healthy = Observations(profile, [item] * _WINDOWS, residuals, residuals, residuals)
    numbers = np.zeros(_WINDOWS, int)
    detector = DefaultDetector(profile, calibrate(healthy, Division(numbers, numbers, numbers), 1.0).baseline)
    item.window.conditions["rpm"] *= 1.2
    detector.assess(item, Health(None, [True] * len(profile.axes)), Misfit(0.0, residuals[0], residuals[0]), Memory())

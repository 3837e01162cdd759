"""Compiles the default detector's kernels ahead of their first use."""

import numpy as np

from judder.dsp.cwt import ROWS
from judder.messages.features import Features
from judder.windowing.profile import Profile
from judder_models.detectors.default.baseline import Baseline
from judder_models.detectors.default.detector import DefaultDetector
from judder_models.detectors.interface import Division, Memory, Misfit, Observations
from judder_models.measures.health import Health

_WINDOWS = 2  # the fewest that have a spread to learn from
_OTHER_SPEED_RATIO = 1.2  # far enough from the learnt speed to reach the kernels that shift the bands


def warm_up(item: Features) -> None:
    """Learn a baseline from a whole window that has an `rpm`, and judge it at another speed. This changes its `rpm`."""
    profile = Profile.for_rate(item.window.rate_hz, item.window.axes)
    zeros = np.zeros((_WINDOWS, len(profile.axes), ROWS), np.float32)
    healthy = Observations(profile, [item] * _WINDOWS, errors=zeros, residuals=zeros, latents=zeros)
    numbers = np.zeros(_WINDOWS, int)
    division = Division(sources=numbers, groups=numbers, folds=numbers)
    learnt = DefaultDetector.calibrate(healthy, division, sensitivity=1.0).baseline
    # A kernel is compiled for each type and layout of array, so these must be as a bundle gives them.
    stored = Baseline.from_arrays(learnt.as_arrays(profile), profile)

    item.window.conditions["rpm"] *= _OTHER_SPEED_RATIO
    health = Health(problem=None, live=[True] * len(profile.axes))
    misfit = Misfit(error=0.0, residual=zeros[0], latent=zeros[0])
    DefaultDetector(profile, stored).assess(item, health, misfit, Memory())

"""Compiles the kernels before a worker joins its group, where the pause would look like its death."""

import numpy as np

from judder.messages.frames import Frame
from judder.windowing.features import features_of
from judder.windowing.profile import Profile

_RATE_HZ = 800.0  # any rate would do, since kernels are compiled by type
_SAMPLES = 4096  # a few windows
_RPM = 500.0  # slow enough to need the long view


def compile_kernels(*, scoring: bool) -> None:
    """Take noise through the features and, with `scoring`, through the default detector and its network."""
    noise = np.random.default_rng(0).normal(size=(3, _SAMPLES)).astype(np.float32)
    frame = Frame(
        sensor="warm-up",
        start_ns=0,
        first_sample=0,
        rate_hz=_RATE_HZ,
        axes="xyz",
        samples=noise,
        conditions={"rpm": _RPM},
    )
    (features,) = features_of([frame], Profile.for_rate(frame.rate_hz, frame.axes))
    if scoring:
        from judder_models.detectors.default.warming import warm_up
        from judder_models.networks.autoencoder import Autoencoder

        warm_up(features[-1])
        Autoencoder(len(frame.axes)).misfit(features, [[] for _ in features])

"""Runs healthy windows through a network, or through a whole bundle, just as the scorer would."""

from collections.abc import Iterator, Sequence

import numpy as np

from judder.arrays import Floats
from judder.messages.features import Features
from judder.windowing.features import BATCH_WINDOWS
from judder.windowing.profile import Profile
from judder_models.bundle import Bundle
from judder_models.detectors.interface import Observations
from judder_models.networks.base import Network
from judder_models.scoring.scorer import Model, score
from judder_models.scoring.tracks import Track


def observe(network: Network, features: Sequence[Features], profile: Profile) -> Observations:
    """Return the windows together with how each differs from the network's reconstruction of it."""
    history: list[Floats] = []
    misfits = [network.misfit(batch, [history] * len(batch)) for batch in _batches(features)]
    errors, residuals, latents = (np.concatenate(arrays) for arrays in zip(*misfits, strict=True))
    return Observations(profile, features, errors, residuals, latents)


def count_incidents(bundle: Bundle, features: Sequence[Features]) -> int:
    """Return how many incidents the bundle opens on these windows, as one stream. It marks them with its id."""
    model = Model(bundle)
    for item in features:
        item.window.model = model.id
    track = Track()
    incident_ids = set()
    for batch in _batches(features):
        scored = score(batch, [track] * len(batch), [model] * len(batch))
        incident_ids |= {incident.id for incident in scored.incidents}
    return len(incident_ids)


def _batches(features: Sequence[Features]) -> Iterator[Sequence[Features]]:
    for start in range(0, len(features), BATCH_WINDOWS):
        yield features[start : start + BATCH_WINDOWS]

"""Which bundle serves which sensor."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from judder.messages.frames import Frame
from judder.windowing.features import features_of
from judder.windowing.profile import Profile
from judder_models.bundle import Bundle

if TYPE_CHECKING:
    from judder_models.detection.scorer import Model


class OneBundle:
    """One bundle, or none, for every sensor."""

    def __init__(self, bundle: Bundle | None) -> None:
        self._bundle = bundle

    def assigned(self, sensor: str) -> tuple[str, Profile] | None:
        return (self._bundle.card.id, self._bundle.card.profile) if self._bundle else None

    def model(self, name: str) -> "Model | None":
        return self._model if self._model and self._model.id == name else None

    def warm_up(self, *, scoring: bool) -> None:
        """Compile the kernels now: doing it after joining the group would look like a dead worker."""
        noise = np.random.default_rng(0).normal(size=(3, 2048)).astype(np.float32)
        (features,) = features_of([Frame("warm-up", 0, 0, 800.0, "xyz", noise)], Profile.for_rate(800.0, "xyz"))
        if scoring:
            from judder_models.detection.default.detector import warm_up

            warm_up(features[0])
            self.model("")

    @cached_property
    def _model(self) -> "Model | None":
        from judder_models.detection.scorer import Model

        return Model(self._bundle) if self._bundle else None

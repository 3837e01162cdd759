"""Which bundle serves which sensor."""

from typing import TYPE_CHECKING

from judder.windowing.profile import Profile
from judder_models.bundle import Bundle
from judder_models.detectors.catalogue import method_named

if TYPE_CHECKING:
    from judder_models.scoring.scorer import Model


class Bundles:
    """Serves one bundle, or none, to every sensor. Only with `scoring` are the networks loaded."""

    keeps_old_bundles = False

    def __init__(self, bundle: Bundle | None, *, scoring: bool) -> None:
        self._scoring = scoring
        self._profiles: dict[str, Profile] = {}
        self._models: dict[str, Model] = {}
        self._only = self._take(bundle) if bundle else None

    @property
    def is_awaited(self) -> bool:
        """True, for a while, of a registry that has never shown a promotion, as one whose volume is not mounted."""
        return False

    def assigned(self, sensor: str) -> tuple[str, Profile] | None:
        return (self._only, self._profiles[self._only]) if self._only else None

    def model(self, name: str | None) -> "Model | None":
        return self._models.get(name or "")

    def _take(self, bundle: Bundle) -> str:
        method_named(bundle.card.detector)
        if self._scoring:
            from judder_models.scoring.scorer import Model

            self._models[bundle.card.id] = Model(bundle)
        self._profiles[bundle.card.id] = bundle.card.profile
        return bundle.card.id

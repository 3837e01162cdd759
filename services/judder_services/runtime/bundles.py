"""Which bundle serves which sensor."""

from typing import TYPE_CHECKING, NamedTuple

from judder.windowing.profile import Profile
from judder_models.bundle import Bundle
from judder_models.detectors.catalogue import method_named

if TYPE_CHECKING:
    from judder_models.scoring.scorer import Model


class AssignedBundle(NamedTuple):
    """What the features service needs to know of a sensor's bundle."""

    id: str
    profile: Profile


class Bundles:
    """Serves one bundle, or none, to every sensor. Only with `scoring` is torch imported and the network loaded."""

    keeps_old_bundles = False  # `model` can still give a bundle that is no longer assigned

    def __init__(self, bundle: Bundle | None, *, scoring: bool) -> None:
        self._scoring = scoring
        self._profiles: dict[str, Profile] = {}  # by bundle id
        self._models: dict[str, Model] = {}
        self._only: AssignedBundle | None = None
        if bundle:
            self._load(bundle)
            self._only = AssignedBundle(bundle.card.id, bundle.card.profile)

    @property
    def is_awaited(self) -> bool:
        """True, for a while, of a registry that has never shown a promotion, as one whose volume is not mounted."""
        return False

    def assigned(self, sensor: str) -> AssignedBundle | None:
        """Return the bundle that serves a sensor now, if any does."""
        return self._only

    def model(self, bundle_id: str | None) -> "Model | None":
        """Return a bundle ready to run, or None if there is no such bundle here."""
        return self._models.get(bundle_id) if bundle_id else None

    def _load(self, bundle: Bundle) -> None:
        method_named(bundle.card.detector)  # refuses a detector that this release lacks, even without `scoring`
        if self._scoring:
            from judder_models.scoring.scorer import Model

            self._models[bundle.card.id] = Model(bundle)
        self._profiles[bundle.card.id] = bundle.card.profile

"""What a caller may choose about a training."""

from dataclasses import dataclass, field

from judder.cycles.shape import PAUSE_S
from judder.errors import InputError
from judder.windowing.profile import Profile
from judder_models.bundle import Bundle
from judder_models.detectors.catalogue import DEFAULT_DETECTOR, Method, method_named
from judder_models.measures.zones import Zones
from judder_models.networks.optimisation import Progress, Schedule


@dataclass(frozen=True, kw_only=True)
class TrainingOptions:
    """Every choice of one training."""

    detector: str = DEFAULT_DETECTOR
    parent: Bundle | None = None  # its profile, network and classifier are kept, so that only a baseline is learnt
    sensitivity: float = 1.0  # divides every margin
    zones_mm_s: Zones | None = None
    profile: Profile | None = None  # None for the parent's, or else for one that is derived from the data
    pause_s: float = PAUSE_S  # of standby that ends a cycle, for a detector that judges cycles
    schedule: Schedule = field(default_factory=Schedule)
    progress: Progress | None = None

    @classmethod
    def inherited_from(cls, parent: Bundle | None) -> "TrainingOptions":
        """Return the options for a new baseline with the parent's settings, or the defaults if there is no parent."""
        if parent is None:
            return cls()
        card = parent.card
        return cls(detector=card.detector, parent=parent, sensitivity=card.sensitivity, zones_mm_s=card.zones_mm_s)

    @property
    def method(self) -> Method:
        """The detector's class and its network."""
        return method_named(self.detector)

    def check(self) -> None:
        """Raise `InputError` for a device that is not there, or a detector that is unknown or needs another network."""
        self.schedule.torch_device()
        network = self.method.network
        if self.parent and self.parent.card.architecture.name != network:
            raise InputError(
                f"the detector {self.detector} needs a {network} network, which bundle {self.parent.card.id} lacks"
            )

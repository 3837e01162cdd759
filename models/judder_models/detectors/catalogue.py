"""The detectors that can be trained and served, each with the network that it needs."""

from typing import Any, NamedTuple

from judder.errors import InputError
from judder_models.bundle import Bundle
from judder_models.detectors import cycles
from judder_models.detectors.default.detector import DefaultDetector
from judder_models.detectors.interface import Detector
from judder_models.detectors.reconstruction import ReconstructionDetector

DEFAULT_DETECTOR = "default"
CYCLE_NETWORK = "cycle-cnn"


class Method(NamedTuple):
    """What a detector's name stands for: its class, and the name of its network's architecture."""

    detector: type[Detector[Any]]
    network: str

    @property
    def judges_cycles(self) -> bool:
        """Whether it takes each working cycle as a whole, and not sliding windows."""
        return self.network == CYCLE_NETWORK


METHODS = {
    DEFAULT_DETECTOR: Method(DefaultDetector, "cnn-bigru-ssm"),
    "cnn-bigru-ssm-ae": Method(ReconstructionDetector, "cnn-bigru-ssm"),
    "cnn-bigru-ae": Method(ReconstructionDetector, "cnn-bigru"),
    "cnn-ae": Method(ReconstructionDetector, "cnn"),
    "lstm-ae": Method(ReconstructionDetector, "lstm"),
    "cycles": Method(cycles.CycleDetector, CYCLE_NETWORK),
    "cycles-mean": Method(cycles.MeanErrorDetector, CYCLE_NETWORK),
    "cycles-max": Method(cycles.MaximumErrorDetector, CYCLE_NETWORK),
    "cycles-latent": Method(cycles.LatentDetector, CYCLE_NETWORK),
}


def method_named(name: str) -> Method:
    """Look up a detector, or raise an `InputError` that lists the choices."""
    if name not in METHODS:
        raise InputError(f"no detector is called {name!r}; choose from {', '.join(METHODS)}")
    return METHODS[name]


def load_detector(bundle: Bundle) -> Detector[Any]:
    """Return the bundle's detector, with its baseline. Raises `InputError` for a detector that this release lacks."""
    detector_type = method_named(bundle.card.detector).detector
    profile = bundle.card.profile
    return detector_type(profile, detector_type.baseline_type.from_arrays(bundle.baseline, profile))

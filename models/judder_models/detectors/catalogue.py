"""The detectors that can be trained and served, each with the network that it needs."""

from typing import NamedTuple

from judder.errors import InputError
from judder_models.detectors import cycles
from judder_models.detectors.default.detector import DefaultDetector
from judder_models.detectors.interface import Detector
from judder_models.detectors.reconstruction import ReconstructionDetector


class Method(NamedTuple):
    detector: type[Detector]
    network: str

    @property
    def on_cycles(self) -> bool:
        return self.network == "cycle-cnn"


DEFAULT_DETECTOR = "default"
METHODS = {
    DEFAULT_DETECTOR: Method(DefaultDetector, "cnn-bigru-ssm"),
    **{f"{name}-ae": Method(ReconstructionDetector, name) for name in ("cnn-bigru-ssm", "cnn-bigru", "cnn", "lstm")},
    "cycles": Method(cycles.CycleDetector, "cycle-cnn"),
    "cycles-mean": Method(cycles.MeanErrorDetector, "cycle-cnn"),
    "cycles-max": Method(cycles.MaximumErrorDetector, "cycle-cnn"),
    "cycles-latent": Method(cycles.LatentDetector, "cycle-cnn"),
}


def method_named(name: str) -> Method:
    if name not in METHODS:
        raise InputError(f"no detector is called {name!r}; choose from {', '.join(METHODS)}")
    return METHODS[name]

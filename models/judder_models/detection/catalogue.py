"""The detectors that `--detector` can name."""

from judder.errors import InputError
from judder_models.detection.default.detector import DefaultDetector
from judder_models.detection.observations import Detector
from judder_models.detection.reconstruction import ReconstructionDetector

DEFAULT_DETECTOR = "default"
DETECTORS: dict[str, type[Detector]] = {"default": DefaultDetector, "cnn-bigru-ssm-ae": ReconstructionDetector}


def detector_named(name: str) -> type[Detector]:
    if name not in DETECTORS:
        raise InputError(f"no detector is called {name!r}; choose from {', '.join(DETECTORS)}")
    return DETECTORS[name]

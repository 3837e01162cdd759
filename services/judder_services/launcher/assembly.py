"""Builds the services that `judder serve` names, importing only what they need."""

from pathlib import Path

from prometheus_client import REGISTRY

from judder.errors import InputError
from judder_services.bus.service import Service
from judder_services.runtime.settings import Settings
from judder_services.runtime.web import WebService

SERVICES = ("gateway", "features", "scorer", "recorder", "archiver", "console")


def assemble(names: set[str], settings: Settings, model: Path | None) -> list[Service | WebService]:
    if unknown := names - set(SERVICES):
        raise InputError(f"no service is called {min(unknown)!r}; choose from {', '.join(SERVICES)}")
    services: list[Service | WebService] = []
    if "gateway" in names:
        from judder_services.gateway.service import Gateway

        services.append(Gateway(settings))
    if "console" in names:
        from judder_services.console.service import Console

        services.append(Console(settings))
    if "recorder" in names:
        from judder_services.recorder.service import RecorderService

        services.append(RecorderService(settings))
    if "archiver" in names:
        from judder_services.archiver.service import ArchiverService

        services.append(ArchiverService(settings))
    if names & {"features", "scorer"}:
        services.append(_pipeline(names, settings, model))
    return services


def _pipeline(names: set[str], settings: Settings, model: Path | None) -> Service:
    from judder_models.bundle import Bundle
    from judder_models.registry import Registry
    from judder_services.features.service import FeaturesService
    from judder_services.runtime.bundles import Bundles
    from judder_services.runtime.registry_watch import RegistryBundles, RegistryCache

    scoring, scorer = "scorer" in names, None
    if model or not settings.registry:
        bundles = Bundles(Bundle.load(model) if model else None, scoring=scoring)
    else:
        registry = Registry(settings.store("registry"))
        bundles = watched = RegistryBundles(registry, RegistryCache(registry.store.identity), scoring=scoring)
        watched.watch(settings.registry_poll_s)
    _warm_up(scoring=scoring)
    if scoring:
        import torch

        from judder_services.scorer.service import ScorerService

        torch.set_num_threads(settings.threads)
        scorer = ScorerService(settings, bundles.model)
        REGISTRY.register(scorer.fleet)
    if scorer and "features" not in names:
        return scorer
    features = FeaturesService(settings, bundles, scorer)
    REGISTRY.register(features.ledger)
    return features


def _warm_up(*, scoring: bool) -> None:
    """Compile the kernels now: doing it after joining the group would look like a dead worker."""
    import numpy as np

    from judder.messages.frames import Frame
    from judder.windowing.features import features_of
    from judder.windowing.profile import Profile

    noise = np.random.default_rng(0).normal(size=(3, 4096)).astype(np.float32)
    frame = Frame("warm-up", 0, 0, 800.0, "xyz", noise, {"rpm": 500.0})  # slow enough to need the long view
    (features,) = features_of([frame], Profile.for_rate(800.0, "xyz"))
    if scoring:
        from judder_models.detectors.default.warming import warm_up
        from judder_models.networks.autoencoder import Autoencoder

        warm_up(features[-1])
        Autoencoder(3).misfit(features, [[] for _ in features])

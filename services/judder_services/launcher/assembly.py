"""Builds the services that `judder serve` names, importing only what they need."""

from pathlib import Path
from typing import TYPE_CHECKING

from prometheus_client import REGISTRY

from judder.errors import InputError
from judder_services.bus.service import Service
from judder_services.runtime.settings import Settings
from judder_services.runtime.tuning import set_scoring_threads
from judder_services.runtime.web import WebService

if TYPE_CHECKING:
    from judder_services.runtime.bundles import Bundles
    from judder_services.scorer.service import ScorerService

SERVICES = ("gateway", "features", "scorer", "recorder", "archiver", "console")


def assemble(names: set[str], settings: Settings, bundle_folder: Path | None) -> list[Service | WebService]:
    """Return the named services. `bundle_folder` serves every sensor, in place of the registry."""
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
        services.append(_pipeline(names, settings, bundle_folder))
    return services


def _pipeline(names: set[str], settings: Settings, bundle_folder: Path | None) -> Service:
    """Return the features service, the scorer, or the first with the second as its next stage."""
    from judder_services.features.service import FeaturesService
    from judder_services.launcher.warm_up import compile_kernels

    scoring = "scorer" in names
    bundles = _bundles(settings, bundle_folder, scoring=scoring)
    compile_kernels(scoring=scoring)
    scorer = _scorer(settings, bundles) if scoring else None
    if scorer and "features" not in names:
        return scorer
    features = FeaturesService(settings, bundles, next_stage=scorer)
    REGISTRY.register(features.frame_counts)
    return features


def _bundles(settings: Settings, bundle_folder: Path | None, *, scoring: bool) -> "Bundles":
    from judder_models.bundle import Bundle
    from judder_models.registry import Registry
    from judder_services.runtime.bundles import Bundles
    from judder_services.runtime.registry_cache import RegistryCache
    from judder_services.runtime.registry_watch import RegistryBundles

    if bundle_folder:
        return Bundles(Bundle.load(bundle_folder), scoring=scoring)
    if not settings.registry:
        return Bundles(None, scoring=scoring)
    registry = Registry(settings.store("registry"))
    bundles = RegistryBundles(registry, RegistryCache(registry.store.identity), scoring=scoring)
    bundles.watch(settings.registry_poll_s)
    return bundles


def _scorer(settings: Settings, bundles: "Bundles") -> "ScorerService":
    from judder_services.scorer.service import ScorerService

    set_scoring_threads(settings.threads)
    scorer = ScorerService(settings, bundles.model)
    REGISTRY.register(scorer.fleet)
    return scorer

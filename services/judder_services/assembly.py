"""Builds the services that `judder serve` names, importing only what they need."""

from pathlib import Path

from judder.errors import InputError
from judder_services.bus.service import Service
from judder_services.settings import Settings

SERVICES = ("features", "scorer", "recorder")


def assemble(names: set[str], settings: Settings, model: Path | None) -> list[Service]:
    if unknown := names - set(SERVICES):
        raise InputError(f"no service is called {min(unknown)!r}; choose from {', '.join(SERVICES)}")
    services: list[Service] = []
    if "recorder" in names:
        from judder_services.recorder import RecorderService

        services.append(RecorderService(settings))
    if names & {"features", "scorer"}:
        services.append(_pipeline(names, settings, model))
    return services


def _pipeline(names: set[str], settings: Settings, model: Path | None) -> Service:
    from judder_models.bundle import Bundle
    from judder_services.bundles import OneBundle

    bundles = OneBundle(Bundle.load(model) if model else None)
    scorer = None
    if "scorer" in names:
        import torch
        from prometheus_client import REGISTRY

        from judder_services.scorer import ScorerService

        torch.set_num_threads(settings.threads)
        scorer = ScorerService(settings, bundles.model)
        REGISTRY.register(scorer.fleet)
    bundles.warm_up(scoring=scorer is not None)
    if scorer and "features" not in names:
        return scorer
    from judder_services.features import FeaturesService

    return FeaturesService(settings, bundles, scorer)

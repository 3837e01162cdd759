"""Scores the past of any number of sensors again, in this process, with bundles of the user's choice."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path

from judder.messages.frames import Frame
from judder_models.bundle import Bundle
from judder_models.registry import Assignments, Registry
from judder_models.scoring.scorer import Model, Scored, score_frames
from judder_services.reports.report_data import ReportData
from judder_services.runtime.settings import Settings

ModelOfSensor = Callable[[str], Model | None]


def choose_models(bundle_names: Sequence[str], settings: Settings) -> list[ModelOfSensor]:
    """Return the models of each pass over the frames.

    Each name, a bundle's folder or id, makes one pass. With no names there is one, by the registry's assignments.
    """
    if not bundle_names:
        return [_as_assigned(Registry(settings.store("registry")))]
    if settings.registry:
        registry = Registry(settings.store("registry"))
        bundles = [registry.find(name) for name in bundle_names]
    else:
        bundles = [Bundle.load(Path(name)) for name in bundle_names]
    return [_for_every_sensor(Model(bundle)) for bundle in bundles]


def score_sensors(
    frames: Iterable[Frame], model_of: ModelOfSensor, *, on_batch: Callable[[Scored], None], with_pictures: bool
) -> list[ReportData]:
    """Score frames from a fresh start, and return what became of each sensor."""
    sensors: dict[str, ReportData] = {}

    def noted() -> Iterator[Frame]:
        for frame in frames:
            if frame.sensor not in sensors:
                sensors[frame.sensor] = ReportData(frame.sensor, model_of(frame.sensor), with_pictures=with_pictures)
            sensors[frame.sensor].add_frame(frame)
            yield frame

    for scored in score_frames(noted(), model_of):
        for sensor, own in scored.by_sensor().items():
            sensors[sensor].add_scored(own)
        on_batch(scored)
    return list(sensors.values())


def _for_every_sensor(model: Model) -> ModelOfSensor:
    return lambda sensor: model


def _as_assigned(registry: Registry) -> ModelOfSensor:
    assignments = Assignments(registry.events())

    @cache
    def load(bundle_id: str) -> Model:
        return Model(registry.find(bundle_id))

    def model_of(sensor: str) -> Model | None:
        event = assignments.of(sensor)
        return load(event.bundle) if event and event.bundle else None

    return model_of

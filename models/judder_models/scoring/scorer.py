"""The scoring stage. Files and streams both go through it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from weakref import WeakValueDictionary

from judder.dsp import row_frequencies
from judder.messages.features import Features
from judder.messages.frames import Frame
from judder.messages.readings import Reading
from judder.messages.results import Bands, Incident, Notice, Result
from judder.windowing.features import features_of
from judder.windowing.profile import Profile
from judder_models.bundle import NETWORK, Bundle
from judder_models.detectors.catalogue import load_detector
from judder_models.detectors.interface import Misfit, bands_db
from judder_models.diagnosis.classifier import load_diagnoser
from judder_models.measures.sensor_baseline import SensorBaseline
from judder_models.networks.base import Network
from judder_models.networks.building import load_network
from judder_models.scoring.pending_window import PendingWindow
from judder_models.scoring.tracks import Message, Track

# A cache of the networks that any model still uses, by the checksum of their weights. A fleet has a bundle for each
# unit, but few networks, so this saves memory and lets one pass of a network serve many sensors.
_loaded_networks: WeakValueDictionary[str, Network] = WeakValueDictionary()


class Model:
    """A bundle made ready to run. Bundles with the same weights share one network."""

    def __init__(self, bundle: Bundle) -> None:
        self.id = bundle.card.id
        self.profile = bundle.card.profile
        self.zones_mm_s = bundle.card.zones_mm_s
        self.network = _shared_network(bundle)
        self.detector = load_detector(bundle)
        self.sensor_baseline = SensorBaseline.from_arrays(bundle.baseline)
        self.diagnoser = load_diagnoser(bundle)

    def bands(self, item: Features) -> Bands | None:
        """Return the window's scalogram rows beside the baseline's, or None if it has no scalogram."""
        if item.image is None or self.profile.cycle:
            return None
        usual_db = self.detector.usual_bands_db(item.window)
        return Bands(
            axes=self.profile.axes,
            hz=row_frequencies(rate_hz=self.profile.rate_hz).round(2).tolist(),
            levels_db=bands_db(item, self.profile).astype(float).round(1).tolist(),
            baseline_db=None if usual_db is None else usual_db.astype(float).round(1).tolist(),
        )


def _shared_network(bundle: Bundle) -> Network:
    checksum = bundle.card.sha256[NETWORK]
    network = _loaded_networks.get(checksum)
    if network is None:
        network = load_network(bundle)
        _loaded_networks[checksum] = network
    return network


@dataclass
class Scored:
    """A batch of windows with a result for each, and the incidents, notices and readings that are to be sent."""

    features: list[Features] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)
    incidents: list[Incident] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)
    readings: list[Reading] = field(default_factory=list)

    def add(self, messages: Iterable[Message]) -> None:
        """Append each message to the list of its kind."""
        for message in messages:
            if isinstance(message, Incident):
                self.incidents.append(message)
            elif isinstance(message, Notice):
                self.notices.append(message)
            else:
                self.readings.append(message)

    def episodes(self) -> list[Incident | Notice]:
        """Return the incidents, and then the notices."""
        return [*self.incidents, *self.notices]

    def by_sensor(self) -> dict[str, "Scored"]:
        """Split the batch by the sensors' ids. Each part keeps its order."""
        parts: dict[str, Scored] = defaultdict(Scored)
        for item, result in zip(self.features, self.results, strict=True):
            parts[result.sensor].features.append(item)
            parts[result.sensor].results.append(result)
        messages: list[Message] = [*self.episodes(), *self.readings]
        for message in messages:
            parts[message.sensor].add([message])
        return parts


def score(features: Sequence[Features], tracks: Sequence[Track], models: Sequence[Model | None]) -> Scored:
    """Score windows in order, each with its sensor's track, which is updated, and its model, if it has one."""
    windows = [PendingWindow(item, track, model) for item, track, model in zip(features, tracks, models, strict=True)]
    _run_networks(windows)
    scored = Scored(list(features))
    for window in windows:
        result, messages = window.finish()
        scored.results.append(result)
        scored.add(messages)
    return scored


def _run_networks(windows: Sequence[PendingWindow]) -> None:
    """Set the `misfit` of each window that a network can take, with one pass for all that share a network."""
    by_network: dict[Network, list[PendingWindow]] = defaultdict(list)
    for window in windows:
        if window.model and window.health.has_all_spectra:
            by_network[window.model.network].append(window)
    for network, batch in by_network.items():
        features = [window.features for window in batch]
        histories = [window.context.latents for window in batch]
        errors, residuals, latents = network.misfit(features, histories)
        for window, error, residual, latent in zip(batch, errors.tolist(), residuals, latents, strict=True):
            window.misfit = Misfit(error, residual, latent)


def score_frames(frames: Iterable[Frame], model: Model | Callable[[str], Model | None]) -> Iterator[Scored]:
    """Score frames from a fresh start, batch by batch. `model` may be a function, which is asked once for each sensor.

    The last batch has no windows, only the readings that were still open when the frames ended.
    """

    @cache
    def model_of(sensor: str) -> Model | None:
        return model if isinstance(model, Model) else model(sensor)

    def profile_of(sensor: str) -> Profile | None:
        chosen = model_of(sensor)
        return chosen.profile if chosen else None

    tracks: dict[str, Track] = defaultdict(Track)
    for features in features_of(frames, profile_of):
        models = [model_of(item.window.sensor) for item in features]
        for item, chosen in zip(features, models, strict=True):
            item.window.model = chosen.id if chosen else None
        yield score(features, [tracks[item.window.sensor] for item in features], models)

    last = Scored()
    for track in tracks.values():
        last.add(track.pause())
    yield last

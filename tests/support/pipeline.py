"""Features and scorer in one service, on the fake bus."""

from collections import Counter

from judder_models.bundle import Bundle
from judder_services.features.service import FeaturesService
from judder_services.runtime.bundles import Bundles
from judder_services.scorer.service import ScorerService


class Pipeline:
    def __init__(self, bus, bundle=None, bundles=None):
        bundles = bundles or Bundles(bundle and Bundle.load(bundle), scoring=True)
        self.scorer = ScorerService(bus.settings, bundles.model)
        self.features = FeaturesService(bus.settings, bundles, self.scorer)
        self.worker = bus.start(self.features)

    def status(self, sensor="simulated"):
        return self.scorer.fleet.statuses.get(sensor)

    def outcomes(self):
        (family,) = self.features.frame_counts.collect()
        totals = Counter()
        for sample in family.samples:
            totals[sample.labels["outcome"]] += sample.value
        return +totals

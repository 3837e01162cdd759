"""`judder demo --feed`: the simulated fleet alone, for an installation that has no real sensors yet."""

from itertools import chain, count

from judder_models.registry import Assignments, Registry
from judder_services.bus.sending import send_frames
from judder_services.demo.fleet import SENSORS, live_frames, train_fleet
from judder_services.offline.playback import paced
from judder_services.runtime.settings import Settings
from judder_services.runtime.terminal import say

_PREFIX = "simulated-"  # of the sensors' ids, so that nobody takes them for real ones
_FLIGHT_S = 1200  # long enough to watch a warning turn into a danger on the dashboards


def feed_fleet(settings: Settings) -> None:
    """Give the fleet a bundle if it has none, and send flight after flight. Each starts with a new propeller."""
    registry = Registry(settings.store("registry"))
    pattern = f"{_PREFIX}drone-*"
    if pattern not in Assignments(registry.events()).current:
        registry.promote(train_fleet(), pattern, "for the simulated fleet")
    say(f"Sending {len(SENSORS)} simulated drones until stopped.")
    flights = (live_frames(_FLIGHT_S, prefix=_PREFIX, seed=seed) for seed in count(1))
    send_frames(paced(chain.from_iterable(flights), speed=1), settings)

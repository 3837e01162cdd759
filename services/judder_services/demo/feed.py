"""`judder demo --feed`: the simulated fleet alone, for an installation that has no real sensors yet."""

from itertools import chain, count

from judder_models.registry import Assignments, Registry
from judder_services.bus.sending import send_frames
from judder_services.cli.output import say
from judder_services.demo.fleet import SENSORS, live_frames, train_fleet
from judder_services.offline.playback import paced
from judder_services.runtime.settings import Settings

_PREFIX, _SORTIE_S = "simulated-", 1200


def feed(settings: Settings) -> None:
    """Each sortie starts with a new propeller on the drone that fails."""
    registry = Registry(settings.store("registry"))
    if f"{_PREFIX}drone-*" not in Assignments(registry.events()).current:
        registry.promote(train_fleet(), f"{_PREFIX}drone-*", "for the simulated fleet")
    say(f"Sending {len(SENSORS)} simulated drones until stopped.")
    sorties = (live_frames(_SORTIE_S, prefix=_PREFIX, seed=1 + number) for number in count())
    send_frames(paced(chain.from_iterable(sorties), 1), settings)

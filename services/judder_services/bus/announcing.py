"""Which topic each of the scorer's messages about one sensor goes to."""

import msgspec

from judder.messages.readings import Reading
from judder.messages.results import Incident, Notice, Start
from judder_services.bus.interface import Output
from judder_services.bus.topics import Topic

_TOPICS = {Incident: Topic.INCIDENTS, Notice: Topic.NOTICES, Reading: Topic.READINGS, Start: Topic.STARTS}


def announcement(message: Incident | Notice | Reading | Start, partition: int) -> Output:
    """Return the message as JSON, for its topic, under its sensor's id."""
    return Output(_TOPICS[type(message)], partition, message.sensor.encode(), msgspec.json.encode(message))

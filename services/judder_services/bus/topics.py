"""The topics, and their creation. A sensor keeps its partition number from topic to topic."""

from contextlib import closing, suppress
from enum import StrEnum

from kafka.errors import TopicAlreadyExistsError

from judder.errors import InputError
from judder_services.bus import clients
from judder_services.settings import Settings


class Topic(StrEnum):
    FRAMES = "frames"
    FEATURES = "features"
    SCORES = "scores"
    INCIDENTS = "incidents"
    NOTICES = "notices"
    READINGS = "readings"
    REJECTED = "rejected"
    FEATURES_STATE = "state.features"
    SCORER_STATE = "state.scorer"

    def named(self, settings: Settings) -> str:
        return f"{settings.topic_prefix}.{self}"


def topic_config(topic: Topic, settings: Settings, replicas: int) -> dict[str, str]:
    config: dict[str, object] = {"min.insync.replicas": max(1, replicas - 1)}
    if topic in (Topic.FEATURES_STATE, Topic.SCORER_STATE):
        # Short segments keep the uncompacted head, which every rebalance reads, to a few minutes.
        config |= {"cleanup.policy": "compact", "segment.ms": 60_000, "min.compaction.lag.ms": 60_000}
        config |= {"max.message.bytes": clients.MAX_MESSAGE_BYTES}
    else:
        hours = min(settings.retention_hours, 24) if topic is Topic.FEATURES else settings.retention_hours
        config |= {"cleanup.policy": "delete", "retention.ms": round(hours * 3_600_000)}
    return {name: str(value) for name, value in config.items()}


def ensure_topics(settings: Settings) -> int:
    """Create the topics that are missing, change none that exist, and return the number of partitions."""
    with clients.reaching(settings), closing(clients.admin(settings)) as admin:
        replicas = min(settings.replication, len(admin.describe_cluster()["brokers"]))
        existing = {topic["name"]: len(topic["partitions"]) for topic in admin.describe_topics()}
        partitions = existing.get(Topic.FRAMES.named(settings), settings.partitions)
        for topic in Topic:
            name = topic.named(settings)
            if name not in existing:
                layout = {"num_partitions": partitions, "replication_factor": replicas}
                with suppress(TopicAlreadyExistsError):  # another worker was quicker
                    admin.create_topics({name: layout | {"configs": topic_config(topic, settings, replicas)}})
            elif existing[name] < partitions:
                raise InputError(
                    f"topic {name} has {existing[name]} partitions, and needs {partitions} like the frames"
                )
    return partitions

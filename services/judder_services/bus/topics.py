"""The topics: their creation, and what is wrong with those that exist. A sensor has one partition number in all."""

from contextlib import closing, suppress
from enum import StrEnum
from typing import Any, NamedTuple

from kafka.admin import ConfigResource
from kafka.errors import KafkaConnectionError, TopicAlreadyExistsError
from tenacity import retry, retry_if_exception_type, stop_after_delay, wait_fixed

from judder.errors import InputError, UnavailableError
from judder.units import HOUR_S
from judder_services.bus import clients
from judder_services.runtime.settings import Settings

_USUAL_REPLICAS = 3  # one broker can then be away while writes are still confirmed by two
_KAFKA_MESSAGE_BYTES = 1 << 20  # a broker's default limit
_BATCH_OVERHEAD_BYTES = 1000  # for the key and the headers
_SEGMENTS = 8  # in the time of retention: Kafka deletes whole segments only, so the disk holds one more
_STATE_SEGMENT_MS = 60_000  # keeps the uncompacted head, which every rebalance reads, to a few minutes
_FEATURES_HOURS = 24  # at most: features are larger than their frames, and can be made again from them


class Topic(StrEnum):
    """judder's topics, without their prefix. docs/formats.md says what each holds."""

    FRAMES = "frames"
    FEATURES = "features"
    SCORES = "scores"
    INCIDENTS = "incidents"
    NOTICES = "notices"
    READINGS = "readings"
    STARTS = "starts"
    REJECTED = "rejected"
    FEATURES_STATE = "state.features"
    SCORER_STATE = "state.scorer"
    COUNTS_STATE = "state.counts"

    def named(self, settings: Settings) -> str:
        """Return the name that Kafka knows it by."""
        return f"{settings.topic_prefix}.{self}"

    @property
    def holds_states(self) -> bool:
        """It is compacted, where the others expire."""
        return self.startswith("state.")


class Layout(NamedTuple):
    """The topics as they were found."""

    partitions: int
    largest_state_bytes: int  # that the state topics take
    weaknesses: tuple[str, ...] = ()  # that lose nothing yet, each as a sentence


class _Found(NamedTuple):
    partitions: int
    replicas: int
    config: dict[str, str]  # empty where the broker does not tell


class _UnknownTopicError(UnavailableError):
    """A new topic takes a moment to reach every broker."""


# A broker that has died stays listed for some seconds, and the client may pick it.
_patiently = retry(
    retry=retry_if_exception_type((_UnknownTopicError, KafkaConnectionError)),
    wait=wait_fixed(0.2),
    stop=stop_after_delay(20),
    reraise=True,
)


def topic_config(topic: Topic, settings: Settings, replicas: int) -> dict[str, str]:
    """Return the Kafka settings that a new topic gets."""
    config: dict[str, object] = {"min.insync.replicas": max(1, replicas - 1)}
    if topic.holds_states:
        config["cleanup.policy"] = "compact"
        config["segment.ms"] = _STATE_SEGMENT_MS
        config["min.compaction.lag.ms"] = _STATE_SEGMENT_MS
        config["max.message.bytes"] = clients.MAX_MESSAGE_BYTES
    else:
        hours = min(settings.retention_hours, _FEATURES_HOURS) if topic is Topic.FEATURES else settings.retention_hours
        retention_ms = round(hours * (HOUR_S * 1000))
        config["cleanup.policy"] = "delete"
        config["retention.ms"] = retention_ms
        config["segment.ms"] = max(1, retention_ms // _SEGMENTS)
        config["max.message.bytes"] = _KAFKA_MESSAGE_BYTES + _BATCH_OVERHEAD_BYTES
    return {name: str(value) for name, value in config.items()}


def ensure_topics(settings: Settings) -> Layout:
    """Create the topics that are missing, and change none that exist. Refuse one that would lose data."""
    with clients.reaching(settings), closing(clients.admin(settings)) as admin:
        replicas = _create_missing(admin, settings)
        found = _describe(admin, settings)
    partitions = found[Topic.FRAMES].partitions
    for topic, facts in found.items():
        _refuse_if_unsafe(topic, facts, partitions, settings)
    return Layout(partitions, _largest_state_bytes(found), _weaknesses(found, replicas, settings))


@_patiently
def _create_missing(admin: Any, settings: Settings) -> int:
    """Return the number of replicas that topics should have."""
    brokers = len(admin.describe_cluster()["brokers"])
    replicas = settings.replication or min(_USUAL_REPLICAS, brokers)
    existing = {topic["name"]: len(topic["partitions"]) for topic in admin.describe_topics()}
    partitions = existing.get(Topic.FRAMES.named(settings), settings.partitions)
    for topic in Topic:
        name = topic.named(settings)
        if name in existing:
            continue
        if brokers < replicas:
            raise UnavailableError(f"topic {name} is to have {replicas} replicas, but only {brokers} brokers are up")
        description = {
            "num_partitions": partitions,
            "replication_factor": replicas,
            "configs": topic_config(topic, settings, replicas),
        }
        with suppress(TopicAlreadyExistsError):  # another worker was quicker
            admin.create_topics({name: description})
    return replicas


@_patiently
def _describe(admin: Any, settings: Settings) -> dict[Topic, _Found]:
    partitions = {topic["name"]: topic["partitions"] for topic in admin.describe_topics()}
    configs = {}
    with suppress(KafkaConnectionError):  # the local broker hangs up on this question
        resources = [ConfigResource("TOPIC", topic.named(settings)) for topic in Topic]
        configs = admin.describe_configs(resources, config_filter="all").get("topic", {})
    found = {}
    for topic in Topic:
        name = topic.named(settings)
        if not partitions.get(name):
            raise _UnknownTopicError(f"Kafka does not show the topic {name}")
        replicas = min(len(partition["replica_nodes"]) for partition in partitions[name])
        config = {key: entry["value"] for key, entry in configs.get(name, {}).items()}
        found[topic] = _Found(len(partitions[name]), replicas, config)
    return found


def _refuse_if_unsafe(topic: Topic, found: _Found, partitions: int, settings: Settings) -> None:
    name = topic.named(settings)
    if found.partitions < partitions:
        raise InputError(f"topic {name} has {found.partitions} partitions, and needs {partitions} like the frames")
    needed = "compact" if topic.holds_states else "delete"
    policy = found.config.get("cleanup.policy", needed)
    if policy != needed:
        raise InputError(f"topic {name} has cleanup.policy={policy}, which would lose data; set it to {needed}")


def _largest_state_bytes(found: dict[Topic, _Found]) -> int:
    limits_bytes = [clients.MAX_MESSAGE_BYTES]
    for topic in Topic.FEATURES_STATE, Topic.SCORER_STATE:
        if limit := found[topic].config.get("max.message.bytes"):
            limits_bytes.append(int(limit))
    return min(limits_bytes) - _BATCH_OVERHEAD_BYTES


def _weaknesses(found: dict[Topic, _Found], replicas: int, settings: Settings) -> tuple[str, ...]:
    weaknesses = []
    partitions = found[Topic.FRAMES].partitions
    if partitions < settings.partitions:
        name = Topic.FRAMES.named(settings)
        weaknesses.append(f"{name} has {partitions} partitions, where JUDDER_PARTITIONS is {settings.partitions}")
    for topic, facts in found.items():
        if facts.replicas < replicas:
            weaknesses.append(f"{topic.named(settings)} has {facts.replicas} replicas, and could have {replicas}")
    return tuple(weaknesses)

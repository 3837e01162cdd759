"""The metrics that every service exports."""

from prometheus_client import Counter, Gauge, Histogram

_BY_SERVICE = ["service"]
MESSAGES = Counter("judder_messages", "Messages processed.", _BY_SERVICE)
REJECTED = Counter("judder_rejected", "Messages refused, each with its reason.", _BY_SERVICE)
RETRIES = Counter("judder_retries", "Times that a service waited for a server and started again.", _BY_SERVICE)
LAG = Gauge("judder_lag_messages", "Messages on this worker's partitions that it has not processed.", _BY_SERVICE)
LOST = Counter("judder_lost_messages", "Messages that retention deleted before they were read.", _BY_SERVICE)
PARTITIONS = Gauge("judder_partitions", "Partitions of a service's inputs.", _BY_SERVICE)
WORKED = Gauge("judder_partitions_worked", "Those that this worker holds, and hears from Kafka on.", _BY_SERVICE)
WEAK_TOPICS = Gauge("judder_weak_topics", "Topics with fewer partitions or replicas than they should have.")
STATES = Gauge("judder_states_in_memory", "Sensor states that are not parked.", _BY_SERVICE)
# Buckets are in seconds, and reach from a live stream to a backlog.
LATENCY = Histogram(
    "judder_latency_seconds",
    "From the sending of a batch's oldest message to the end of its processing.",
    _BY_SERVICE,
    buckets=(0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60, 600),
)
# Buckets are in seconds, and finest where a full batch lies.
PROCESSING = Histogram(
    "judder_processing_seconds",
    "From a batch's arrival at the worker to the end of its processing.",
    _BY_SERVICE,
    buckets=(0.01, 0.025, 0.05, 0.1, 0.15, 0.2, 0.25, 0.5, 1, 5),
)


def announce(service: str) -> None:
    """Export zeros from the start: Prometheus cannot see the first increase of a counter that was absent."""
    for metric in MESSAGES, REJECTED, RETRIES, LAG, LOST:
        metric.labels(service)
